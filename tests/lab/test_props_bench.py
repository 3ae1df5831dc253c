"""`truestep bench props`."""

import json

from commandline import truestep

from truestep.lab.bench.props import compare


def run(cpu_percent, props_per_client_s=22):
    figures = {"bots": 9, "bytes_per_client_s": 1, "in_view": 10, "findings": []}
    return figures | {"server_cpu_percent": cpu_percent, "props_per_client_s": props_per_client_s}


def test_a_dear_run_or_one_whose_bots_miss_changes_is_a_finding():
    assert compare([run(50)], [run(60)]).findings == []
    assert "22.0% more" in compare([run(50)], [run(61)]).findings[0]
    assert "got 19 changes" in compare([run(50)], [run(50, 19)]).findings[0]


def test_its_bots_receive_the_changes():
    finished = truestep("bench", "props", "--players", 20, "--pairs", 1, "--seconds", 1, "--json")
    costs = json.loads(finished.stdout)
    assert costs["props_per_client_s"] > 0 and not any("ghosts" in f for f in costs["findings"])
