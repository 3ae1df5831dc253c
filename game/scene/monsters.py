"""The monster table and the spawn files, as a game sees them."""

import logging
import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from ...errors import InputError
from ...maps import GameMap
from ...maps.formats.tables import Row, column_name
from ...sim import Commands, Kind, World
from ...sim.npc.bestiary import Bestiary
from ...sim.npc.population import Population, guessed_kinds
from .actors import Actor
from .roster import Roster

_log = logging.getLogger("truestep.game")


class Columns(Mapping[str, int | float | str]):
    """One row of the table, by column, in any letter case. A cell that holds a number is one."""

    def __init__(self, row: Row, name: str) -> None:
        self._row, self._name = row, name

    def __getitem__(self, column: str) -> int | float | str:
        name = column_name(column)
        if not self._row.has_column(name):
            raise KeyError(column)
        return self._name if name == "name" else self._row.value(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._row.columns)

    def __len__(self) -> int:
        return len(self._row.columns)


class _Game(Protocol):
    world: World
    random: random.Random
    _roster: Roster

    @property
    def map(self) -> GameMap: ...

    @property
    def commands(self) -> Commands: ...


class MonsterFiles(Mapping[int, Columns]):
    """``game.monsters``: the rows of the monster table, by number."""

    def __init__(self, game: _Game, bestiary: Bestiary | None) -> None:
        self._game, self._bestiary = game, bestiary or Bestiary()

    def __getitem__(self, vnum: int) -> Columns:
        species = self._bestiary.table_of(self._game.map).species[vnum]
        if species.row is None:
            raise KeyError(vnum)
        return Columns(species.row, species.name)

    def __iter__(self) -> Iterator[int]:
        return iter(self._bestiary.table_of(self._game.map).species)

    def __len__(self) -> int:
        return len(self._bestiary.table_of(self._game.map).species)

    def of(self, actor: Actor) -> Columns | None:
        """An actor's row; None for a player, or for one that is not in the world or the table."""
        view = actor.view()
        return self.get(view.race) if view and view.kind != Kind.PLAYER else None

    def load(self, name: str | Path) -> list[Actor]:
        """Spawn all that a spawn file lists, once, in the next tick.

        Text names a file under ``data/dungeon`` or in the map's folder; a ``Path`` is any file.
        Raises InputError if it is absent, or has no usable record.
        """
        game, commands = self._game, self._game.commands
        files = self._bestiary.dungeon(name, game.map)
        if files.problems and not files.spawns:
            raise InputError(files.problems[0])
        table = self._bestiary.table_of(game.map)
        population = Population(game.world, files, table, seed=game.random.getrandbits(31))
        spawned = population.spawn_once(commands)
        for warning in (*population.warnings, *guessed_kinds(files, table)):
            _log.warning("%s", warning)
        return [game._roster.expect(*each) for each in spawned]
