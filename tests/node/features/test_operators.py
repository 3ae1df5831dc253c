import pytest
from nodes import Caller, ask, eventually, hosted
from prometheus_client.parser import text_string_to_metric_families

from truestep.protocol import messages as m
from truestep.replay import Recording, verify
from truestep.replay.format.blocks import Block
from truestep.server.loop.overload import LEVELS
from truestep.sim import Func
from truestep.sim.codes import CommandKind

TOKEN = "t" * 16
OPEN = f'http = {{ port = 0, admin_token = "{TOKEN}" }}\n'


def http_port(node):
    return node.addresses["http"][1]


def metrics(node):
    families = text_string_to_metric_families(ask(http_port(node), "/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_orders_are_obeyed_recorded_and_replayed(tmp_path):
    with hosted(tmp_path, OPEN + 'record.path = "run.tsr"') as node, Caller(node.port) as ada:
        at = ada.join("ada")

        def order(action, **fields):
            return ask(http_port(node), f"/admin/{action}", {"name": "ada", **fields}, TOKEN)

        def listed():
            return ask(http_port(node), "/admin/players", token=TOKEN)[1][0]

        order("teleport", x=at.x + 300, y=at.y)
        order("gate", gate="Stun")
        eventually(lambda: (listed()["x"], listed()["gates"]) == (at.x + 300, ["stunned"]))
        order("ungate", gate="stunned")
        eventually(lambda: not listed()["gates"])
        assert order("gate", gate="frozen")[0] == order("teleport", x=10**8, y=0)[0] == 400
        assert order("teleport", x=1, y=1, zone="moon")[0] == order("kick", why="")[0] == 400
        assert ask(http_port(node), "/admin/kick", b"\xff{", TOKEN)[0] == 400
        assert order("gate", gate="sleep", seconds=0)[1]["error"] == "seconds: expected float > 0.0"
        assert order("kick", name="bo")[0] == 404
        order("kick", reason="go home")
        assert ada.next(m.Bye) == m.Bye("kicked", "go home")
    with Recording(tmp_path / "run.tsr") as recording:
        blocks = [record for record in recording.records() if isinstance(record, Block)]
    kinds = {kind for block in blocks for tick in block.ticks for kind in tick.commands[:, 0]}
    assert {CommandKind.TELEPORT, CommandKind.APPLY_GATE, CommandKind.CLEAR_GATE} <= kinds
    notes = [note.value for block in blocks for note in block.notes if note.kind == "admin"]
    assert [note["action"] for note in notes] == ["teleport", "gate", "ungate", "kick"]
    assert "kicked" in [n.value["reason"] for b in blocks for n in b.notes if n.kind == "dropped"]
    assert verify(tmp_path / "run.tsr").ok


def test_admin_needs_its_token_and_guessing_is_cut_short(tmp_path):
    with hosted(tmp_path, OPEN + "limits.failed_logins_per_minute = 2") as node:
        tried = [
            ask(http_port(node), "/admin/zones", token=t)[0] for t in (TOKEN, None, "x", TOKEN)
        ]
        assert tried == [200, 401, 401, 429]
    with hosted(tmp_path, "http.port = 0") as node:
        assert ask(http_port(node), "/admin/zones", token="None")[0] == 403


def test_health_follows_ticks_and_readiness_follows_overload(tmp_path):
    with hosted(tmp_path, OPEN) as node:
        port, server = http_port(node), node.server
        assert ask(port, "/health")[0] == ask(port, "/ready")[0] == 200
        server.governor.observe = lambda *_: setattr(server.governor, "step", len(LEVELS) - 1)
        eventually(lambda: ask(port, "/ready") == (503, {"ok": False, "problems": ["overloaded"]}))
        assert ask(port, "/health")[0] == 200
        assert metrics(node)["truestep_overload_level",] == len(LEVELS) - 1
        server.times.observers.clear()  # as if no tick ended from now on
        real = server.clock
        eventually(
            lambda tick=server.zones["main"].world.tick: server.zones["main"].world.tick > tick
        )
        server.clock = lambda: real() + 6_000
        status, body = ask(port, "/health")
        assert status == 503 and body["problems"][0].startswith("no tick for")


@pytest.mark.parametrize(
    ("policy", "answer"), [("observe", m.Pong), ("correct", m.Change), ("kick", m.Bye)]
)
def test_the_policy_decides_what_a_cheater_meets_and_metrics_count_it(tmp_path, policy, answer):
    score = "server.kick_score = 1" if policy == "kick" else ""
    with hosted(tmp_path, f'{OPEN}policy = "{policy}"\n{score}') as node, Caller(node.port) as ada:
        at = ada.join("ada")
        ada.send(m.Move(Func.WAIT, 0, 0, at.x + 6_000, at.y, ada.joined.time_ms, at.number))

        def refusals():
            return sum(n for key, n in metrics(node).items() if key[0] == "truestep_refusals_total")

        assert eventually(refusals) == 1
        assert metrics(node)["truestep_packets_total", "main"] == 1
        assert metrics(node)["truestep_tick_work_seconds_count",] > 0
        if policy != "kick":
            ada.send(m.Ping(1))
        assert isinstance(
            ada.next(m.Bye) if policy == "kick" else ada.next(m.Change, m.Pong), answer
        )
