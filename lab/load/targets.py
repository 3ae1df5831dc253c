"""Finding the ports that a run is aimed at.

On the classic wire, bots use the classic port while the terrain and the server's figures come from
the native one; either may be given. WebSocket bots learn their port from the native one. In a
cluster, a run goes to the node that has its zone.
"""

import asyncio
import contextlib
import dataclasses
import secrets

import msgspec

from ...client.connection import connect
from ...client.session import Login
from ...client.walker import Walker
from ...errors import InputError
from ...protocol import ProtocolError
from ...protocol.classic import Dialect, Reader, packets
from ...protocol.classic.load_testing import ASK_NATIVE_PORT
from .monitor import open_monitor
from .plan import Plan

GREETING_S_MAX = 2
"""A classic port speaks first. One that stays silent this long is taken for the native port."""


async def with_classic_ports(plan: Plan) -> Plan:
    """The plan with both ports and the server's dialect. Raises InputError if it has none."""
    if plan.zone:
        raise InputError("--zone cannot go with --wire classic, whose bots join the first zone")
    if not plan.bots_port and (native_port := await _ask_native_port(plan)):
        plan = dataclasses.replace(plan, port=native_port, bots_port=plan.port)
    async with open_monitor(plan) as monitor:
        classic = (await monitor.figures()).get("classic")
    if classic is None:
        raise InputError(f"{plan.address} has no classic port; serve it with --classic-port")
    if not classic["open"]:
        raise InputError(f"{plan.address} asks classic clients for accounts, which bots lack")
    if plan.bots_port == classic["auth_port"]:
        raise InputError(f"{plan.bots_port} is the auth port; the game port is {classic['port']}")
    dialect = msgspec.convert(classic["dialect"] | classic.get("more_dialect", {}), Dialect)
    return dataclasses.replace(plan, bots_port=plan.bots_port or classic["port"], dialect=dialect)


async def _ask_native_port(plan: Plan) -> int | None:
    """None if the port is not a classic one; what else is wrong with it is found out later."""
    with contextlib.suppress(OSError, UnicodeError, ProtocolError):
        async with asyncio.timeout(GREETING_S_MAX):
            reader, writer = await asyncio.open_connection(plan.host, plan.port)
            with contextlib.closing(writer):
                stream = Reader(Dialect(), from_client=False)
                while data := await reader.read(1 << 12):
                    for packet in stream.packets(data):
                        if isinstance(packet, packets.Warp):
                            return packet.port
                        if isinstance(packet, packets.Handshake):
                            writer.write(packets.Handshake(packet.token, 1, ASK_NATIVE_PORT).pack())
    return None


async def with_websocket_port(plan: Plan) -> Plan:
    """Raises InputError if the server has none."""
    async with open_monitor(plan) as monitor:
        port = plan.bots_port or (await monitor.figures()).get("websocket_port")
    if not port:
        raise InputError(f"{plan.address} has no WebSocket port; serve it with --websocket-port")
    return dataclasses.replace(plan, bots_port=port)


async def at_node_of_zone(plan: Plan) -> Plan:
    """Raises InputError if no node takes a player."""
    async with open_monitor(plan) as monitor:
        if "cluster" not in await monitor.figures():
            return plan
    name = f"scout-{secrets.token_hex(4)}"
    login = Login(token=plan.token, zone=plan.zone, tls=plan.tls_context())
    try:
        async with connect(plan.host, plan.port, name, Walker(), login) as scout:
            host, port = scout.node
    except OSError as error:
        cause = str(error) or "no answer"
        raise InputError(f"no node of {plan.address}'s cluster took a player: {cause}") from None
    return dataclasses.replace(plan, host=host, port=port)
