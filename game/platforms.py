"""A game's moving platforms. They are part of the world, so there is nothing to save here."""

from typing import TYPE_CHECKING

from ..errors import InputError
from ..sim import Platform, PlatformView
from ..sim.codes import CommandKind
from ..sim.platformer.platforms import PLATFORMS_MAX
from ..sim.platformer.timing import now_beat
from ..sim.platformer.views import platform_boxes

if TYPE_CHECKING:
    from .core import Game

_NUMBER_COLUMN = 3


class Platforms:
    """Boxes that platformer actors stand on, ride and are pushed by. Classic actors ignore them.

    While platformer clients are in the zone, one comes or goes only when all of them must know of
    it: after the lag window and the lead. A shorter `notice_ms` may rewind them, without blame.
    """

    def __init__(self, game: "Game") -> None:
        self._game = game

    def add(self, platform: Platform, notice_ms: int | None = None) -> int:
        """Returns its number, which ``actor.body.platform`` holds for whoever stands on it."""
        commands = self._game.commands
        rows = commands.rows()
        waiting = set(rows[rows[:, 0] == CommandKind.ADD_PLATFORM, _NUMBER_COLUMN].tolist())
        live = self._game.world.state.platforms.rows.live
        for number in range(1, PLATFORMS_MAX):
            if not live[number] and number not in waiting:
                commands.add_platform(number, platform, _notice(notice_ms))
                return number
        raise InputError(f"a zone holds at most {PLATFORMS_MAX - 1} platforms")

    def remove(self, number: int, notice_ms: int | None = None) -> None:
        """Its number may be given to a later one."""
        self._game.commands.remove_platform(number, _notice(notice_ms))

    def now(self) -> dict[int, PlatformView]:
        """Where each is as of the latest tick, by number."""
        state = self._game.world.state
        return platform_boxes(state.platforms, now_beat(state))


def _notice(notice_ms: int | None) -> int:
    return -1 if notice_ms is None else max(notice_ms, 0)
