"""Bringing zones back from the data folder's recordings.

The recording decides the world and the game's state. For a character, whichever is later of its
row in SQLite and its last state in a recording wins, and is written to SQLite before play begins.
The players of a recovered world have no clients, so they leave it in its first tick.
"""

import logging
import time
from collections.abc import Iterator

import msgspec

from ...errors import InputError
from ...replay import Recording, recover
from ...replay.format.blocks import Block
from ...replay.recovery import Recovered
from ...server import Zone
from ...server.logs import log
from ...server.storage.characters import Character, character_of
from ...server.storage.sqlite import Saved
from ...sim import Kind, World
from ..config import Config
from ..feature import Feature, Opening
from .sign_in import is_guest
from .storage import SAVED_NOTE, Storage

AFRESH = "--no-recover starts the zones afresh"
_DEPARTURES_SNAPSHOTS = 6
"""How many snapshots back to look for players who left: a minute, by default."""


class _Departure(msgspec.Struct):
    utc_ms: int
    character: Character


def _recorded_characters(found: Recovered, zone: str) -> Iterator[Saved]:
    """The characters who were in the zone, and those who had lately left it."""
    world = found.world
    with Recording(found.path) as recording:
        # A run that never ticked holds the previous run's players, with too late a time.
        if recording.header.part or world.tick > recording.first_tick:
            for actor in _players(world):
                yield Saved(found.utc_ms, character_of(world.actor(actor), zone, recording.rules))
        for record in recording.records(recording.marks[-_DEPARTURES_SNAPSHOTS:][0]):
            for note in record.notes if isinstance(record, Block) else ():
                if note.kind == SAVED_NOTE:
                    left = msgspec.convert(note.value, _Departure)
                    yield Saved(left.utc_ms, left.character)


def _players(world: World) -> list[int]:
    actors, tracks = world.state.actors, world.state.tracks
    return [a for a in world.ids() if actors.kind[a] == Kind.PLAYER and tracks.rows.live[a]]


class Recovery(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return Storage.wanted(config) and config.recover

    def prepare_zone(self, opening: Opening) -> None:
        config, name = self.node.config, opening.config.full_name
        try:
            found = recover(config.record_path or "", name, opening.map, config.rules_in_force)
        except InputError as error:
            raise InputError(f"{error}; {AFRESH}") from None
        if found is None:
            return
        if found.game_state is not None and config.game is None:
            raise InputError(
                f"{found.path}: the zone {name} was running a game; give --game, or else {AFRESH}"
            )
        world = opening.world = found.world
        opening.restored, opening.game_state = True, found.game_state
        storage = self.node.find(Storage)
        assert storage is not None
        log(
            logging.INFO if found.clean else logging.WARNING,
            "resumed" if found.clean else "recovered",
            zone=name,
            tick=world.tick,
            utc_ms=found.utc_ms,
            age_s=round(time.time() - found.utc_ms / 1000, 1),
            characters=storage.store.merge(
                each
                for each in _recorded_characters(found, name)
                if not is_guest(each.character.name)
            ),
            file=found.path,
        )

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        for actor in _players(zone.world):
            zone.commands.remove(actor)
