"""The invariants of players who leave, return, warp and change model, checked by name.

A ledger follows a player through all of its actors in all zones. It is kept from the game's own
commands and the published guarantee, and never reads a character's record. Its clock runs only
while the player is in a world, since time away must be worth nothing.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ....kernel.intmath import SUB
from ....server import Player, Zone
from ....sim import GAITS, ActorView, Gate, Model, Refused, Rules, Surface, Tick, Verdict
from ....sim.codes import DESTINATION_CM_MAX, PILOT_TRAITS, CommandKind, EventKind
from .audit import CLASSIC_BASE
from .monitor import Monitor

_ROUNDING_CM = 2
_STAND_OFF_CM = 15
"""On each axis, how far the server may put a player that it stops back from a thin wall."""
_GROUNDED_CM = 50
_TICKS_LOST_PER_LOGIN = 2
"""A returning body waits for so many, to make up for the rounding of its beats."""
_GAME_COMMANDS = frozenset(CommandKind) - {CommandKind.PACKET, CommandKind.ACK, CommandKind.INPUT}


class _Flight(NamedTuple):
    since_ms: float
    z_cm: float
    vz_cm_s: float


@dataclass
class _Ledger:
    clock_ms: float = 0
    race: int = 0
    percent: int = 100
    run_cm_s: float | None = None
    """Of the gait that the game gave it, if any."""
    model: Model | None = None
    """That the game gave it, if any."""
    gates: dict[Gate, int] = field(default_factory=dict)
    speed_cm_s: float = 0
    past_speeds: list[tuple[float, float]] = field(default_factory=list)
    """Each with the time until which it stays legal."""
    last_had_ms: dict[tuple[bool, float], float] = field(default_factory=dict)
    """When it last could have had each running speed, without a body and with one."""
    grants: list[list[float]] = field(default_factory=list)
    """The time until which each can be used, and what is left of it."""
    seen: ActorView | None = None
    """None on its first arrival, and after the game has put it somewhere else."""
    room_cm: float = math.inf
    ahead_cm: float = 0
    gain_cm: float = 0
    flight: _Flight | None = None

    def run_speed(self, rules: Rules, *, platformer: bool) -> float:
        usual_cm_s = rules.platformer.speed_cm_s if platformer else GAITS["warrior"].run.speed_cm_s
        return (self.run_cm_s or usual_cm_s) * self.percent / 100

    def top_speed(self, within_ms: float = 0) -> float:
        since_ms = self.clock_ms - within_ms
        return max([self.speed_cm_s, *(at for until, at in self.past_speeds if until >= since_ms)])

    def obey(self, kind: int, first: int, second: int, window_ms: int) -> None:
        """Take in a command of the game's that was carried out."""
        match kind:
            case CommandKind.SET_RACE:
                self.race = first
            case CommandKind.SET_SPEED:
                self.percent = first
            case CommandKind.SET_GAIT:
                self.run_cm_s = first / SUB
            case CommandKind.SET_MODEL if not second:
                self.model, self.run_cm_s = Model(first), None
            case CommandKind.APPLY_GATE:
                self.gates[Gate(first)] = max(second, self.gates.get(Gate(first), 0))
            case CommandKind.GRANT:
                self.grants.append([self.clock_ms + 2 * (second + window_ms), first])
            case CommandKind.LAUNCH:
                self.flight = None
            case CommandKind.TELEPORT:
                self.seen = self.flight = None

    def use_grants(self, distance_cm: float) -> float:
        """Returns what they leave unpaid."""
        self.grants = [grant for grant in self.grants if grant[0] >= self.clock_ms]
        for grant in self.grants:
            paid_cm = min(grant[1], distance_cm)
            grant[1], distance_cm = grant[1] - paid_cm, distance_cm - paid_cm
        return distance_cm


def _is_sliding(view: ActorView) -> bool:
    return view.body is not None and view.body.surface == Surface.STEEP


def _moved_cm(before: ActorView, after: ActorView, *, returned: bool) -> float:
    """What the validator charged, or how far the track is from where it was, if that is more."""
    assert before.track and after.track
    charged_cm = after.track.distance_cm - (0 if returned else before.track.distance_cm)
    apart_cm = math.dist((before.track.x, before.track.y), (after.track.x, after.track.y))
    return max(charged_cm, apart_cm - _ROUNDING_CM)


class TravelMonitor(Monitor):
    """Add it to every zone. It does not check views."""

    def __init__(self, zone: Zone, players_max: int) -> None:
        super().__init__(zone, players_max)
        self._rules, self._map = zone.rules, zone.map
        self._ledgers: dict[str, _Ledger] = {}
        self._ticked_ms: dict[str, int] = {}
        self._arrived: set[Player] = set()
        self._present: dict[int, Player] = {}
        """Who was in the zone as its tick began. One that the tick removes is gone after it."""
        self._breaches: list[tuple[str, str]] = []
        self._stall_ms = 0

    def start_view(self, actor: int) -> None:
        pass

    def end_view(self, actor: int) -> None:
        pass

    def has_seen(self, name: str) -> bool:
        return name in self._ledgers

    def gain_cm(self, name: str) -> float:
        return self._ledgers.get(name, _Ledger()).gain_cm

    def check(self) -> None:
        self.frames.clear()
        self.frame_sources.clear()
        for breach in self._breaches:
            self._fail(*breach)

    def joined(self, player: Player) -> None:
        self._arrived.add(player)

    def before_tick(self, zone: Zone) -> None:
        self._present = dict(zone.players)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        players, self._present = self._present | zone.players, {}
        passed_ms = tick.now_ms - self._ticked_ms.get(zone.name, tick.now_ms)
        self._ticked_ms[zone.name], self._stall_ms = tick.now_ms, zone.world.state.totals.stall_ms
        for refusal in tick.events_of(EventKind.REFUSED):
            assert isinstance(refusal, Refused)
            self._names[refusal.actor] = players[refusal.actor].name
            self._note_refusal(refusal)
        arrived, self._arrived = self._arrived, set()
        accepted = tick.commands[tick.verdicts == Verdict.ACCEPTED].tolist()
        orders = [row for row in accepted if row[0] in _GAME_COMMANDS]
        for player in players.values():
            ledger = self._ledgers.setdefault(player.name, _Ledger())
            if player not in arrived:  # the commands that come with a spawn are not the game's
                self._pass_time(ledger, passed_ms, [o for o in orders if o[1] == player.actor])
            if player.actor in zone.world:
                view = zone.world.actor(player.actor)
                breach = self._audit(ledger, view, returned=player in arrived)
                self._breaches += [(player.name, breach)] if breach else []
            elif player.destination is not None:
                ledger.seen = ledger.flight = ledger.model = None

    def _pass_time(self, ledger: _Ledger, passed_ms: int, orders: list[list[int]]) -> None:
        earned_cm = ledger.top_speed() * passed_ms / 1000
        ledger.room_cm = min(ledger.room_cm + earned_cm, self._allowance_cm(ledger))
        stall_cm = ledger.top_speed(2 * self._grace_ms) * self._stall_ms / 1000
        ledger.ahead_cm = max(ledger.ahead_cm - earned_cm, -stall_cm)
        ledger.clock_ms += passed_ms
        ledger.gates = {gate: left - 1 for gate, left in ledger.gates.items() if left > 1}
        for kind, _, _, first, second, *_ in orders:
            ledger.obey(kind, first, second, self._rules.lag_window_ms + self._stall_ms)

    @property
    def _grace_ms(self) -> int:
        return self._rules.lag_window_ms + self._rules.platformer.lead_ms + self._stall_ms

    def _allowance_cm(self, ledger: _Ledger) -> float:
        """As published for a player that changes model, at the highest speeds that still count."""
        rules, since_ms = self._rules, ledger.clock_ms - 2 * self._grace_ms
        for has_body in (False, True):
            speed_cm_s = ledger.run_speed(rules, platformer=has_body)
            ledger.last_had_ms[has_body, speed_cm_s] = ledger.clock_ms
        recent = [had for had, at_ms in ledger.last_had_ms.items() if at_ms >= since_ms]
        classic = max(speed for has_body, speed in recent if not has_body)
        platformer = max(speed for has_body, speed in recent if has_body)
        window_s = (rules.lag_window_ms + self._stall_ms) / 1000
        base_cm, base_s = CLASSIC_BASE
        classic_cm = max(max(base_cm, base_s * classic) + classic * window_s, DESTINATION_CM_MAX)
        lead_s = rules.platformer.lead_ms / 1000
        return max(
            platformer * (window_s + 2 * lead_s),
            classic_cm + platformer * (lead_s + _TICKS_LOST_PER_LOGIN / rules.tick_hz),
        )

    def _audit(self, ledger: _Ledger, view: ActorView, *, returned: bool) -> str | None:
        before, ledger.seen = ledger.seen, view
        self._note_speed(ledger, view)
        breach = self._check_status(ledger, view) or self._check_flight(ledger, view, returned)
        if breach or before is None or _is_sliding(before) or _is_sliding(view):
            return breach
        shift_cm = max(abs(view.x - before.x), abs(view.y - before.y))
        assert view.track and before.track
        placed = view.track.change_number != before.track.change_number
        if before.gates and view.gates and shift_cm > _STAND_OFF_CM * placed:
            return "moved itself while gated"
        return self._check_distance(ledger, _moved_cm(before, view, returned=returned))

    def _note_speed(self, ledger: _Ledger, view: ActorView) -> None:
        """A slow has the grace of either model. A change to the slower model has only the lead."""
        rules, was_cm_s = self._rules, ledger.speed_cm_s
        run_cm_s = ledger.run_speed(rules, platformer=view.body is not None)
        ledger.speed_cm_s = 0 if ledger.gates else run_cm_s
        if ledger.speed_cm_s < was_cm_s:
            by_model = was_cm_s == ledger.run_speed(rules, platformer=True) and not ledger.gates
            grace_ms = rules.platformer.lead_ms if by_model else self._grace_ms
            until_ms = ledger.clock_ms + grace_ms + _TICKS_LOST_PER_LOGIN * 1000 / rules.tick_hz
            recent = [
                past for past in ledger.past_speeds if past[0] > until_ms - 4 * self._grace_ms
            ]
            ledger.past_speeds = [*recent, (until_ms, was_cm_s)]

    def _check_status(self, ledger: _Ledger, view: ActorView) -> str | None:
        assert view.track
        run_cm_s = ledger.run_speed(self._rules, platformer=view.body is not None)
        can_pilot = view.track.traits & PILOT_TRAITS == PILOT_TRAITS
        if abs(view.speed_cm_s - run_cm_s) > 1:
            return f"has a speed of {view.speed_cm_s:g} cm/s where the game gave it {run_cm_s:g}"
        if view.gates != ledger.gates:
            return f"has the gates {view.gates} where the game left it {ledger.gates}"
        if view.race != ledger.race:
            return f"has the race {view.race} where the game gave it {ledger.race}"
        if can_pilot and ledger.model not in (None, Model(view.body is not None)):
            return "has shed the model that the game gave it"
        return None

    def _check_distance(self, ledger: _Ledger, moved_cm: float) -> str | None:
        ledger.room_cm = min(ledger.room_cm, self._allowance_cm(ledger))
        moved_cm = ledger.use_grants(moved_cm)
        ledger.room_cm -= moved_cm
        ledger.ahead_cm += moved_cm
        ledger.gain_cm = max(ledger.gain_cm, ledger.ahead_cm)
        if ledger.room_cm < -_ROUNDING_CM:
            return "has gone farther than its legal speed and the allowance permit"
        return None

    def _check_flight(self, ledger: _Ledger, view: ActorView, returned: bool) -> str | None:
        """A body in the air is no higher than gravity leaves it, but for the grace and the lead."""
        body, rules = view.body, self._rules
        ground_cm = self._map.height(view.x, view.y) or 0
        if body is None or body.surface != Surface.NONE or view.z < ground_cm + _GROUNDED_CM:
            ledger.flight = None
            return None
        flight = ledger.flight or _Flight(ledger.clock_ms, view.z, body.velocity[2])
        excused_ms = returned * _TICKS_LOST_PER_LOGIN * 1000 / rules.tick_hz
        flight = ledger.flight = flight._replace(since_ms=flight.since_ms + excused_ms)
        gravity = rules.platformer.gravity_cm_s2
        late_ms = self._grace_ms + rules.platformer.lead_ms
        flown_s = (ledger.clock_ms - flight.since_ms - late_ms) / 1000
        flown_s = max(flown_s, flight.vz_cm_s / gravity, 0)
        highest_cm = flight.z_cm + flight.vz_cm_s * flown_s - gravity * flown_s**2 / 2
        return "has put off its fall" if view.z > highest_cm + _GROUNDED_CM else None
