import re

import pytest
from nodes import Caller, Served, ask, eventually, hosted

from truestep.client import Login, Walker, connect
from truestep.errors import InputError
from truestep.maps import load_map
from truestep.node import load_config
from truestep.protocol import messages as m
from truestep.sim import Gate

TOKEN = "t" * 16
X, Y = load_map().spawn_cm
WORLD = f"""
http = {{ port = 0, admin_token = "{TOKEN}" }}
[[zones]]
name = "town"
[[zones]]
name = "town"
channel = 2
warps = [{{ at = [{X + 300}, {Y}], radius_cm = 100, to = "field", place = [{X}, {Y + 500}] }}]
[[zones]]
name = "field"
[[zones]]
name = "field"
channel = 2
warps = [{{ at = [{X}, {Y + 500}], to = "town" }}]
"""


async def test_a_walk_into_a_warp_keeps_the_channel_and_speed_and_does_not_bounce(tmp_path):
    (tmp_path / "game.py").write_text(
        "from truestep.game import Joined\n"
        "def setup(game):\n"
        "    game.on(Joined)(lambda e: game.zone == 'town.2' and e.actor.set_speed(150))\n"
    )
    with hosted(tmp_path, 'game = "game.py"' + WORLD) as node:
        login = Login(zone="town.2")
        async with connect("127.0.0.1", node.port, "ada", Walker(), login) as ada:
            ada.player.click(X + 300, Y)
            await ada.until(lambda: ada.session.joined.zone == "field.2" and ada.session.ready)
            world = node.server.zones["field.2"].world
            arrived = world.tick
            await ada.until(lambda: world.tick > arrived + 5)
            assert (ada.session.joined.zone, ada.player.position) == ("field.2", (X, Y + 500))
            assert world.actor(ada.session.joined.actor).speed_percent == 150
            assert ada.session.corrections == 0


def test_gates_go_along_to_another_zone_and_through_a_restart(tmp_path):
    toml = 'data = "data"' + WORLD
    with hosted(tmp_path, toml) as node, Caller(node.port) as ada:
        ada.join("ada")
        port = node.addresses["http"][1]
        ask(port, "/admin/gate", {"name": "ada", "gate": "sleep", "seconds": 600}, TOKEN)
        ask(port, "/admin/teleport", {"name": "ada", "x": X + 200, "y": Y, "zone": "field"}, TOKEN)
        assert ada.next(m.Joined).zone == "field"
        eventually(lambda: ada.next(m.Change).gates == 1 << Gate.SLEEP)
    with hosted(tmp_path, toml) as node, Caller(node.port) as ada, Caller(node.port) as again:
        placed = ada.join("ada", zone="town")
        assert (ada.joined.zone, placed.x, placed.y) == ("field", X + 200, Y)
        assert again.join("ada").gates == 1 << Gate.SLEEP
        assert ada.next(m.Bye).reason == "replaced"


def test_a_warp_to_a_full_zone_leaves_the_player_in_play(tmp_path):
    toml = "server.players_max = 1" + WORLD
    with hosted(tmp_path, toml) as node, Caller(node.port) as ada, Caller(node.port) as bo:
        ada.join("ada")
        bo.join("bo", zone="field")
        order = {"name": "ada", "x": X, "y": Y, "zone": "field"}
        status, answer = ask(node.addresses["http"][1], "/admin/teleport", order, TOKEN)
        assert (status, answer) == (400, {"error": "the zone field has no room for another player"})
        ada.send(m.Ping(1))
        assert isinstance(ada.next(m.Pong, m.Bye), m.Pong)


def test_a_warp_acts_once_on_each_entry_and_not_on_a_login_inside_it(tmp_path, caplog):
    toml = "server.players_max = 1" + WORLD
    with hosted(tmp_path, toml) as node, Caller(node.port) as ada, Caller(node.port) as bo:
        world = node.server.zones["town.2"].world

        def failures_after(*xs):
            for x in xs:
                order = {"name": "ada", "x": x, "y": Y}
                tick = ask(node.addresses["http"][1], "/admin/teleport", order, TOKEN)[1]["tick"]
                eventually(lambda tick=tick: world.tick > tick + 2)
            return caplog.text.count("warp_failed")

        bo.join("bo", zone="field.2")
        ada.join("ada", (X + 300, Y), zone="town.2")
        assert failures_after(X + 310) == 0
        assert failures_after(X, X + 401) == 0  # across the circle, to 1 cm beyond its edge
        assert failures_after(X + 400, X + 300) == 1
        bo.socket.close()
        eventually(lambda: "bo" not in node.server.players)
        assert failures_after(X + 310) == 1
        assert node.server.players["ada"].zone.name == "town.2"
        assert failures_after(X, X + 300) == 1
        assert ada.next(m.Joined).zone == "field.2"


def test_a_node_with_warps_imports_no_game(tmp_path):
    (tmp_path / "node.toml").write_text(WORLD)
    importing = {"PYTHONPROFILEIMPORTTIME": "1"}
    with Served("--config", tmp_path / "node.toml", environment=importing) as served:
        imported = set(re.findall(r"\| +truestep\.(\S+)", served.log))
    assert "sim.triggers" in imported
    assert "game" not in imported


def test_a_warp_to_nowhere_is_refused_at_the_start(tmp_path):
    with pytest.raises(InputError, match="no open ground"):
        hosted(tmp_path, WORLD.replace(f"place = [{X}", "place = [9000000")).__enter__()
    (tmp_path / "node.toml").write_text(WORLD.replace('to = "field"', 'to = "feild"'))
    with pytest.raises(InputError, match=r"node.toml: zones has no 'feild', to which town.2 warps"):
        load_config(tmp_path / "node.toml", environment={})
