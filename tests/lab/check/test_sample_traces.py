import json
import math

from commandline import truestep_json


def check(samples, name, status):
    game_map = samples / "client/maps/metin2_map_a1"
    players = truestep_json(
        "check", samples / f"traces/{name}.csv", "--map", game_map, status=status
    )
    advised = {(each["player"].rpartition("_")[0], each["code"]) for each in players["advice"]}
    assert advised == ({("clock125", "clock_fast")} if name == "cheats" else set())
    return players["players"], json.loads((samples / "traces/expected.json").read_text())[name]


def test_no_honest_player_is_corrected_and_each_ends_where_it_should(samples):
    players, expected = check(samples, "honest", 0)
    assert players.keys() == expected.keys()
    for name, player in players.items():
        assert player["corrections"] == 0, name
        assert (
            math.dist((player["x"], player["y"]), (expected[name]["x"], expected[name]["y"])) <= 2
        )


def test_every_cheat_has_a_violation_and_stays_within_the_allowance(samples):
    players, expected = check(samples, "cheats", 1)
    assert players.keys() == expected.keys()
    for name, player in players.items():
        assert player["violations"] > 0, name
        assert player["distance_cm"] <= expected[name]["legal_cm"] + 2200, name
        if "unreachable" in expected[name]:
            assert math.dist((player["x"], player["y"]), expected[name]["unreachable"]) > 100
