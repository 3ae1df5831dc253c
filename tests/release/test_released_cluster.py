"""A cluster of the first release, upgraded one node at a time."""

import asyncio

import pytest
import release
from sites import Site, eventually, joining

from truestep.client import Ready
from truestep.lab.drills.harness import (
    NatsServer,
    ServerProcess,
    find_nats_server,
    isolated_environment,
)
from truestep.node.features.cluster import Cluster

SETTINGS = """
cluster.urls = ["{url}"]
cluster.lease_s = 30
zones = [{{ name = "town", monsters = false }}, {{ name = "field", monsters = false }}]
"""


async def test_a_new_node_waits_for_the_releases_nodes_and_then_takes_their_players(
    tmp_path, monkeypatch
):
    pytest.importorskip("nats", reason="nats-py is not installed")
    if find_nats_server() is None:
        pytest.skip("nats-server is not installed")
    monkeypatch.chdir(tmp_path)
    nats, settings = NatsServer(tmp_path), tmp_path / "world.toml"
    environment = isolated_environment(**release.ENVIRONMENT)
    old = ServerProcess("release", tmp_path / "old.log", ("--config", settings), environment)
    site = Site(nats)
    try:
        await nats.start()
        settings.write_text(SETTINGS.format(url=nats.url))
        await old.start()
        new = await site.start()
        assert "earlier release" in new.find(Cluster).unready()
        async with joining(new, zone="field", reconnect_s=60) as ada:
            assert not new.server.zones  # it has sent the client to the release's node
            x, y = ada.player.position
            ada.player.walk_to(x + 200, y)
            await ada.until(lambda: ada.player.idle)
            await asyncio.sleep(0.5)  # for its last packet
            ada._events.clear()
            assert await old.stop() == 0, old.log.read_text()
            await ada.next_event(Ready)
            assert (ada.session.joined.zone, ada.player.position) == ("field", (x + 200, y))
            await eventually(lambda: new.find(Cluster).unready() is None)
        old.launch()
        await eventually(lambda: not old.running)
        assert "roster is version 2" in old.log.read_text()
    finally:
        old.kill()
        await site.stop_all()
        nats.kill()
