"""A whole soak: its rounds, and the processes that play them.

The rounds follow from the seed, the hours and the maps alone, so the findings do not depend on
how many processes there are.
"""

import concurrent.futures
import functools
import logging
import math
import multiprocessing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

from ...errors import InputError
from ...maps import GameMap, load_map
from ...maps.formats.assets import check_asset_tree
from ...server.logs import logger
from .findings import Findings, check_keepable
from .places import Places
from .rounds import HOUR_MS, MODELS, Round, play_round

PLAYER_HOURS_MAX = 1_000_000
_ROUND_MS = 15 * 60_000
_ROUND_MS_MIN = 60_000
_LONG_ROUND_MS_MAX = 8 * HOUR_MS
_HOURS_PER_CHEAT_ROUND = 100
_POLL_S = 0.2

_hours_played: "Synchronized[float]"
"""In a worker process: the counter that all of them add to."""


@dataclass(frozen=True, kw_only=True)
class Soak:
    """What to play. A map of None is the demo world."""

    seed: int = 0
    player_hours: float = 10
    maps: tuple[Path | None, ...] = (None,)
    assets: tuple[Path, ...] = ()
    model: str = "classic"
    keep_in: Path = Path()
    """The folder for the recordings of rounds that fail."""

    def __post_init__(self) -> None:
        if not 0 < self.player_hours <= PLAYER_HOURS_MAX:
            limits = f"above 0 and at most {PLAYER_HOURS_MAX:,}"
            raise InputError(f"the player-hours are {self.player_hours:g}, but must be {limits}")
        if self.model not in MODELS:
            raise InputError(f"{self.model!r} is not one of the models: {', '.join(MODELS)}")

    def check_folders(self) -> None:
        """Raises InputError for a folder that a round would find unusable too late, or never."""
        check_keepable(self.keep_in)
        for tree in self.assets:  # the demo world takes none
            check_asset_tree(tree)

    def rounds(self) -> list[Round]:
        """For each map in turn a round of one size, until each has had its share of the hours."""
        sizes = list(self._sizes(self.player_hours / len(self.maps)))
        plans = ((index, size) for size in sizes for index in range(len(self.maps)))
        return [
            Round(self.seed, number, index, self.model, *size)
            for number, (index, size) in enumerate(plans, 1)
        ]

    def _sizes(self, hours: float) -> Iterator[tuple[int, ...]]:
        """The players and the duration of each of one map's rounds."""
        model, left_ms = MODELS[self.model], math.ceil(hours * HOUR_MS)
        if model.cheats:
            yield from [(0,)] * math.ceil(hours / _HOURS_PER_CHEAT_ROUND)
        # A third of a long soak goes to one long round, in which clocks drift far apart.
        few = math.ceil(model.players / 2)
        if (long_ms := min(left_ms // 3 // few, _LONG_ROUND_MS_MAX)) > _ROUND_MS:
            yield few, long_ms
            left_ms -= few * long_ms
        players = min(model.players, math.ceil(left_ms / _ROUND_MS_MIN))
        count = math.ceil(left_ms / players / _ROUND_MS)
        yield from [(players, math.ceil(left_ms / players / count))] * count


@functools.lru_cache(maxsize=8)
def _ground(folder: Path | None, assets: tuple[Path, ...]) -> tuple[GameMap, Places]:
    game_map = load_map(folder, assets=assets if folder else ())
    return game_map, Places(game_map)


def _play(soak: Soak, plan: Round, on_progress: Callable[[float], None]) -> Findings:
    level = logger.level
    logger.setLevel(logging.ERROR)  # the cheats' refusals are expected
    try:
        ground = _ground(soak.maps[plan.map_index], soak.assets)
        return play_round(plan, *ground, soak.keep_in, on_progress)
    finally:
        logger.setLevel(level)


def _share_counter(counter: "Synchronized[float]") -> None:
    global _hours_played
    _hours_played = counter


def _count_hours(hours: float) -> None:
    with _hours_played.get_lock():
        _hours_played.value += hours


def _play_in_processes(
    soak: Soak, plans: list[Round], processes: int, on_progress: Callable[[float], None]
) -> Iterator[Findings]:
    context = multiprocessing.get_context("spawn")
    counter, shown = context.Value("d", 0.0), 0.0
    pool = concurrent.futures.ProcessPoolExecutor(processes, context, _share_counter, (counter,))
    try:
        for future in [pool.submit(_play, soak, plan, _count_hours) for plan in plans]:
            while not future.done():
                concurrent.futures.wait([future], _POLL_S)
                played = counter.value
                on_progress(played - shown)
                shown = played
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def play_rounds(
    soak: Soak,
    plans: list[Round],
    processes: int = 1,
    on_progress: Callable[[float], None] = lambda _hours: None,
) -> Iterator[Findings]:
    """The findings of each round, in order. ``on_progress`` is given the hours just played."""
    for folder in soak.maps:  # a bad map is reported before any round is played
        _ground(folder, soak.assets)
    # The first round is played here, so that kernels are compiled once and not by every process.
    alone = len(plans) if processes == 1 or len(plans) <= 2 else 1
    for plan in plans[:alone]:
        yield _play(soak, plan, on_progress)
    if rest := plans[alone:]:
        yield from _play_in_processes(soak, rest, min(processes, len(rest)), on_progress)
