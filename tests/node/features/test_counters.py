"""No counter falls, whatever becomes of the zones."""

import asyncio

from nodes import Caller, ask, eventually
from prometheus_client.parser import text_string_to_metric_families
from recordings import demo_map

from truestep.node import Node, load_config
from truestep.protocol import messages as m
from truestep.server import Server, totals
from truestep.sim import Func


def cheat(node):
    with Caller(node.port) as ada, Caller(node.port) as bob:
        at = ada.join("ada")
        bob.join("bob")
        ada.send(m.Move(Func.WAIT, 0, 0, at.x + 6_000, at.y, ada.joined.time_ms, at.number))
        ada.next(m.Change)
        eventually(lambda: node.server.zones["main"].interest.sent_bytes)


async def counters(node):
    """Each series of each counter, and each running total of the figures."""
    _, text = await asyncio.to_thread(ask, node.addresses["http"][1], "/metrics")
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    found = {(s.name, *s.labels.values()): s.value for s in samples if s.name.endswith("_total")}
    figures = node.server.figures(reset=True)
    found |= {name: figures[name] for name in ("view_bytes", "view_frames", "chunk_bytes")}
    return found | {(of, key): n for of in ("counts", "drops") for key, n in figures[of].items()}


async def test_no_counter_falls_when_a_zone_leaves_or_returns(tmp_path):
    (tmp_path / "node.toml").write_text('http.port = 0\nrecord.path = "runs/"')
    node = Node(load_config(tmp_path / "node.toml", {"port": 0}, {}))
    async with node.running():
        await asyncio.to_thread(cheat, node)
        played = await counters(node)
        node.server.remove_zone("main")
        left = await counters(node)
        node.open_zone(node.config.zones[0])
        returned = await counters(node)
    assert played["truestep_packets_total", "main"] == 1 and played["view_bytes"]
    assert [n for key, n in played.items() if key[0] == "truestep_refusals_total"] == [1]
    for before, after in ((played, left), (left, returned)):
        assert [key for key, n in before.items() if after.get(key, 0) < n] == []


def test_zones_removed_long_ago_are_counted_together(monkeypatch):
    monkeypatch.setattr(totals, "REMOVED_ZONES_MAX", 2)
    server = Server()
    for name in "abcda":
        server.add_zone(name, demo_map()).counts["packets"] += 1
        server.remove_zone(name)
    packets = {name: each.counts["packets"] for name, each in server.totals.by_zone().items()}
    assert packets == {"": 3, "d": 1, "a": 1}
