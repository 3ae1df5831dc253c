import json
import math
from pathlib import Path

from nodes import invoke
from worlds import Bench

from truestep.lab.drills import churn, game, gold
from truestep.lab.drills.churn import ChurnReport, judge, run_churn
from truestep.lab.drills.gold import Count, gold_server, run_gold
from truestep.lab.drills.kills import STAND_OFF_CM_MAX, run_kills
from truestep.lab.drills.server import DrillServer
from truestep.maps import load_map

FORGETFUL = """
import dataclasses
from truestep.lab.drills.game import setup
from truestep.node.features import recovery

sound = recovery.recover_point
recovery.recover_point = lambda *a: dataclasses.replace(sound(*a), game_state=None, parts={})
"""
HASTY = """
from truestep.lab.drills.gold_game import setup
from truestep.node.features.storage import Storage

sound = Storage.save
def save(self, character):
    sound(self, character)
    self.store.write_now({}, self.store.unsaved.values())
Storage.save = save
"""
LEAKY = """
from truestep.game import Joined
from truestep.lab.drills import game as sound
from truestep.node.features.monitoring import Monitoring

brief, leaked = open(__file__), []
collect = Monitoring.collect
def close_after_a_reading(self):
    brief.close()
    return collect(self)
Monitoring.collect = close_after_a_reading

def setup(game):
    sound.setup(game)
    game.on(Joined)(lambda event: leaked or leaked.append(open(__file__)))
"""


def test_a_killed_server_comes_back_with_its_game_monsters_and_players():
    report = json.loads(invoke("bench", "kills", "--kills", 1, "--players", 3, "--json"))
    assert (report["recovered"], report["recordings_verified"]) == (1, 4)


def test_the_kill_drill_allows_for_how_far_a_return_moves_a_player_off_a_wall():
    bench = Bench(load_map())
    spots = [(x, y) for x in range(29_740, 29_760, 2) for y in range(40_920, 40_940)]
    free = [spot for spot in spots if not bench.map.blocked(*spot)]
    moved_cm = [math.dist(spot, bench.place(bench.spawn(*spot))) for spot in free]
    assert 0 < max(moved_cm) <= STAND_OFF_CM_MAX


async def test_the_kill_drill_finds_a_server_that_forgets_its_game(tmp_path):
    (tmp_path / "forgetful.py").write_text(FORGETFUL)
    report = await run_kills(DrillServer(tmp_path, tmp_path / "forgetful.py"), 1, 3, 0, print)
    assert report.recovered == 0
    assert "is not of its world's moment" in report.failures[0]
    assert "actors, and held" in report.failures[-1]


def test_gold_is_neither_made_nor_lost_by_kills():
    report = json.loads(invoke("bench", "gold", "--kills", 2, "--json"))
    assert (report["gold"], report["kills"]) == (20_000, 2)
    assert report["trades"] and report["warps"] and report["logouts"]


async def test_the_gold_drill_finds_a_store_that_gets_ahead_of_the_recording(tmp_path):
    (tmp_path / "hasty.py").write_text(HASTY)
    report = await run_gold(gold_server(tmp_path, tmp_path / "hasty.py"), 20, 40, 0, print)
    assert "the total went from" in report.failures[0]


def test_the_gold_drill_finds_a_server_that_forgets_everything():
    before = Count(20_000, 500, {"main": 9})
    assert not gold.judge(before, before)
    assert gold.judge(before, Count(20_000, 0, {"main": 0})) == [
        "main remembers 0 trades, and had saved 9"
    ]


async def test_churn_leaves_no_file_handle_and_logs_no_error(tmp_path):
    report = await run_churn(DrillServer(tmp_path, Path(game.__file__)), 2, 10, 0, print)
    assert report.visits["garbage"] and report.visits["stalled_readers"]
    assert 0 < report.handles_after <= report.handles_before
    assert not [failure for failure in report.failures if "logged" in failure or "SIG" in failure]


async def test_a_handle_that_is_held_at_the_first_reading_hides_no_leak(tmp_path, monkeypatch):
    (tmp_path / "leaky.py").write_text(LEAKY)
    monkeypatch.setattr(churn, "_SETTLE_S", 1)
    report = await run_churn(DrillServer(tmp_path, tmp_path / "leaky.py"), 2, 10, 0, print)
    assert "1 file handles were left" in report.failures


def test_churn_is_judged_on_memory_handles_and_having_met_each_trouble():
    drops = {"left": 1, "slow_reader": 1, "malformed": 1}
    level = ChurnReport(60, drops=drops, memory_mb_by_quarter=[150, 200, 201, 202])
    assert judge(level) == []
    leaky = ChurnReport(60, memory_mb_by_quarter=[150, 200, 204, 208], handles_after=1)
    assert judge(leaky)[:3] == [
        "memory grew by 8.0 MB, over 5.0",
        "1 file handles were left",
        "no client was dropped as left",
    ]
