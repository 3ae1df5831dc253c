import gc
import weakref

from grids import open_map
from wires import Peer, Stage

from truestep.protocol import messages as m
from truestep.server.loop import memory
from truestep.server.loop.memory import WAIT_S_MIN, Collector, resident_bytes
from truestep.server.zone import LEAVERS_PER_TICK


class Cycle:
    def __init__(self):
        self.itself = self


def old_garbage():
    """A cycle that only a full collection frees."""
    cycle = Cycle()
    for _ in range(20):
        gc.collect(1)
    return weakref.ref(cycle)


def test_a_full_collection_waits_for_time_to_spare_unless_garbage_piles_up(monkeypatch):
    monkeypatch.setattr(memory, "GARBAGE_BLOCKS_MAX", 100_000)
    now_s, before = 0, gc.get_threshold()
    with Collector(lambda: now_s) as collector:
        garbage = old_garbage()
        now_s += 86_400
        assert not collector.collect_if_due(10, spare_ms=0)
        held = [[] for _ in range(300_000)]  # enough to set off an automatic one
        now_s += WAIT_S_MIN
        assert not collector.collect_if_due(10_000, spare_ms=10)  # so many clients explain it
        assert garbage() and held
        now_s += WAIT_S_MIN
        assert collector.collect_if_due(10, spare_ms=0)
        assert not garbage()
        garbage = old_garbage()
        assert not collector.collect_if_due(10, spare_ms=40)
        now_s += WAIT_S_MIN
        assert collector.collect_if_due(10, spare_ms=40)
        assert not garbage()
    assert gc.get_threshold() == before


def test_resident_memory_follows_what_is_held():
    if (before := resident_bytes()) is not None:
        held = b"x" * (64 << 20)
        assert resident_bytes() - before > len(held) // 2


def test_a_rush_of_leavers_is_spread_over_ticks(tmp_path):
    stage = Stage(open_map(tmp_path), view_cm=100)
    places = [(500 + n % 20 * 500, 500 + n // 20 * 500) for n in range(LEAVERS_PER_TICK + 5)]
    peers = [stage.join(f"p{n}", place, tick=False) for n, place in enumerate(places)]
    stage.tick()
    for peer in peers:
        peer.send(m.Leave())
    stage.tick(2)
    assert len(stage.server.players) == 5
    stage.tick()
    assert not stage.server.players


def test_a_rush_of_time_outs_is_spread_over_ticks(tmp_path):
    stage = Stage(open_map(tmp_path, 1, 1), timeout_ms=100)
    for _ in range(300):
        Peer(stage)
    while not stage.server.drops:
        stage.tick()
    assert stage.server.drops == {"timeout": 256}
    stage.tick()
    assert stage.server.drops == {"timeout": 300}
