"""A game's moving platforms. They are part of the world, so there is nothing to save here."""

from collections.abc import Callable

from ...errors import InputError
from ...sim import Commands, Platform, PlatformView, World
from ...sim.codes import CommandKind
from ...sim.platformer.platforms import PLATFORMS_MAX
from ...sim.platformer.timing import now_beat
from ...sim.platformer.views import platform_boxes

_NUMBER_COLUMN = 3


class Platforms:
    """Boxes that platformer actors stand on, ride and are pushed by. Other actors ignore them.

    While platformer clients are in the zone, adding or removing one is delayed by the lag window
    and the input lead, so that every client hears of it in time. With a shorter `notice_ms` a
    client may be corrected, which does not count as a violation.
    """

    def __init__(self, world: World, commands: Callable[[], Commands]) -> None:
        self._world, self._commands = world, commands

    def add(self, platform: Platform, notice_ms: int | None = None) -> int:
        """Returns its number, which ``actor.body.platform`` holds for whoever stands on it."""
        commands = self._commands()
        rows = commands.rows()
        waiting = set(rows[rows[:, 0] == CommandKind.ADD_PLATFORM, _NUMBER_COLUMN].tolist())
        live = self._world.state.platforms.rows.live
        for number in range(1, PLATFORMS_MAX):
            if not live[number] and number not in waiting:
                commands.add_platform(number, platform, _notice(notice_ms))
                return number
        raise InputError(f"a zone holds at most {PLATFORMS_MAX - 1} platforms")

    def remove(self, number: int, notice_ms: int | None = None) -> None:
        """Its number may be given to a later one."""
        self._commands().remove_platform(number, _notice(notice_ms))

    def now(self) -> dict[int, PlatformView]:
        """Where each is as of the latest tick, by number."""
        state = self._world.state
        return platform_boxes(state.platforms, now_beat(state))


def _notice(notice_ms: int | None) -> int:
    return -1 if notice_ms is None else max(notice_ms, 0)
