"""The authenticated endpoint behind ``truestep admin``.

An order changes the world only through the zone's commands, so it is recorded and replays. A note
beside it says who asked.
"""

import asyncio
import hmac
import json
import logging
import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec

from ...errors import InputError
from ...maps.formats.text import read_bytes, shown
from ...server import Player
from ...server.interzone.instances import template_of
from ...server.logs import log, log_sparingly
from ...server.storage.characters import Character, Unavailable
from ...server.storage.folder import ACCESS_FILE
from ...server.transport.limits import Failures, source_of
from ...sim import Gate
from ..config import Centimetres, Config
from ..feature import Feature
from ..layering import key_and_cause
from .storage import DataFolder

if TYPE_CHECKING:
    from aiohttp import web

GATE_SECONDS_MAX = 90 * 86_400
_ACCESS_BYTES_MAX = 1 << 16
_LOAD_S = 10
_PLAYERS_PER_TURN = 100
"""A listing yields to the event loop after this many, so that it delays no tick."""


class Access(msgspec.Struct, frozen=True):
    """The file in a data folder that gives ``truestep admin`` the server's address and token."""

    url: str
    token: str
    certificate: str | None = None
    """With TLS, the certificate to expect, since it names the public host and not ``url``'s."""


def url_of(host: str, port: int, tls: bool) -> str:
    """How a listener is reached from its own machine."""
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def write_access(folder: Path, access: Access) -> Path:
    path = folder / ACCESS_FILE
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.encode(access))
    return path


def read_access(folder: Path) -> Access:
    path = folder / ACCESS_FILE
    if not path.exists():
        raise InputError(f"{folder}: no server with an HTTP port (--http-port) is running there")
    try:
        return msgspec.json.decode(read_bytes(path, _ACCESS_BYTES_MAX), type=Access)
    except msgspec.DecodeError:
        raise InputError(f"{path}: damaged; the server writes it again when it starts") from None


class Answer(NamedTuple):
    status: int
    body: bytes
    """JSON."""


def refusal(status: int, cause: str) -> Answer:
    return Answer(status, json.dumps({"error": cause}).encode())


class _Order(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str


class _Kick(_Order, frozen=True):
    reason: Annotated[str, msgspec.Meta(max_length=200)] = "an operator kicked this player"


class _Teleport(_Order, frozen=True):
    x: Centimetres
    y: Centimetres
    zone: str | None = None


class _Ungate(_Order, frozen=True):
    gate: str


class _Gate(_Ungate, frozen=True):
    seconds: Annotated[float, msgspec.Meta(gt=0, le=GATE_SECONDS_MAX)] | None = None


_ORDERS = {"kick": _Kick, "teleport": _Teleport, "gate": _Gate, "ungate": _Ungate, "close": _Order}


class _NotFoundError(InputError):
    pass


class _UnavailableError(InputError):
    pass


_STATUSES: dict[type, int] = {_NotFoundError: 404, _UnavailableError: 503}


def _describe(player: Player) -> dict[str, Any]:
    actor = player.zone.world.actor(player.actor)
    return {
        "name": player.name,
        "zone": player.zone.name,
        "x": actor.x,
        "y": actor.y,
        "speed_percent": actor.speed_percent,
        "gates": [gate.name.lower() for gate in actor.gates],
        "corrections": actor.track.corrections if actor.track else 0,
        "violations": actor.track.violations if actor.track else 0,
        "address": getattr(player.link, "address", ""),
    }


def _is_playing(player: Player) -> bool:
    return player.link is not None and player.actor in player.zone.world


class Admin(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.http.port is not None

    async def setup(self) -> None:
        config = self.node.config
        self._token = config.http.admin_token or (config.data and secrets.token_urlsafe())
        self._failures = Failures(config.limits.failed_logins_per_minute, self.node.server.clock)

    async def start(self) -> None:
        config = self.node.config
        if (data := self.node.find(DataFolder)) and self._token:
            url = url_of(*self.node.addresses["http"], config.http.tls)
            served = config.tls.certificate if config.http.tls else None
            access = Access(url, self._token, served and os.path.abspath(served))
            path = write_access(data.folder.path, access)
            data.folder.put_back.append(lambda: write_access(data.folder.path, access))
            self.node.exits.callback(path.unlink, missing_ok=True)

    def add_routes(self, app: "web.Application") -> None:
        app.router.add_get("/admin/{what:players|zones|instances|character}", self._handle)
        app.router.add_post(f"/admin/{{what:{'|'.join(_ORDERS)}}}", self._handle)

    async def _handle(self, request: "web.Request") -> "web.Response":
        from aiohttp import web

        address, what = request.remote or "", request.match_info["what"]
        if refused := self._refusal(request.headers.get("Authorization", ""), address):
            log_sparingly(logging.WARNING, "admin_refused", address=address, cause=refused[1])
            answer = refusal(*refused)
        else:
            name = request.query.get("name", "").encode(errors="replace")
            answer = await self.answer(
                what, await request.read() if what in _ORDERS else name, address
            )
        return web.json_response(body=answer.body, status=answer.status)

    async def answer(self, what: str, given: bytes, address: str) -> Answer:
        """``given`` is an order as JSON, or the name of the character that is asked for."""
        try:
            outcome = await self._outcome(what, given, address)
            is_list = isinstance(outcome, list)  # which may be long, and holds nothing of a game's
            return Answer(
                200, msgspec.json.encode(outcome) if is_list else json.dumps(outcome).encode()
            )
        except msgspec.ValidationError as error:
            key, cause = key_and_cause(error)
            return refusal(400, f"{key or what}: {cause}")
        except (InputError, msgspec.DecodeError, UnicodeError) as error:
            return refusal(_STATUSES.get(type(error), 400), str(error))

    async def _outcome(self, what: str, given: bytes, address: str) -> object:
        if what in _ORDERS:
            carry_out = self._close if what == "close" else self._carry_out
            return carry_out(what, msgspec.json.decode(given, type=_ORDERS[what]), address)
        if what == "character":
            return await self._character(given.decode())
        if what == "players":
            return await self._players()
        return self._zones() if what == "zones" else self._instances()

    def _refusal(self, authorization: str, address: str) -> tuple[int, str] | None:
        if not self._token:
            return 403, "admin is off: the server has no data folder and no http.admin_token"
        if self._failures.locked(source_of(address)):
            return 429, "too many wrong tokens; try again in a minute"
        shown_token = authorization.encode(errors="replace")
        if not hmac.compare_digest(shown_token, f"Bearer {self._token}".encode()):
            self._failures.add(source_of(address))
            return 401, "the admin token is wrong"
        return None

    async def _players(self) -> list[dict[str, Any]]:
        listed = []
        for number, (_, player) in enumerate(sorted(self.node.server.players.items())):
            if number % _PLAYERS_PER_TURN == 0:
                await asyncio.sleep(0)
            if _is_playing(player):
                listed.append(_describe(player))
        return listed

    async def _character(self, name: str) -> dict[str, Any]:
        """The whole record: of a player here as it is now, and of any other as it was saved."""
        from ...game import character_json

        if not name:
            raise InputError("name: is missing")
        player = self.node.server.players.get(name)
        if player and player.actor in player.zone.world:
            character = player.zone.character_of(player)
        else:
            character = player.character if player else await self._load(name)
        record: dict[str, Any] = msgspec.to_builtins(character)
        return record | {"game": character_json(character.game), "playing": player is not None}

    async def _load(self, name: str) -> Character:
        answers = asyncio.Queue[Character | Unavailable | None]()
        self.node.server.characters.load(name, answers.put_nowait)
        try:
            async with asyncio.timeout(_LOAD_S):
                found = await answers.get()
        except TimeoutError:
            found = Unavailable(f"the store did not answer within {_LOAD_S} s")
        if found is None:
            raise _NotFoundError(f"there is no character called {shown(name)}")
        if isinstance(found, Unavailable):
            raise _UnavailableError(found.detail)
        return found

    def _zones(self) -> list[dict[str, Any]]:
        return [
            {
                "name": zone.name,
                "map": zone.map.name,
                "tick": zone.world.tick,
                "players": len(zone.players),
                "actors": len(zone.world.ids()),
            }
            for zone in self.node.server.zones.values()
        ]

    def _instances(self) -> list[dict[str, Any]]:
        """All that a cluster has. Only those that run here have a number of players."""
        zones = self.node.server.zones
        return [
            {
                "name": name,
                "template": template_of(name),
                "opened_by": charter.opened_by,
                "members": sorted(charter.members),
                "players": len(zones[name].players) if name in zones else None,
                "closing": charter.closing,
            }
            for name, charter in self.node.server.instances.charters.items()
        ]

    def _close(self, action: str, order: _Order, address: str) -> dict[str, Any]:
        server, done = self.node.server, {"action": action, "name": order.name}
        if order.name not in server.instances.charters:
            raise _NotFoundError(f"there is no instance called {shown(order.name)}")
        server.instances.amend(order.name, closing=True)
        if zone := server.zones.get(order.name):
            self.node.note(zone, "admin", done | {"by": address})
        log(logging.INFO, "admin", **done, by=address)
        return done

    def _carry_out(self, action: str, order: _Order, address: str) -> dict[str, Any]:
        player = self.node.server.players.get(order.name)
        if player is None or player.link is None:
            raise _NotFoundError(f"nobody called {shown(order.name)} is playing")
        zone = player.zone
        match order:
            case _Kick():
                player.link.drop("kicked", order.reason)
            case _Teleport():
                self._teleport(player, order)
            case _Gate():
                ticks = zone.rules.ticks(round(order.seconds * 1000, 6)) if order.seconds else None
                zone.commands.apply_gate(player.actor, Gate.parse(order.gate), ticks)
            case _Ungate():
                zone.commands.clear_gate(player.actor, Gate.parse(order.gate))
        done = {"action": action, **msgspec.structs.asdict(order)}
        self.node.note(zone, "admin", done | {"by": address})
        log(logging.INFO, "admin", **done, by=address)
        return done | {"recorded_in": zone.name, "tick": zone.world.tick + 1}

    def _teleport(self, player: Player, order: _Teleport) -> None:
        name = order.zone or player.zone.name
        zone = self.node.server.zones.get(name)
        if zone and zone.map.nearest_free(order.x, order.y) is None:
            raise InputError(f"the zone {name} has no open ground near {order.x}, {order.y}")
        if zone is player.zone:
            zone.commands.teleport(player.actor, order.x, order.y)
        else:
            self.node.server.warp(player, name, (order.x, order.y))
