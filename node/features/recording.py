"""Recording every zone, as a feature."""

import os
from collections.abc import Iterable

from ...errors import InputError
from ...replay import Recorder
from ...server import Player, Plugin, Zone
from ...server.native.desyncs import DesyncWatch
from ...sim import Tick
from ..config import Config
from ..feature import Feature, Metric, Opening


class _Recording(Plugin):
    def __init__(self, recorders: dict[str, Recorder]) -> None:
        self._recorders = recorders

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._recorders[zone.name].record(tick)

    def left(self, player: Player) -> None:
        if player.left_because:
            note = {"name": player.name, "actor": player.actor, "reason": player.left_because}
            self._recorders[player.zone.name].note("dropped", note)

    def closed(self, zone: Zone) -> None:
        self._recorders.pop(zone.name).close()


class Recordings(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.record_path is not None

    async def setup(self) -> None:
        config = self.node.config
        self.recorders: dict[str, Recorder] = {}
        """By zone."""
        self._path = path = config.record_path or ""
        is_folder = os.path.isdir(path) or path.endswith(("/", os.sep))
        needs = {
            "in a cluster": config.cluster.urls,
            "with a data folder": config.data,
            "for several zones": len(config.zones) > 1,
        }
        for need, applies in needs.items():
            if applies and not is_folder:
                raise InputError(f"record.path must be a folder {need}, such as {path}/")

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        self.recorders[zone.name] = Recorder(
            self._path,
            zone.world,
            zone.map,
            zone=zone.name,
            settings=self.node.config.record,
            game_state=opening.save_game,
        )
        DesyncWatch.of(zone).note = self.recorders[zone.name].note
        zone.add_plugin(_Recording(self.recorders))

    def metrics(self) -> Iterable[Metric]:
        recorders = self.recorders.items()
        failing = {zone: recorder.error is not None for zone, recorder in recorders}
        yield Metric("recording_failed", "1 while ticks are being lost.", failing, "zone")
        lost = {zone: recorder.lost_ticks for zone, recorder in recorders}
        yield Metric("recording_lost_ticks_total", "In gaps that have ended.", lost, "zone")
