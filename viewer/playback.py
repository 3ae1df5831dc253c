"""A recording as the page's source. Each page has its own replayer, and so its own place."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..maps import GameMap
from ..replay import Replayer, Span
from ..replay.suspects import Suspects, Watch
from ..sim.codes import CommandKind
from .catalogue import TALLIES_MAX, Catalogue
from .feed import Feed, Request, describe_scene
from .lists import Row, Topic, best_matches, suspect_rows
from .overlays import areas_of
from .people import Choice, People
from .witness import TRAIL_TICKS, Witness

_FROM_CLIENTS = np.array([CommandKind.PACKET, CommandKind.ACK, CommandKind.INPUT])
_PLAY_S_MAX = 0.05
"""Of work for one frame. A speed that the machine cannot reach plays as fast as it can."""
_READ_S_MAX = 0.1
"""Of work on the suspects, for each time that a page asks for them."""
_STAYS_MAX = 1_000
_ABSENCE_S_MAX = 0.5
"""A page that has not asked for longer, such as a hidden one, misses nothing."""


class Playback:
    """Reads the whole file once. Raises InputError if it cannot be replayed."""

    def __init__(self, path: Path, game_map: GameMap) -> None:
        self.path = path
        self.game_map = game_map
        with Replayer(path, game_map) as replayer:
            self._catalogue = catalogue = Catalogue(replayer)
            recording, tallies = replayer.recording, catalogue.tallies
            self.zone, self.damage = recording.header.zone, replayer.damage
            self._ticks = replayer.first_tick, replayer.last_tick
            self.timeline = {
                "file": path.name,
                "first_tick": replayer.first_tick,
                "last_tick": replayer.last_tick,
                "first_utc_ms": recording.first_utc_ms,
                "last_utc_ms": recording.last_utc_ms,
                "marks": catalogue.marks,
                "more_marks": catalogue.refusals > len(catalogue.marks),
                "tallies": tallies[:TALLIES_MAX],
                "more_tallies": len(tallies[TALLIES_MAX:]),
                "damaged": self.damage is not None,
            }
        self._suspects = Suspects()
        self._reading = self._read_for_suspects()
        self._reading_fault = ""

    def open_feed(self) -> Feed:
        return _PlaybackFeed(self)

    def find_map(self, digest: str) -> GameMap | None:
        return self.game_map if digest == self.game_map.digest else None

    def find_player(self, player: str, span: Span) -> tuple[int, int]:
        """The tick and actor of a player's first refusal in a span, or else its first sighting."""
        for tick, actor, _, name in self._catalogue.marks:
            if span.first <= tick <= span.last and player in (name, f"#{actor}"):
                return tick, actor
        if stays := self._catalogue.stays.get(player):
            found = next(((max(s[0], span.first), s[2]) for s in stays if s[1] >= span.first), None)
        else:  # an id, or one that no client moves
            with Replayer(self.path, self.game_map) as replayer:
                found = replayer.find_player(player, span)
        if found is None or found[0] > span.last:
            raise InputError(f"{self.path}: no player is named {player!r} in these ticks")
        return found

    async def listing(self, topic: Topic, text: str) -> Row:
        if topic == "suspects":
            return self._read_on()
        stays = self._catalogue.stays
        names = best_matches(stays, text) if topic == "players" else []
        return {"rows": [{"name": name, "stays": stays[name][:_STAYS_MAX]} for name in names]}

    def _read_on(self) -> Row:
        """The suspects so far. The file is simulated only while a page is asking for them."""
        until_s, (first, last) = time.monotonic() + _READ_S_MAX, self._ticks
        tick = next((tick for tick in self._reading if time.monotonic() > until_s), last)
        note = f"Reading the recording: {100 * (tick - first) // max(1, last - first)}%."
        rows, more = suspect_rows(self._suspects), tick < last
        return {"rows": rows, "more": more, "note": note if more else self._reading_fault}

    def _read_for_suspects(self) -> Iterator[int]:
        try:
            with contextlib.closing(Replayer(self.path, self.game_map)) as replayer:
                watch = Watch(self._suspects, replayer.world, self.zone, None, replayer.login_of)
                for tick, _ in replayer.play(*self._ticks, skip_sleep=True):
                    watch.see(tick, replayer.utc_ms)
                    yield tick.number
        except (InputError, OSError) as error:
            self._reading_fault = f"Not all of the recording could be read: {error}."


class _RecordedLogins(People):
    """A player goes by its login, as it does live."""

    def __init__(self, replayer: Replayer) -> None:
        super().__init__(replayer.world)
        self._replayer = replayer

    def name_of(self, actor: int) -> str:
        return self._replayer.login_of(actor) or super().name_of(actor)

    def actor_named(self, player: str) -> int:
        clients = np.flatnonzero(self.world.state.tracks.rows.live).tolist()
        if found := [actor for actor in clients if self._replayer.login_of(actor) == player]:
            return int(found[0])
        shown = super().actor_named(player)
        return 0 if self._replayer.login_of(shown) else shown


class _PlaybackFeed(Feed):
    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self._replayer = Replayer(playback.path, playback.game_map)
        self._people = _RecordedLogins(self._replayer)
        self.begin(self._people)
        self._introduced = False
        self._asked_s, self._speed = time.monotonic(), 0.0
        self._owed_ticks = 0.0
        self._packets = 0
        self._load: list[dict[str, float]] = []

    def answer(self, request: Request) -> dict[str, Any]:
        replayer, playback = self._replayer, self._playback
        target = replayer.tick if request.seek is None else request.seek
        self._load = []
        is_near = target - replayer.tick in (0, 1)
        jumped = not is_near or self.witness.would_change_for(request.choice)
        if jumped:
            self._jump(target, request.choice)
        elif target > replayer.tick:
            self._step()
        self._play(request.speed, stay=request.seek is not None)
        frame = self.frame(replayer.world) | {
            "utc_ms": replayer.utc_ms,
            "jumped": jumped,
            "in_sync": replayer.in_sync,
            "load": self._load,
        }
        if not self._introduced:
            scene = describe_scene(playback.zone, playback.game_map, replayer.world)
            frame["scene"], self._introduced = scene | {"timeline": playback.timeline}, True
            frame["areas"] = areas_of(playback.game_map)
        return frame

    def _jump(self, target: int, choice: Choice) -> None:
        """Come to a tick from some way before it, so that the trail leading there is known."""
        replayer = self._replayer
        target = min(target, replayer.last_tick)
        if choice.actor and not choice.serial:  # an id means its holder at that tick
            replayer.seek(target)
            choice = self._people.pinned(choice)
        replayer.seek(target - TRAIL_TICKS)
        self.witness = Witness(self._people, choice)
        while replayer.tick < target and self._step():
            pass
        if replayer.tick != target:  # it lies among ticks that the file has lost
            replayer.seek(target)
            self.witness, self._load = Witness(self._people, choice), []

    def _play(self, speed: float, *, stay: bool) -> None:
        now_s = time.monotonic()
        passed_s = 0 if stay else min(now_s - self._asked_s, _ABSENCE_S_MAX)
        rate_hz = min(speed, self._speed) * self._replayer.world.rules.tick_hz
        due, self._owed_ticks = divmod(self._owed_ticks + passed_s * rate_hz, 1)
        self._asked_s, self._speed = now_s, speed
        for _ in range(int(due)):
            if not self._step() or time.monotonic() - now_s > _PLAY_S_MAX:
                break

    def _step(self) -> bool:
        world = self._replayer.world
        before_ms = world.now_ms
        if (tick := self._replayer.step()) is None:
            return False
        gap_ms = tick.now_ms - before_ms if tick.number > 1 else 0
        self._packets += int(np.count_nonzero(tick.commands[:, :1] == _FROM_CLIENTS))
        players = int(np.count_nonzero(world.state.tracks.rows.live))
        totals = {"players": players, "packets": self._packets}
        self._load.append({"now_ms": tick.now_ms, "tick_ms": gap_ms, **totals})
        self.witness.note(tick)
        return True

    def close(self) -> None:
        self._replayer.close()
