"""Recording every zone, as a feature."""

import collections
import contextlib
import os
from collections.abc import Iterable

from ...errors import InputError
from ...replay import Recorder
from ...replay.recorder import BLOCK_MS, RETRY_MS
from ...server import Player, Zone
from ...server.interzone.instances import is_instance, template_of
from ...server.native.desyncs import DesyncWatch
from ...server.plugin import Reactive
from ...server.storage.folder import RECORDINGS_FOLDER
from ...sim import Tick
from ..config import Config
from ..feature import Feature, Metric, Opening, by_template
from .storage import Storage

_SLEEPS_PER_TURN = 8
"""Zones that fell asleep together take turns to write, so that they delay no tick."""


class _Recording(Reactive):
    def __init__(self, feature: "Recordings", recorder: Recorder) -> None:
        self._feature, self._recorder = feature, recorder

    def before_tick(self, zone: Zone) -> None:
        self._recorder.record_sleep()

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._feature.report(zone.name, self._recorder)
        self._recorder.record(tick)

    def left(self, player: Player) -> None:
        if player.left_because:
            note = {"name": player.name, "actor": player.actor, "reason": player.left_because}
            self._recorder.note("dropped", note)

    def closed(self, zone: Zone) -> None:
        self._feature.close(zone)


class Recordings(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.record_path is not None

    async def setup(self) -> None:
        config = self.node.config
        self.recorders: dict[str, Recorder] = {}
        """By zone."""
        self._lost_ticks = collections.Counter[str]()
        """By zone, of the recorders that have closed."""
        self._storage = self.node.find(Storage)
        self._path = path = config.record_path or ""
        is_folder = os.path.isdir(path) or path.endswith(("/", os.sep))
        needs = {
            "in a cluster" if config.cluster.urls else "with workers": self.node.clustered,
            "with a data folder": config.data,
            "for several zones": len(config.zones) > 1,
            "with instances": config.instances,
        }
        for need, applies in needs.items():
            if applies and not is_folder:
                raise InputError(f"record.path must be a folder {need}, such as {path}/")

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        self.recorders[zone.name] = recorder = self._begin(zone, self._path)
        recorder.is_asleep = lambda: zone.asleep
        DesyncWatch.of(zone).note = recorder.note
        zone.add_plugin(_Recording(self, recorder))
        if self._storage:
            is_new_instance = is_instance(zone.name) and not opening.restored
            self._storage.moments.follow(zone, recorder, at_once=is_new_instance)

    async def start(self) -> None:
        self._tend_ms = 0
        self.node.between_ticks.append(self._tend_sleepers)

    def _tend_sleepers(self) -> None:
        server, turns = self.node.server, _SLEEPS_PER_TURN
        if (now_ms := server.clock()) < self._tend_ms:
            return
        for name, recorder in self.recorders.items():
            if not (zone := server.zones[name]).asleep:
                continue
            self.report(name, recorder)
            if recorder.needs_step:
                zone.wake()
                turns -= not recorder.error  # or those that fail would take every turn
            else:
                turns -= recorder.tend_sleep()
            if not turns:
                return
        # Where moments end the blocks, nothing is more urgent than a retry.
        self._tend_ms = now_ms + (RETRY_MS if self._storage else BLOCK_MS)

    def report(self, zone: str, recorder: Recorder) -> None:
        if cause := recorder.error or recorder.parts_error:
            self.node.losses.failing("recording", cause, zone)
        else:
            self.node.losses.mended("recording", zone)

    def _begin(self, zone: Zone, path: str) -> Recorder:
        return Recorder(
            self.node.config.record_path_of(zone.name, path),
            zone.world,
            zone.map,
            zone=zone.name,
            settings=self.node.config.record,
            parts=zone.saved_parts,
            by_points=self._storage is not None,
        )

    def close(self, zone: Zone) -> None:
        recorder = self.recorders.pop(zone.name)
        recorder.close()
        self._lost_ticks[template_of(zone.name)] += recorder.lost_ticks
        if self._storage:
            recorder = self._rescued(zone, recorder)
            self._storage.moments.zone_closed(zone, recorder)
        if cause := recorder.error or recorder.parts_error:
            self.node.losses.lost("recording", cause, zone.name)
        else:
            self.node.losses.mended("recording", zone.name)

    def _rescued(self, zone: Zone, failed: Recorder) -> Recorder:
        """If a recording could not take the zone's last state, try a new one in the data folder."""
        if not (failed.error and failed.make_point().done()):  # a disk that hangs is left alone
            return failed
        folder = os.path.join(self.node.config.data or "", RECORDINGS_FOLDER, "")
        with contextlib.suppress(InputError, OSError), self._begin(zone, folder) as recorder:
            return recorder
        return failed

    def metrics(self) -> Iterable[Metric]:
        recorders = self.recorders.items()
        failing = by_template(((zone, each.error is not None) for zone, each in recorders), max)
        yield Metric("recording_failed", "1 while ticks are being lost.", failing, "zone")
        ongoing = ((zone, recorder.lost_ticks) for zone, recorder in recorders)
        lost = by_template([*self._lost_ticks.items(), *ongoing])
        yield Metric("recording_lost_ticks_total", "In gaps that have ended.", lost, "zone")
