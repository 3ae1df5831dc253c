import asyncio

from nodes import ask
from sites import eventually, joining

from truestep.node import Config
from truestep.node.config import HttpConfig

TOKEN = "t" * 16


async def test_any_node_reads_a_character_that_has_left_another(site):
    town = await site.start("town")
    field = await site.start("field", config=Config(http=HttpConfig(port=0, admin_token=TOKEN)))
    async with joining(town, zone="town"):
        town.server.players["ada"].zone.commands.set_speed(town.server.players["ada"].actor, 120)
    await eventually(lambda: not town.server.players)
    await site.stop(town)

    def read(name):
        return ask(field.addresses["http"][1], f"/admin/character?name={name}", token=TOKEN)

    status, record = await asyncio.to_thread(read, "ada")
    assert (status, record["speed_percent"], record["playing"]) == (200, 120, False)
    assert (await asyncio.to_thread(read, "bo"))[0] == 404
