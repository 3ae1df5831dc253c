"""Watching a zone: the invariants on every tick, and every refusal by name."""

import collections

import numpy as np

from ....protocol.native.view_writing import VIEW_HEAD_BYTES
from ....server import Plugin, Zone
from ....sim import Refused, Tick, Verdict
from ....sim.codes import EventKind
from .audit import Audit, Breach, Ledgers, check_movement, check_views

_BREACHES = {
    Breach.INSIDE_WALL: "is inside a wall",
    Breach.OVER_ALLOWANCE: "has gone farther than its legal speed and the allowance permit",
    Breach.MOVED_WHILE_GATED: "moved itself while gated",
    Breach.POSITION_OFF_TRACK: "is shown more than one destination from its track",
    Breach.WRONG_VIEW: "has a view that differs from the brute-force one",
}
REFUSALS_KEPT_MAX = 1_000
"""For each player. Later ones are only counted."""


class BrokenInvariant(Exception):
    """The server has done what it promises never to do."""


class Monitor(Plugin):
    """Add it to a zone, show it every View frame, and call ``check`` after each tick."""

    def __init__(self, zone: Zone, players_max: int) -> None:
        ids = (
            4 * players_max + 64
        )  # a freed id is not reused at once, so reconnects need spare ones
        self.audit = Audit(
            ledgers=Ledgers.allocate(players_max + 1),
            view_cm=zone.settings.view_cm,
            leave_cm=zone.interest.scene.leave_cm,
            ids=ids,
            ledger_of=np.zeros(ids, np.int64),
            viewing=np.zeros(ids, np.uint8),
            filling=np.zeros(ids, np.uint8),
            known=np.zeros(ids * ids, np.uint8),
        )
        self.refusals: dict[str, list[tuple[int, Refused]]] = collections.defaultdict(list)
        """Each player's, with their ticks."""
        self.corrections: collections.Counter[str] = collections.Counter()
        self.violations: collections.Counter[str] = collections.Counter()
        self.slip_corrections: collections.Counter[str] = collections.Counter()
        self.frames: list[bytes] = []
        self.frame_sources: list[int] = []
        """For each frame, its viewer and its size."""
        self._world = zone.world
        self._rows: dict[str, int] = {}
        self._names: dict[int, str] = {}
        self._spawned = 0
        self._tick: Tick | None = None

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._tick = tick

    def start_view(self, actor: int) -> None:
        ids = self.audit.ids
        self.audit.viewing[actor] = 1
        self.audit.known[actor * ids : (actor + 1) * ids] = 0

    def end_view(self, actor: int) -> None:
        self.audit.viewing[actor] = 0

    def has_seen(self, name: str) -> bool:
        """Whether a player has ever been in the world."""
        return name in self._rows

    def gain_cm(self, name: str) -> float:
        """The most that a player has been ahead of its legal speed, with the stated terms."""
        return float(self.audit.ledgers.gain_cm[self._rows.get(name, 0)])

    def check(self) -> None:
        """Raises BrokenInvariant."""
        state, tick = self._world.state, self._tick
        assert tick is not None
        if state.totals.spawned != self._spawned:
            self._spawned = state.totals.spawned
            self._check_identities()
        for event in tick.events_of(EventKind.REFUSED):
            assert isinstance(event, Refused)
            self._note_refusal(event)
        data = np.frombuffer(bytearray().join(self.frames), np.uint8)
        sources = np.array(self.frame_sources, np.int64)
        self.frames.clear()
        self.frame_sources.clear()
        self._expect(check_views(state, self.audit, data, sources, VIEW_HEAD_BYTES))
        self.check_movement(tick)

    def check_movement(self, tick: Tick) -> None:
        """The invariants that depend on the movement model."""
        self._expect(check_movement(self._world.state, self.audit, tick.commands.reshape(-1)))

    def _expect(self, breach: int) -> None:
        if breach != Breach.NONE:
            self._fail(self._names.get(self.audit.culprit, "?"), _BREACHES[Breach(breach)])

    def _note_refusal(self, refusal: Refused) -> None:
        name = self._names[refusal.actor]
        self.corrections[name] += self._world.rules.enforce
        self.violations[name] += refusal.is_violation
        self.slip_corrections[name] += self._world.rules.enforce and refusal.rule == Verdict.SLIP
        if len(self.refusals[name]) < REFUSALS_KEPT_MAX:
            self.refusals[name].append((self._world.tick, refusal))

    def _check_identities(self) -> None:
        """Only a spawn can give one identity a second actor, so other ticks are not checked."""
        ledgers, present = self.audit.ledgers, set()
        for actor in np.flatnonzero(self._world.state.tracks.rows.live).tolist():
            name = self._names[actor] = self._world.name(actor)
            if name in present:
                self._fail(name, "has two actors")
            present.add(name)
            row = self._rows.setdefault(name, len(self._rows) + 1)
            ledgers.actor[row], self.audit.ledger_of[actor] = actor, row
        ledgers.rows.top = len(self._rows) + 1

    def _fail(self, name: str, what: str) -> None:
        raise BrokenInvariant(f"at tick {self._world.tick}, {name} {what}")
