"""`truestep bench props`."""

from truestep.game import host_game
from truestep.lab.bench import props_game
from truestep.lab.bench.props import compare
from truestep.lab.load.plan import Plan
from truestep.lab.load.runner import run_load
from truestep.maps import load_map
from truestep.server import Server, serve


def run(cpu_percent, props_per_client_s=22):
    figures = {"bots": 9, "bytes_per_client_s": 1, "in_view": 10, "findings": []}
    return figures | {"server_cpu_percent": cpu_percent, "props_per_client_s": props_per_client_s}


def test_a_dear_run_or_one_whose_bots_miss_changes_is_a_finding():
    assert compare([run(50)], [run(60)]).findings == []
    assert "22.0% more" in compare([run(50)], [run(61)]).findings[0]
    assert "got 19 changes" in compare([run(50)], [run(50, 19)]).findings[0]


async def test_load_bots_receive_its_games_changes():
    server = Server()
    game = host_game(server, server.add_zone("main", load_map()), props_game.setup)
    async with serve(server, port=0) as port:
        report = await run_load(Plan(host="127.0.0.1", port=port, bots=9, seconds=2, place="spot"))
    assert report["props_per_client_s"] > 0 and (report["connected"], game.errors) == (9, 0)
