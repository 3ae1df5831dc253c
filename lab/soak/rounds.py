"""One round of a soak: a server, honest players or the cheats, and the checks that end it."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...maps import GameMap
from ...protocol.stamps import STAMPS
from ...replay import RecordSettings, verify
from ...server.recording import Recording
from ...sim import Refused, Rules, Verdict
from .checks.body_monitor import BodyMonitor
from .checks.deviations import Deviations
from .checks.monitor import BrokenInvariant, Monitor
from .checks.suspicions import Suspicions
from .checks.travel_monitor import TravelMonitor
from .faults import FaultInjector
from .findings import Failure, Findings, Trial, keep
from .places import Places
from .players.bots import Bot
from .players.cheats import CHEATS, TRIAL_MS, AnyCheat
from .players.honest import add_laggard, add_player
from .players.model_client.state import STONES_MAX
from .players.platformers import PLATFORMER_CHEATS, add_lagging_platformer, add_platformer
from .players.travellers import TRAVEL_CHEATS, TravelRig, add_traveller
from .rig import Rig

AddPlayer = Callable[[Rig, Places, FaultInjector, int], Bot]
"""Adds the crowd's player of a number, and starts the faults that it meets."""
HOUR_MS = 3_600_000
FAILURES_PER_ROUND_MAX = 20
"""Further ones are counted, and are in the recording, but are not described."""
_SLICE_MS = 10_000
_LAGGARDS_EVERY = 25
_BOTS_PER_CHEAT_MAX = 4
_SETTLE_SLICES_MAX = 12
_AGREED_CM = 5.0
_HEADINGS = 7


@dataclass(frozen=True, kw_only=True)
class Model:
    """Who plays in a movement model's rounds, and what is checked there."""

    add_player: AddPlayer
    add_laggard: AddPlayer | None = None
    """For a player with stalls beyond the window, who may be resynced but gets no violation."""
    cheats: Sequence[AnyCheat] = ()
    stones: int = 0
    """How many stand at one time, at the most."""
    players: int = 100
    """In a full round."""
    rules: Rules = field(default_factory=Rules)
    monitor: type[Monitor] = Monitor
    """A subclass may replace ``check_movement``."""
    rig: type[Rig] = Rig


MODELS = {
    "classic": Model(
        add_player=add_player, add_laggard=add_laggard, cheats=CHEATS, stones=STONES_MAX
    ),
    "platformer": Model(
        add_player=add_platformer,
        add_laggard=add_lagging_platformer,
        cheats=PLATFORMER_CHEATS,
        players=30,
        monitor=BodyMonitor,
    ),
    "both": Model(
        add_player=add_traveller,
        cheats=TRAVEL_CHEATS,
        players=12,
        monitor=TravelMonitor,
        rig=TravelRig,
    ),
}


@dataclass(frozen=True)
class Round:
    """With its map, all that decides what happens in it."""

    seed: int
    number: int
    map_index: int
    model: str
    players: int
    """0 for a round of cheats."""
    duration_ms: int = TRIAL_MS

    @property
    def player_hours(self) -> float:
        return self.players * self.duration_ms / HOUR_MS


def _unsettled(bots: Sequence[Bot]) -> list[Bot]:
    return [
        bot
        for bot in bots
        if not (bot.playing and bot.actor in bot.rig.world)
        or bot.on_server.gates
        or bot.disagreement_cm > _AGREED_CM
    ]


def _settle(rig: Rig, bots: Sequence[Bot], what: str) -> None:
    for _ in range(_SETTLE_SLICES_MAX):
        for bot in bots:
            bot.rest()
        rig.run(_SLICE_MS / 2)
        if not (unsettled := _unsettled(bots)):
            return
    raise BrokenInvariant(f"at tick {rig.world.tick}, {unsettled[0].name} {what}")


def check_recovery(rig: Rig, bots: Sequence[Bot]) -> None:
    """Once faults have stopped, every client must agree with the server, and be able to move."""
    _settle(rig, bots, "does not agree with the server although faults have stopped")
    stuck = list(bots)
    for attempt in range(2 * _HEADINGS):
        if attempt == _HEADINGS:  # its own round body may be wedged where the game has put it
            for bot in stuck:
                rig.commands.teleport(bot.actor, *rig.map.spawn_cm)
            _settle(rig, stuck, "does not take a teleport")
        starts = [(bot.on_server.x, bot.on_server.y) for bot in stuck]
        for bot in stuck:
            bot.run(attempt * 360 / _HEADINGS)
        rig.run(400)
        _settle(rig, stuck, "does not agree with the server after a last run")
        stuck = [
            b for b, at in zip(stuck, starts, strict=True) if at == (b.on_server.x, b.on_server.y)
        ]
        if not stuck:
            return
    raise BrokenInvariant(f"at tick {rig.world.tick}, {stuck[0].name} cannot move")


def _slip_corrections(bot: Bot) -> int:
    """Each takes a slip of its own, by the client's count. Any more, and all are false."""
    corrections = bot.rig.monitor.slip_corrections[bot.name]
    return corrections if corrections <= bot.slips else 0


def _is_for_slip(bot: Bot, refusal: Refused) -> bool:
    return refusal.rule == Verdict.SLIP and _slip_corrections(bot) > 0


class _Play:
    def __init__(self, plan: Round, game_map: GameMap, places: Places) -> None:
        self.plan, self.model, self.places = plan, MODELS[plan.model], places
        bots = 2 * plan.players or _BOTS_PER_CHEAT_MAX * len(self.model.cheats)
        # The 32 bits of the wire's clock wrap in the middle of every round.
        start_ms = STAMPS - plan.duration_ms // 2
        seed, model = f"{plan.seed}/{plan.number}", self.model
        self.rig = model.rig(
            game_map,
            seed,
            players_max=bots,
            rules=model.rules,
            start_ms=start_ms,
            monitor=model.monitor,
        )
        self.injector = FaultInjector(self.rig, places)
        self.suspicions = Suspicions()
        self.rig.watch(self.suspicions)
        self.findings = Findings()
        self.honest: list[Bot] = []
        self.laggards: list[Bot] = []
        self.cheaters: list[Bot] = []

    def run(self, on_progress: Callable[[float], None]) -> None:
        rig, plan = self.rig, self.plan
        if plan.players:
            self._add_crowd()
        else:
            self._add_cheats()
        for done_ms in range(0, plan.duration_ms, _SLICE_MS):
            slice_ms = min(_SLICE_MS, plan.duration_ms - done_ms)
            rig.run(slice_ms)
            self.findings.player_hours += plan.players * slice_ms / HOUR_MS
            on_progress(plan.players * slice_ms / HOUR_MS)
        self.injector.stopped = True
        if plan.players:
            self.findings.longest_round_hours = plan.duration_ms / HOUR_MS
            check_recovery(rig, self.honest + self.laggards)
        for bot in self.cheaters + self.honest:  # else its trial would pass without being made
            if not rig.monitor.has_seen(bot.name):
                raise BrokenInvariant(f"{bot.name} never entered the world")

    def _add_crowd(self) -> None:
        stage = self.rig, self.places, self.injector
        self.honest = [self.model.add_player(*stage, n) for n in range(self.plan.players)]
        if add_laggard := self.model.add_laggard:
            count = math.ceil(self.plan.players / _LAGGARDS_EVERY)
            self.laggards = [add_laggard(*stage, n) for n in range(count)]
        stones = min(self.model.stones, len(self.honest))
        deviations = Deviations(self.rig, self.honest)
        self.findings.placements = deviations.placements
        self.findings.sightings = deviations.sightings
        self.injector.start_shared_faults(self.honest + self.laggards, stones)

    def _add_cheats(self) -> None:
        for cheat in self.model.cheats:
            for cheater, neighbour in cheat.enter(self.rig, self.places):
                self.cheaters.append(cheater)
                self.honest.append(neighbour)

    def tally(self) -> list[str]:
        """Fill in the findings, and describe each refusal or suspicion that is unjust."""
        findings, monitor = self.findings, self.rig.monitor
        named = self.suspicions.named()
        findings.trials = [
            Trial(bot.name, bot.corrections > 0, bot.gain_cm, bot.name in named)
            for bot in self.cheaters
        ]
        wronged = [bot.name for bot in self.honest + self.laggards if bot.name in named]
        findings.honest_named = len(wronged)
        findings.slip_corrections = sum(map(_slip_corrections, self.honest))
        corrections = sum(bot.corrections for bot in self.honest)
        findings.false_corrections = corrections - findings.slip_corrections
        findings.lag_resyncs = sum(bot.corrections - bot.violations for bot in self.laggards)
        findings.counts += self.injector.counts + self.rig.counts
        findings.counts.update(packets=self.rig.zone.counts["packets"], ticks=self.rig.world.tick)
        if slips := sum(bot.slips for bot in self.honest):
            findings.counts["diagonal slips"] = slips
        wrong = [
            (tick, bot.name, refusal.explain())
            for bot in self.honest + self.laggards
            for tick, refusal in monitor.refusals.get(bot.name, ())
            if refusal.is_violation or (bot in self.honest and not _is_for_slip(bot, refusal))
        ]
        wrong += [
            (finding.moment.tick, name, f"was named a suspect: {finding.text}")
            for name in wronged
            for finding in named[name]
        ]
        return [f"at tick {tick}, honest {name} {why}" for tick, name, why in sorted(wrong)]


def _check_recording(path: Path, game_map: GameMap, ticks: int) -> list[str]:
    result = verify(path, game_map)
    if result.ok and not result.truncated and result.ticks == ticks:
        return []
    return [f"the recording verifies for only {result.ticks} of {ticks} ticks ({result.fault})"]


def play_round(
    plan: Round,
    game_map: GameMap,
    places: Places,
    keep_in: Path,
    on_progress: Callable[[float], None] = lambda _hours: None,
) -> Findings:
    """Play a round and verify its recording, which is moved to ``keep_in`` if anything failed."""
    started_s = time.process_time()
    play, wrong = _Play(plan, game_map, places), []
    with tempfile.TemporaryDirectory(prefix="truestep-soak-") as folder:
        path = Path(folder, f"soak-{plan.model}-seed{plan.seed}-round{plan.number}.tsr")
        recording = Recording(path, RecordSettings(snapshot_seconds=60))
        play.rig.watch(recording)
        try:
            play.run(on_progress)
        except BrokenInvariant as error:
            wrong.append(str(error))
        finally:
            recording.recorder.close()
        wrong += _check_recording(path, game_map, play.rig.world.tick) + play.tally()
        if wrong:
            kept, trouble = keep(path, keep_in)
            wrong = wrong[:FAILURES_PER_ROUND_MAX] + [f"the recording {trouble}"] * bool(trouble)
            play.findings.failures = [
                Failure(plan.number, game_map.name, what, kept) for what in wrong
            ]
    play.findings.cpu_s = time.process_time() - started_s
    return play.findings
