"""In a cluster, a run is aimed at whichever node has its zone when it begins."""

import dataclasses
import secrets

from ...client.connection import connect
from ...client.session import Login
from ...client.walker import Walker
from ...errors import InputError
from .monitor import open_monitor
from .plan import Plan


async def at_node_of_zone(plan: Plan) -> Plan:
    """Raises InputError if no node takes a player."""
    async with open_monitor(plan) as monitor:
        if "cluster" not in await monitor.figures():
            return plan
    name, login = f"scout-{secrets.token_hex(4)}", Login(token=plan.token, zone=plan.zone)
    try:
        async with connect(plan.host, plan.port, name, Walker(), login) as scout:
            host, port = scout.node
    except OSError as error:
        cause = str(error) or "no answer"
        raise InputError(f"no node of {plan.address}'s cluster took a player: {cause}") from None
    return dataclasses.replace(plan, host=host, port=port)
