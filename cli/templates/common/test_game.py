"""Run with ``pytest``. The real server and clients play on a simulated clock, so nothing waits."""

from pathlib import Path

import pytest


@pytest.fixture
def play(playtest):
    return playtest(settings=Path(__file__).with_name("server.toml"))


def test_players_see_each_other_move(play):
    ann, bo = play.join("Ann"), play.join("Bo", lag_ms=150)
    x, y = ann.position
    ann.walk_to((x, y - 300))
    play.run(seconds=1)
    assert ann.sees(bo) and bo.position_of(ann) == ann.position


def test_five_blows_kill_the_slime_and_it_comes_back(play):
    ann = play.join("Ann")
    ann.walk_to("Slime")
    for _ in range(5):
        ann.attack("Slime")
        play.run(seconds=0.5)
    assert ann.seen("Slime").props["hp"] == 0
    play.until(lambda: ann.seen("Slime").props["hp"] == 50)


def test_attacking_faster_does_no_more_damage(play):
    ann = play.join("Ann")
    ann.walk_to("Slime")
    ann.attack("Slime")
    ann.attack("Slime")
    assert ann.seen("Slime").props["hp"] == 40


def test_the_slime_kills_an_idle_player_who_then_revives_at_home(play):
    ann = play.join("Ann")
    home = ann.position
    ann.walk_to("Slime")
    play.until(lambda: ann.props["hp"] == 0, seconds=15)
    play.until(lambda: ann.props["hp"] == 100 and ann.position == home)
