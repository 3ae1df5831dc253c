"""What a world lacks of its players, which is saved beside each snapshot of it."""

from collections.abc import Iterable

import msgspec
import numpy as np

from ..errors import InputError
from ..sim import Kind, World
from .players import Destination, Player

RESIDENTS_VERSION = 1


class Resident(msgspec.Struct, frozen=True, omit_defaults=True):
    actor: int
    name: str
    guest: bool = False
    game: bytes = b""
    """As it was on entering the zone. A game's own saved state has what it has become."""
    destination: Destination | None = None
    way_out: tuple[str, tuple[int, int] | None] | None = None


class _Residents(msgspec.Struct):
    version: int
    residents: msgspec.Raw


def _resident(player: Player) -> Resident:
    kept = player.character
    return Resident(
        player.actor, player.name, kept.guest, kept.game, player.destination, kept.way_out
    )


def save_residents(players: Iterable[Player], world: World) -> bytes:
    live = world.state.actors.rows.live.tobytes()
    residents = [_resident(each) for each in players if each.actor < len(live) and live[each.actor]]
    encode = msgspec.msgpack.encode
    return encode(_Residents(RESIDENTS_VERSION, msgspec.Raw(encode(residents))))


def _decode(saved: bytes) -> list[Resident]:
    try:
        whole = msgspec.msgpack.decode(saved, type=_Residents)
        if whole.version > RESIDENTS_VERSION:
            raise InputError(
                f"the zone's saved players are of version {whole.version},"
                f" and this release reads up to {RESIDENTS_VERSION}"
            )
        return msgspec.msgpack.decode(whole.residents, type=list[Resident])
    except msgspec.DecodeError as error:
        raise InputError(f"the zone's saved players are damaged: {error}") from None


def find_residents(world: World, saved: bytes | None) -> list[Resident]:
    """Each player of a restored world, with what was saved of it, if anything was."""
    known = {each.actor: each for each in _decode(saved)} if saved else {}
    actors, tracks = world.state.actors, world.state.tracks
    players = np.flatnonzero((actors.kind == Kind.PLAYER) & (tracks.rows.live != 0)).tolist()
    return [known.get(actor) or Resident(actor, world.name(actor)) for actor in players]
