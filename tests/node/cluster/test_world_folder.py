"""A whole server's folder, shared out between nodes."""

from server_folders import write_world
from sites import eventually, joining

from truestep.client import Ready
from truestep.node import load_config
from truestep.sim.looks import look_of


async def test_a_warp_npc_leads_to_its_channel_on_another_node(site, tmp_path):
    flags = {"world.folder": str(write_world(tmp_path)), "world.encoding": "cp1254"}
    config = load_config(flags=flags | {"world.channels": 2}, environment={})
    town = await site.start("town.2", "field", config=config, world=config.zones)
    field = await site.start("field.2", config=config, world=config.zones)
    async with joining(town, zone="town.2") as client:
        player = town.server.players["ada"]
        player.zone.commands.set_look(player.actor, hair=7)
        client._events.clear()
        client.player.click(10_500, 10_000)
        await client.next_event(Ready)
        player = await eventually(lambda: field.server.players.get("ada"))
        assert (player.zone.name, client.player.position) == ("field.2", (5_000, 6_000))
        assert look_of(player.zone.world.state, player.actor).hair == 7
