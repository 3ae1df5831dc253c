import asyncio
import contextlib
import time

from classic_client import Client, SocketLine

from truestep.node import Config, Node, ZoneConfig
from truestep.node.config import ClusterConfig
from truestep.server.classic import ClassicSettings

ZONES = ZoneConfig(name="town", monsters=False), ZoneConfig(name="field", monsters=False)


async def test_a_classic_client_follows_warps_between_nodes_on_one_key(nats):
    def dial(port):
        line = SocketLine(port)
        exits.callback(line.hang_up)
        return Client(line, tail=b"\xaf")

    async def start(zone):
        cluster = ClusterConfig(urls=(nats.url,), zones=(zone,), lease_s=30)
        config = Config(port=0, zones=ZONES, cluster=cluster, classic=ClassicSettings(port=0))
        node = await exits.enter_async_context(Node(config).running())
        async with asyncio.timeout(30):
            while zone not in node.server.zones:
                await asyncio.sleep(0.01)
        return node

    def ask_the_wrong_node():
        key = dial(field.addresses["classic_auth"][1]).ask_for_key(b"ada")
        client = dial(field.addresses["classic"][1])
        client.present_key(b"ada", key)
        client.read_list()
        client.send(bytes([6, 0]))
        warp = client.until("warp")
        guesser = dial(warp.port)
        guesser.present_key(b"ada", key ^ 1)
        assert guesser.until("failure").status.startswith(b"NOID")
        return key, dial(warp.port).play(b"ada", key)

    async with contextlib.AsyncExitStack() as exits:
        town, field = await start("town"), await start("field")
        key, ada = await asyncio.to_thread(ask_the_wrong_node)
        place = town.server.zones["town"].map.nearest_free(ada.x + 700, ada.y)
        town.server.zones["town"].commands.set_look(ada.id, hair=7, mount=20_101)
        town.server.warp(town.server.players["ada"], "field", place)
        ada = await asyncio.to_thread(lambda: dial(ada.until("warp").port).play(b"ada", key))
        assert (ada.x, ada.y) == place and list(field.server.players) == ["ada"]
        assert (ada.got[3].hair, ada.got[3].mount) == (7, 20_101)

        def change_character(waits):
            ada.say(b"/phase_select")
            ada.until("phase", phase=3)
            while waits and field.server.players:
                time.sleep(0.01)
            ada.select()
            ada.enter()

        field.server.zones["field"].commands.set_speed(ada.id, 50)
        await asyncio.to_thread(ada.until, "update", speed=18)
        for waits in (False, True):
            await asyncio.to_thread(change_character, waits)
            assert (ada.x, ada.y, ada.got[-4].speed, ada.got[-3].hair) == (*place, 18, 7)
