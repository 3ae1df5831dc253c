"""Bringing zones back from the data folder.

Each zone returns to its point of the last moment that was committed. Its players come from there,
with no clients, and leave in the first tick; everybody else comes from SQLite.

A zone that cannot reach its point, or never had one, returns to its last sound state. That may be
of another time than the rows, so each player comes from whichever of the two is later.
"""

import logging
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...errors import InputError
from ...replay import Recording, recover
from ...replay.format.blocks import GAME_PART, Block
from ...replay.format.logins import PLAYERS_PART
from ...replay.format.segments import list_segments
from ...replay.recovery import Recovered, recover_point
from ...server import Zone
from ...server.interzone.instances import INSTANCE_PART, Charter, is_instance, template_of
from ...server.logs import log
from ...server.residents import find_residents
from ...server.storage.characters import Character
from ...server.storage.sqlite import Saved, ZoneRow
from ..config import AFRESH, Config, InstanceConfig, ZoneConfig
from ..feature import Feature, Opening
from .storage import Storage

_FORMAT_1_DEPARTURE = "saved"
"""The note that holds a character as it left, in case SQLite never got it."""
_FORMAT_1_DEPARTURES_SNAPSHOTS = 6
"""How many snapshots back to look for those notes: a minute, by default."""
_FORMAT_1_GUEST = re.compile("guest-[0-9a-f]{12}")
"""Nothing but its name marks a guest there."""


class _Departure(msgspec.Struct):
    utc_ms: int
    character: Character


def _format_1_departures(recording: Recording) -> Iterator[Saved]:
    for record in recording.records(recording.marks[-_FORMAT_1_DEPARTURES_SNAPSHOTS:][0]):
        for note in record.notes if isinstance(record, Block) else ():
            if note.kind == _FORMAT_1_DEPARTURE:
                left = msgspec.convert(note.value, _Departure)
                yield Saved(left.utc_ms, left.character)


def _config_of(name: str, recording: Recording) -> ZoneConfig:
    """A zone that the settings do not list, on the map that it was recorded on."""
    origin = recording.header.map
    base, _, channel = template_of(name).partition(".")
    config = ZoneConfig(
        name=base,
        channel=int(channel or 1),
        map=origin.client or origin.server,
        server=origin.server if origin.client else None,
        assets=origin.assets,
        monsters=False,
    )
    return InstanceConfig.of(config, name) if is_instance(name) else config


class _Residents(NamedTuple):
    """How to take on a restored world's players."""

    outdated: set[str]
    tick_hz: int


class Recovery(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return Storage.wanted(config)

    async def setup(self) -> None:
        storage = self.node.find(Storage)
        assert storage is not None
        self._store, self._moments = storage.store, storage.moments
        self._residents: dict[str, _Residents] = {}
        self._unlisted: list[str] = []

    def restore_instances(self) -> None:
        """One that cannot come back keeps no other zone from starting: ``start`` closes it."""
        for name in list(
            filter(is_instance, self._store.zones) if self.node.config.recover else ()
        ):
            try:
                self.node.open_instance(name)
            except InputError as error:
                cause = str(error).removesuffix(f"; {AFRESH}")
                log(logging.WARNING, "instance_not_restored", zone=name, cause=cause)

    def prepare_zone(self, opening: Opening) -> None:
        name = opening.config.full_name
        if name in self.node.server.instances.charters:  # a game is opening it now
            return
        try:
            row = self._moments.row_of(name) if self.node.config.recover else ZoneRow(None)
            if row and row.checkpoint:
                self._restore_checkpoint(opening, row.checkpoint, exact=row.exact)
                return
            found, exact = self._find(opening, row)
        except InputError as error:
            raise type(error)(f"{error}; {AFRESH}") from None
        if is_instance(name) and not (found and INSTANCE_PART in found.parts):
            raise InputError(f"no recording of the instance {name} is left")
        if found is None:
            self._begin_afresh(name, row)
            return
        if GAME_PART in found.parts and self.node.config.game is None:
            raise InputError(
                f"{found.path}: the zone {name} was running a game; give --game, or else {AFRESH}"
            )
        opening.world, opening.restored, opening.saved = found.world, True, found.parts
        opening.slept_ticks = found.slept
        residents = find_residents(found.world, found.parts.get(PLAYERS_PART))
        names = {resident.name for resident in residents}
        with Recording(found.path) as recording:
            if row is None or not exact:
                row = self._settle(name, found, recording, len(names))
            outdated = self._outdated(names, row, recording)
            self._residents[name] = _Residents(outdated, recording.rules.tick_hz)
        log(
            logging.INFO if found.clean else logging.WARNING,
            "resumed" if found.clean else "recovered",
            zone=name,
            tick=found.world.tick,
            utc_ms=found.utc_ms,
            age_s=round(time.time() - found.utc_ms / 1000, 1),
            characters=len(names - outdated),
            file=found.path,
        )

    def _restore_checkpoint(self, opening: Opening, packed: bytes, *, exact: bool) -> None:
        """The zone was last run by a worker. Its row stands until the first moment."""
        from ..cluster.checkpoints import log_restored, unpack
        from ..embedded.folding import CHARTER_PART

        name, checkpoint = opening.config.full_name, unpack(packed)
        if GAME_PART in checkpoint.parts and self.node.config.game is None:
            raise InputError(f"the zone {name} was running a game, which --game must give")
        if checkpoint.world:
            try:
                checkpoint.restore(opening.world, opening.map)
            except InputError as error:
                raise InputError(f"the checkpoint of {name} cannot be used: {error}") from None
            opening.restored, opening.saved = True, checkpoint.parts
            residents = find_residents(opening.world, checkpoint.parts.get(PLAYERS_PART))
            names = {resident.name for resident in residents}
            outdated = set() if exact else self._store.saved_since(names, checkpoint.utc_ms)
            self._residents[name] = _Residents(outdated, checkpoint.tick_hz)
            log_restored(name, checkpoint, opening.world.tick, len(names - outdated))
        if charter := checkpoint.parts.pop(CHARTER_PART, None):
            self.node.server.instances.charters[name] = msgspec.msgpack.decode(
                charter, type=Charter
            )

    def _find(self, opening: Opening, row: ZoneRow | None) -> tuple[Recovered | None, bool]:
        """The state to go on from, and whether it is the one that the row names."""
        name, rules = opening.config.full_name, self.node.config.rules_in_force
        usual = Path(self.node.config.record_path_of(name))
        if row is None:
            return recover(usual, name, opening.map, rules), False
        if (point := row.point) is None:
            return None, True
        folders = list(dict.fromkeys([point.path.parent, usual.absolute()]))
        for folder in folders:  # the files may have been moved along with ``record.path``
            moved = point._replace(path=folder / point.path.name)
            if found := recover_point(moved, opening.map, rules):
                return found, True
        folder = next((f for f in folders if f.is_dir() and list_segments(f, name)), usual)
        found = recover(folder, name, opening.map, rules)
        if found and found.point and found.point.digest == point.digest:
            return recover_point(point._replace(path=found.path), opening.map, rules) or found, True
        return found, False

    def _begin_afresh(self, name: str, row: ZoneRow | None) -> None:
        """The row says so first, or a crash would bring back ticks that were never committed."""
        if row and row.point:
            cause = f"{row.point.path} is gone, with all other recordings; the zone starts afresh"
            self.node.losses.lost("zone", cause, name)
        elif (last := self._store.zones.get(name)) and last.players:
            log(logging.WARNING, "players_not_recovered", zone=name, players=last.players)
        self._store.write_now({name: ZoneRow(None)})

    def _settle(self, name: str, found: Recovered, recording: Recording, players: int) -> ZoneRow:
        """Make a state that is of no moment the zone's row, so that every later try agrees."""
        assert found.point is not None
        last, header = self._store.zones.get(name), recording.header
        # A run that never ticked holds the previous run's players, with too late a time.
        has_ticked = header.part or found.world.tick > recording.first_tick
        point = found.point if has_ticked else found.point._replace(utc_ms=0)
        if last and last.point:
            cause = f"{last.point.path} does not lead to tick {last.point.tick}"
            self.node.losses.lost("zone", f"{cause}; it goes on from tick {point.tick}", name)
        elif header.format > 1 and has_ticked:
            cause = f"{self._store.path} is not the database that {found.path} was saved with"
            self.node.losses.lost("characters", cause, name)
        row = ZoneRow(point, players=players, exact=False)
        departures = _format_1_departures(recording) if header.format == 1 else ()
        self._store.write_now({name: row}, departures)
        return row

    def _outdated(self, names: set[str], row: ZoneRow, recording: Recording) -> set[str]:
        """The players of a restored world who are not to be saved from it."""
        if row.exact or row.point is None:
            return set()
        guests = filter(_FORMAT_1_GUEST.fullmatch, names) if recording.header.format == 1 else ()
        return self._store.saved_since(names, row.point.utc_ms) | set(guests)

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        if residents := self._residents.pop(zone.name, None):
            saved = opening.saved.get(PLAYERS_PART)
            self.node.server.adopt_players(
                zone, saved, outdated=residents.outdated, tick_hz=residents.tick_hz
            )
        if zone.name in self._unlisted:  # it lacks the features that would keep these parts
            for name, data in opening.saved.items():
                zone.saved_parts.setdefault(name, data.__bytes__)

    async def start(self) -> None:
        rows, opened = self._store.zones, self.node.server.zones
        self._unlisted = [name for name, row in rows.items() if row.players and name not in opened]
        for name in self._unlisted:
            self._empty(name, rows[name])
        self._unlisted = []
        for name in filter(is_instance, rows.keys() - opened.keys()):
            self._moments.zone_ended(name)

    def _last_file(self, name: str, row: ZoneRow) -> Path:
        """Raises InputError or OSError."""
        if row.point:
            return row.point.path
        if not (files := list_segments(Path(self.node.config.record_path_of(name)), name)):
            raise InputError(f"no recording is left to name the map of {name}")
        return files[-1]

    def _empty(self, name: str, row: ZoneRow) -> None:
        """A zone that has left the settings still holds players: open it, so that they leave."""
        if self.node.config.recover:
            try:
                with Recording(self._last_file(name, row)) as recording:
                    config = _config_of(name, recording)
                self.node.open_zone(config)
            except (InputError, OSError) as error:
                cause = f"{row.players} players come from their last copies: {error}"
                self.node.losses.lost("zone", cause, name)
            else:
                self.node.server.zones[name].tick(self.node.server.clock())
                self.node.server.remove_zone(name)
                return
        self._store.write_now({name: row._replace(players=0, exact=False)})
