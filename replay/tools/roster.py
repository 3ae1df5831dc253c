"""Who is who in a recording, and commands in words. Neither needs a simulation."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...kernel import I64
from ...sim import Verdict, World
from ...sim.codes import COMMAND_WIDTH, CommandKind
from ...sim.commands import ARGUMENTS, decode_name

FIRST_ARGUMENT = 3
_TRAITS = FIRST_ARGUMENT + ARGUMENTS[CommandKind.SPAWN].index("traits")
_SPAWN, _NAME = int(CommandKind.SPAWN), int(CommandKind.NAME)  # numpy compares an enum slowly
_KIND_NAMES = {int(kind): kind.name.lower() for kind in CommandKind}
_VERDICT_NAMES = {int(verdict): verdict.name.lower() for verdict in Verdict}
_SPARE_NAMES = tuple(f"argument_{at}" for at in range(COMMAND_WIDTH - FIRST_ARGUMENT))


class Roster:
    """The latest holder of each actor id. One that has left keeps its entry until it is reused.

    A player goes by the name that it came with, whatever a game shows in its place.
    """

    def __init__(self, world: World) -> None:
        self.version = 0
        """Rises with each change."""
        self.reset(world)

    def reset(self, world: World, logins: Mapping[int, str] | None = None) -> None:
        """A player that is not among ``logins`` is taken to have come with its present name."""
        self.version += 1
        self._shown = {actor: world.name(actor) for actor in world.ids()}
        self._names = self._shown | dict(logins or {})
        self.clients = set(np.flatnonzero(world.state.tracks.rows.live).tolist())
        """The ids whose holder is moved by a client's packets."""

    def apply(self, commands: I64, verdicts: Sequence[int]) -> None:
        """Take in one tick's spawns and names."""
        kinds = commands[:, 0]
        for index in ((kinds == _SPAWN) | (kinds == _NAME)).nonzero()[0].tolist():
            if verdicts[index] != Verdict.ACCEPTED:
                continue
            row = commands[index].tolist()
            actor = row[1]
            self.version += 1
            if row[0] == CommandKind.NAME:
                self._shown[actor] = decode_name(row[FIRST_ARGUMENT:])
                if not self.login(actor):
                    self._names[actor] = self._shown[actor]
            else:
                self._names[actor] = self._shown[actor] = ""
                (self.clients.add if row[_TRAITS] else self.clients.discard)(actor)

    def login(self, actor: int) -> str:
        """Empty unless a client moves it."""
        return self._names[actor] if actor in self.clients else ""

    def label(self, actor: int) -> str:
        """Its name, or else its id after a ``#``."""
        return self._names.get(actor) or f"#{actor}"

    def names(self) -> set[str]:
        return set(self._names.values()) - {""}

    def answers_to(self, actor: int, player: str) -> bool:
        """Whether ``player`` is its name, or its id after a ``#``."""
        return player in (self.label(actor), f"#{actor}")

    def find(self, player: str) -> list[int]:
        """The actors that answer to ``player``."""
        if player.startswith("#"):
            return [actor for actor in self._names if self.answers_to(actor, player)]
        return [actor for actor, name in self._names.items() if name == player and name]

    def shown_as(self, name: str) -> list[int]:
        """The players that a game shows under a name."""
        return [actor for actor in sorted(self.clients) if self._shown[actor] == name and name]


def kind_name(kind: int) -> str:
    return _KIND_NAMES.get(kind) or f"kind_{kind}"


def verdict_name(verdict: int) -> str:
    return _VERDICT_NAMES.get(verdict) or f"verdict_{verdict}"


def argument_names(kind: int) -> tuple[str, ...]:
    """A name for every argument column of a kind of command, used or not, known or not."""
    named: tuple[str, ...] = ARGUMENTS.get(kind, ())  # type: ignore[call-overload]
    return (*named, *_SPARE_NAMES[len(named) :])


def arguments_of(row: Sequence[int]) -> dict[str, int | str]:
    """A command's arguments by name. A column that its kind does not use shows only if set."""
    values = row[FIRST_ARGUMENT:]
    if row[0] == CommandKind.NAME:
        return {"name": decode_name(values)}
    pairs = zip(argument_names(row[0]), values, strict=True)
    return {name: value for name, value in pairs if value or name not in _SPARE_NAMES}
