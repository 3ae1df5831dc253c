"""A process's bots under the classic movement model, whatever wire carries them. No I/O."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ....client.body import predicted_version, private_world, set_solids
from ....client.sending import MOVING_MS
from ....kernel import I64
from ....kernel.intmath import SUB
from ....protocol import Seen
from ....protocol.messages import Change
from ....sim import Cause
from ....sim.codes import ABSENT
from ....sim.collision.solids import index_solids
from ....sim.state import to_sub
from ..roles import Role
from ..scripts import Scripts
from ..survey import Point, Site
from ..tally import Tally
from .playing import play_due
from .state import LATE_MS_MAX, PACKET_WIDTH, POINT_BITS, POINTS_KEPT, BotBatch, Bots

LOOK_AROUND_MS = 600
"""A new bot stands this long, so that it has been told of the doors and stones near it."""
KERNELS = (play_due, index_solids, to_sub)

Places = NDArray[np.complex128]
"""Points as x + yi, in centimetres."""


class Swarm:
    """Bots are numbered from 0, as ``roles`` lists them."""

    def __init__(self, roles: list[Role], site: Site, scripts: Scripts) -> None:
        count = len(roles)
        self._world = private_world(site.ground(), count, predicted_version(site.joined))
        self._state = self._world.state
        self.bots = bots = Bots.allocate(count)
        bots.behaviour[:] = [role.behaviour for role in roles]
        bots.draws[:] = [role.seed for role in roles]
        bots.ack[:] = ABSENT
        rows = np.array([role.script for role in roles])
        bots.script_first[:], bots.script_row[:], bots.script_end[:] = rows.T
        left_cm, top_cm, right_cm, bottom_cm = site.area
        self._batch = BotBatch(
            bots=bots,
            count=count,
            left_cm=left_cm,
            top_cm=top_cm,
            right_cm=right_cm,
            bottom_cm=bottom_cm,
            clock_offset_ms=site.clock_offset_ms,
            scripts=scripts.rows.reshape(-1),
            late_ms=np.zeros(LATE_MS_MAX + 1, np.int64),
            senders=np.zeros(count, np.int32),
            packets=np.zeros(count * PACKET_WIDTH, np.int64),
        )

    def start(self, bot: int, now_ms: int) -> None:
        """Let a bot that has been placed begin. The bots' turns are spread evenly in time."""
        first_ms = now_ms + LOOK_AROUND_MS
        phase_ms = bot * MOVING_MS // self._batch.count
        self.bots.due_ms[bot] = first_ms + (phase_ms - first_ms) % MOVING_MS
        self.bots.active[bot], self.bots.sent_ms[bot] = 1, now_ms

    def stop(self, bot: int) -> None:
        self.bots.active[bot] = 0

    def change(self, bot: int, change: Change, now_ms: int) -> None:
        """Take in a numbered change, which later packets acknowledge."""
        actors, bots = self._state.actors, self.bots
        actors.speed_sub_s[bot], actors.gates[bot] = change.speed_sub_s, change.gates
        bots.ack[bot], bots.moved_ms[bot] = change.number, now_ms
        if change.cause >= Cause.JOIN:
            actors.x_sub[bot], actors.y_sub[bot] = to_sub(change.x), to_sub(change.y)
            actors.has_goal[bot] = bots.running[bot] = 0

    def see_solids(self, solids: Iterable[Seen]) -> None:
        set_solids(self._state, solids)

    def play(self, now_ms: int) -> tuple[list[int], I64]:
        """Move the bots that are due. Returns them, and a flat array of their packets' rows."""
        batch = self._batch
        count = play_due(self._state, batch, now_ms)
        return batch.senders[:count].tolist(), batch.packets[: count * PACKET_WIDTH]

    def silent(self, since_ms: int, now_ms: int) -> list[int]:
        """The bots that have sent nothing since a time. The caller keeps them alive."""
        found = np.flatnonzero((self.bots.sent_ms < since_ms) & (self.bots.active != 0))
        self.bots.sent_ms[found] = now_ms
        return [int(bot) for bot in found]

    def places(self) -> Places:
        """Where each bot was at its latest packet."""
        actors = self._state.actors
        return np.asarray((actors.x_sub + 1j * actors.y_sub) / SUB, np.complex128)

    def find_point(self, bot: int, point: Point) -> int | None:
        """Which of the points that a bot has named this is, counting from 0, if it is recent."""
        wanted, points = point[0] << POINT_BITS | point[1], self.bots.points.item(bot)
        for number in range(points - 1, max(-1, points - 1 - POINTS_KEPT), -1):
            if self.bots.point.item(bot * POINTS_KEPT + number % POINTS_KEPT) == wanted:
                return number
        return None

    def named_at_ms(self, bot: int, number: int) -> int:
        """When a point was first sent; for one that is forgotten, when the oldest kept was."""
        number = max(number, int(self.bots.points[bot]) - POINTS_KEPT)
        return int(self.bots.point_ms[bot * POINTS_KEPT + number % POINTS_KEPT])

    def report(self, tally: Tally) -> None:
        """Hand over how late the turns since the last report were."""
        late_ms = self._batch.late_ms
        for value in np.flatnonzero(late_ms).tolist():
            tally.times["send_late_ms"][value] += int(late_ms[value])
        late_ms[:] = 0
