"""The test kit runs the real thing, and fails when it should."""

import asyncio
import logging
import math
import socket
import time
from pathlib import Path

import pytest

from truestep import InputError
from truestep.client import Disconnected
from truestep.game import (
    Attacked,
    Gate,
    Joined,
    Joining,
    Left,
    Message,
    Restored,
    Started,
    ZoneMessage,
)
from truestep.replay import verify
from truestep.sim import Model


def bank(game):
    @game.on(Joined)
    @game.on(Left)
    def note(event):
        event.actor.character.setdefault("story", []).append(event.reason)

    @game.on(Restored)
    def restored(event):
        game.data["restored"] = True

    @game.on(Message, "earn")
    def earn(event):
        character = event.actor.character
        character["gold"] = character.get("gold", 0) + event.data
        event.actor.send("gold", character["gold"])

    @game.on(Attacked)
    def swing(event):
        game.broadcast("swing", [round(event.heading_degrees), event.skill])

    game.on(Message, "warp")(lambda event: event.actor.warp(event.data))
    game.on(Message, "spoil")(lambda event: game.data.update(bad=object()))


@pytest.fixture
def play(playtest):
    return playtest(bank, zones=["town", "field"])


def test_players_walk_attack_and_see_each_other_with_no_port_or_sleep(playtest, monkeypatch):
    for name in ("bind", "connect"):
        monkeypatch.setattr(socket.socket, name, None)
    monkeypatch.setattr(time, "sleep", None)
    play = playtest(bank)
    ann, bo = play.join("Ann"), play.join("Bo")
    x, y = ann.position
    ann.walk_to((x + 900, y))
    assert ann.position == ann.actor.position == (x + 900, y)
    assert (bo.seen(ann).x, bo.seen("Ann").y) == ann.position
    ann.attack(bo, skill=3)
    assert bo.heard("swing") == [[pytest.approx(270, abs=3), 3]]
    assert bo.seen(ann.actor).fight == (131, 0)
    assert ann.corrections == 0 and [seen.name for seen in ann.others] == ["Bo"]
    ann.walk_to((x + 3000, y), wait=False)
    play.run(2)
    assert bo.position_of(ann) == pytest.approx(ann.position, abs=50)


def test_a_character_follows_warps_logouts_and_second_logins(play):
    ann, bo = play.join("Ann"), play.join("Bo")
    ann.send("warp", "field")
    assert ann.zone == "field" and not bo.sees(ann) and not ann.sees(bo.actor)
    ann.reconnect()
    ann.leave()
    assert play.game("field").players == []
    ann.reconnect()
    ann.warp("town")
    story = ["new", "warp", "warp", "login", "logout", "login", "warp", "warp"]
    assert ann.actor.character["story"] == story and bo.sees(ann)


def test_lag_and_stalls_delay_both_ways_and_correct_nobody(play):
    ann = play.join("Ann", lag_ms=400)
    assert ann.session.clock.round_trip_ms == 400
    ann.send("earn", 1, wait=False)
    play.run(0.36)
    assert ann.actor.character["gold"] == 1 and ann.heard("gold") == []
    assert ann.wait_for("gold", 0.04) == 1 and ann.heard("gold") == []
    ann.lag_ms, (x, y) = 0, ann.position
    ann.stall(1)
    ann.walk_to((x + 900, y), wait=False)
    play.run(0.9)
    assert ann.actor.position == (x, y) != ann.position
    play.until(lambda: ann.actor.position == (x + 900, y))
    assert ann.corrections == 0


def test_a_client_that_runs_too_fast_is_corrected(play):
    ann = play.join("Ann")
    x, y = ann.position
    ann.walker._speed_sub_s *= 5
    ann.walk_to((x + 4000, y), wait=False)
    play.until(lambda: ann.corrections)


def test_a_crash_undoes_what_was_not_saved_and_runs_no_handler(playtest):
    left = []
    play = playtest(lambda game: (bank(game), game.on(Left)(lambda e: left.append(e.reason))))
    ann = play.join("Ann")
    ann.send("earn", 5)
    play.run(0.4)
    play.until(lambda: play.game().tick % 10 == 2)
    ann.send("earn", 100)
    assert ann.heard("gold") == [5, 105]
    play.crash()
    assert not ann.connected and play.game().data["restored"] and left == ["recovery"]
    ann.reconnect()
    assert ann.actor.character == {"gold": 5, "story": ["new", "recovery", "login"]}
    play.restart()
    assert "shutdown" in repr(ann)
    recordings = sorted(Path(play.node.config.data).glob("recordings/*.tsr"))
    assert len(recordings) == 3 and all(verify(path).ok for path in recordings[:2])


def test_a_restart_takes_a_later_version_of_the_game(play):
    def later(game):
        game.version = 2
        game.upgrade_character(2)(lambda saved: saved["character"].update(gold=50))

    ann = play.join("Ann")
    play.restart(later)
    ann.reconnect()
    assert ann.actor.character["gold"] == 50


def test_coroutines_sleep_in_ticks_and_threads_take_no_time(playtest):
    tasks = []

    def setup(game):
        async def slow(player):
            await asyncio.sleep(10)
            await asyncio.to_thread(time.sleep, 0.05)
            player.send("done", game.tick)

        game.on(Message)(lambda event: tasks.append(asyncio.create_task(slow(event.actor))))

    play = playtest(setup)
    ann = play.join("Ann")
    began = play.game().tick
    ann.send("go")
    assert ann.wait_for("done", 11) - began in (250, 251)


def test_a_game_screens_joins_and_its_zones_message_each_other(playtest):
    def setup(game):
        @game.on(Joining)
        def screen(event):
            if event.name == "Eve":
                event.refuse("banned")
            else:
                event.start_in("field")

        game.on(Joined)(lambda event: game.send_to_zone("town", "came", event.actor.name))
        game.on(ZoneMessage)(lambda event: game.data.update({event.zone: event.data}))

    play = playtest(setup, zones=["town", "field"])
    with pytest.raises(Disconnected, match="banned"):
        play.join("Eve")
    assert play.join("Ann").zone == "field" and play.game("town").data == {"field": "Ann"}


def test_slow_work_is_answered_or_else_cut_off_by_a_crash(playtest):
    def setup(game):
        @game.task
        def answered(outcome):
            game.data.setdefault("outcomes", []).append(type(outcome.error).__name__)

        game.on(Message)(lambda event: game.hand_off(asyncio.sleep(event.data), answered))

    play = playtest(setup)
    ann = play.join("Ann")
    ann.send("wait", 0.2)
    ann.send("wait", 20)
    play.run(1)
    assert play.game().data["outcomes"] == ["NoneType"]
    play.crash()
    assert play.game().data["outcomes"] == ["NoneType", "InterruptedError"]


@pytest.mark.parametrize("logs", [True, False])
def test_an_exception_in_a_handler_fails_the_test_once(play, logs, monkeypatch):
    monkeypatch.setattr(logging.getLogger("truestep.game"), "disabled", not logs)
    ann = play.join("Ann")
    with pytest.raises(TypeError if logs else AssertionError) as caught:
        ann.send("earn", "much")
    caught.match("earn, a handler of Message" if logs else "in the zone town")
    ann.send("earn", 2)
    assert ann.heard("gold") == [2]


def test_an_exception_at_the_start_or_the_stop_fails_the_test(playtest):
    with pytest.raises(ZeroDivisionError):
        playtest(lambda game: game.on(Started)(lambda event: 1 / 0))
    play = playtest(lambda game: game.on(Left)(lambda event: 1 / 0))
    play.join("Ann")
    with pytest.raises(ZeroDivisionError):
        play.close()


def test_a_value_that_cannot_be_saved_fails_the_test(play):
    ann = play.join("Ann")
    with pytest.raises(AssertionError, match=r"game.data\['bad'\]"):
        ann.send("spoil")
        play.run(1)
    play.game().data.clear()


def test_failures_say_what_was_wanted_and_what_there_is(play):
    ann, _ = play.join("Ann"), play.join("Bo")
    x, y = ann.position
    ann.send("earn", 1)
    with pytest.raises(AssertionError, match=r"<Ann in town at .* see 'Cy'; in view: 'Bo'"):
        ann.seen("Cy")
    with pytest.raises(AssertionError, match=r"after 1 s, .* no message 'loot'; .*: 'gold'"):
        ann.wait_for("loot", 1)
    with pytest.raises(AssertionError, match=r"still false: .*ann.zone == .field"):
        play.until(lambda: ann.zone == "field", 1)
    with pytest.raises(AssertionError, match="no zone 'moon' is open; there are town, field"):
        play.game("moon")
    with pytest.raises(Disconnected, match="no zone named 'moon'"):
        play.join("Cy", "moon")
    with pytest.raises(AssertionError, match="has no way to"):
        ann.walk_to((10, 10))
    ann.actor.apply_gate(Gate.SLEEP)
    with pytest.raises(AssertionError, match=r"stopped on its way .* SLEEP"):
        ann.walk_to((x + 900, y))
    ann.actor.remove()
    ann.catch_up()
    with pytest.raises(AssertionError, match=r"Ann is disconnected \(removed"):
        ann.send("earn", 1)


def test_a_settings_file_gives_zones_and_rules_but_no_port_or_folder(playtest, tmp_path):
    (tmp_path / "game.py").write_text("def setup(game):\n    game.version = 7\n")
    (tmp_path / "server.toml").write_text(
        'game = "game.py"\ndata = "live"\nhost = "0.0.0.0"\nrecord.path = "tapes/"\n'
        'auth.keys = ["absent.pem"]\nhttp.port = 1\nviewer.port = 1\nrules.tick_hz = 30\n'
        '[[zones]]\nname = "a"\n[[zones]]\nname = "b"\nmonsters = false\n'
        "generate = { seed = 2, size = [1, 1] }\n"
    )
    play = playtest(settings=tmp_path / "server.toml", flags={"server.player_model": "choice"})
    ann, bo = play.join("Ann"), play.join("Bo", "b", platformer=True)
    assert ann.sees("Smith") and bo.others == [] and play.game("b").version == 7
    start, tick = bo.position, play.game().tick
    bo.session.player.steer(1, 0)
    play.run(2)
    assert bo.actor.model == Model.PLATFORMER and math.dist(start, bo.actor.position) > 500
    assert play.game().tick == tick + 60 and list(play.node.addresses) == ["native"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["game.py", "server.toml"]
    assert play.game("b").map.columns == 1
    assert verify(Path(play.node.config.data, "recordings/b.000001.tsr")).ticks > 50


def test_misuse_is_explained(playtest, play):
    with pytest.raises(InputError, match=r"flags has 'server.view'"):
        playtest(flags={"server.view": 1})
    with pytest.raises(InputError, match="until takes a function"):
        play.until(False)
    with pytest.raises(InputError, match="seconds from 0"):
        play.run(-1)
    with pytest.raises(InputError, match="lag_ms is from 0"):
        play.join("Ann", lag_ms=-1)


async def test_an_async_test_is_told_to_be_a_plain_one(playtest):
    with pytest.raises(InputError, match="not async def"):
        playtest()


def test_the_manuals_example_passes(playtest):
    page = (Path(__file__).parents[2] / "docs/reference/game/testing.md").read_text()
    exec(page.split("```python")[1].split("```")[0], names := {})
    names["test_a_blow_is_counted_through_a_warp_and_a_crash"](playtest)
