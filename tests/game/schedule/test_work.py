"""Coroutines that a game hands off, and the naming of slow game code."""

import asyncio
import re
import time

import pytest
from games import EXAMPLES, join, revived
from wires import Stage

from truestep.errors import InputError
from truestep.game import Game, Ticked, host_game, reload_games, work
from truestep.machines import Spec, Transition
from truestep.server import Server
from truestep.sim import World


def rules(game):
    @game.task
    def note(outcome, *args):
        result = type(outcome.error) if outcome.error else outcome.value
        game.data.setdefault("heard", []).append((result, *args))


@pytest.fixture
def game(ground):
    game = Game(World(ground), rules)
    yield game
    game._work.cancel()


def hand_off(game, coroutine, *args, **options):
    game.hand_off(coroutine, game._tasks["note"], *args, **options)


async def answer(value):
    await asyncio.sleep(0)
    if isinstance(value, Exception):
        raise value
    return value


async def forever():
    await asyncio.Event().wait()


def test_a_task_hears_a_result_or_an_error_on_a_later_tick(game):
    hand_off(game, answer(5), "gold")
    hand_off(game, answer(KeyError()))
    game.step()
    assert not game.data
    game.run(3)
    assert game.data["heard"] == [(5, "gold"), (KeyError,)] and game.errors == 0


def test_an_error_that_nobody_takes_is_logged_with_its_traceback(game, caplog):
    game.hand_off(answer(OSError("no database")))
    game.hand_off(answer(OSError("no table")), game.task(lambda outcome: outcome.value))
    game.run(2)
    assert game.errors == 2 and "the coroutine answer" in caplog.text
    assert "OSError: no database" in caplog.text and "OSError: no table" in caplog.text


def test_work_that_hangs_is_cancelled_and_reported_once(game):
    hand_off(game, forever(), timeout_s=20)
    game.run(game.ticks(20))
    assert not game.data
    game.run(3)
    assert game.data["heard"] == [(TimeoutError,)] and not game._work._jobs and not game.errors


def test_work_that_nobody_waits_for_times_out_too(game, caplog):
    game.hand_off(forever(), timeout_s=0.001)
    game.finish_work()
    assert game.errors == 1 and "forever took more than 0.001 s" in caplog.text


def test_work_outlives_its_owner_but_the_task_is_not_called(game):
    ann, done = join(game, 1000, 1000), []
    hand_off(game, asyncio.to_thread(done.append, "written"), owner=ann)
    hand_off(game, answer(1), ann)
    ann.remove()
    game.step()
    game.finish_work()
    game.step()
    assert done == ["written"] and game.data["heard"] == [(1, ann)]


def test_after_a_crash_the_task_hears_that_the_work_was_cut_off(game):
    hand_off(game, forever(), "order 7")
    game.step()
    copy = revived(game, rules)
    copy.step()
    assert copy.data["heard"] == [(InterruptedError, "order 7")]


@pytest.mark.parametrize("version", [1, 2])
def test_after_a_reload_the_new_task_hears_the_result(game, version):
    def newer(game):
        game.version = version
        game.task(formerly="note")(lambda outcome: game.data.update(new=outcome.value))

    ready = asyncio.Event()
    hand_off(game, ready.wait())
    game.step()
    reload_games([game], newer)
    game.run(2)
    ready.set()
    game.run(2)
    assert game.data == {"new": True}


def test_what_is_refused_never_runs(game, monkeypatch):
    monkeypatch.setattr(work, "JOBS_MAX", 3)
    monkeypatch.setattr(work, "OWNED_JOBS_MAX", 2)
    ann = join(game, 1000, 1000)

    def refused(cause, *args, **options):
        with pytest.raises(InputError, match=cause):
            game.hand_off(coroutine := answer(0), *args, **options)
        assert coroutine.cr_frame is None

    with pytest.raises(InputError, match="takes a coroutine"):
        game.hand_off(answer)
    refused("@game.task", print)
    refused("cannot be saved", game._tasks["note"], object())
    refused("timeout_s", timeout_s=float("nan"))
    for _ in range(2):
        hand_off(game, answer(1), owner=ann)
    refused("owns at most 2", owner=ann)
    hand_off(game, answer(1))
    refused("has at most 3")
    game.run(2)
    hand_off(game, answer(1), owner=ann)
    game.run(2)
    assert game.data["heard"] == [(1,)] * 4


def test_a_zone_sleeps_while_it_waits_and_wakes_for_the_result(ground):
    async def main():
        stage, ready = Stage(ground), asyncio.Event()
        game = host_game(stage.server, stage.zone, rules)
        hand_off(game, ready.wait())
        stage.tick(20)
        assert stage.zone.asleep
        ready.set()
        await work.finish_all(60)
        stage.tick()
        assert game.data["heard"] == [(True,)]

    asyncio.run(main())


def test_the_manuals_examples_run():
    page = (EXAMPLES.parent / "docs/reference/game/development.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert "take_poison_damage" in Game(names["game"].world, names["renamed"])._tasks


def test_work_outlives_its_zone_and_its_error_is_logged(ground, caplog):
    stage = Stage(ground)
    game = host_game(stage.server, stage.zone, rules)
    hand_off(game, answer(OSError("no database")))
    stage.server.close()
    game.finish_work()
    assert "OSError: no database" in caplog.text


class TestSlowCode:
    @pytest.fixture
    def server(self, monkeypatch):
        self.now_s = 0.0
        monkeypatch.setattr(time, "perf_counter", lambda: self.now_s)
        return Server(clock=lambda: round(self.now_s * 1000))

    def spend(self, ms):
        self.now_s += ms / 1000
        return True

    def named(self, server, caplog, ticks=3):
        for _ in range(ticks):
            self.spend(40)
            server.tick()
        return [r.fields["place"] for r in caplog.records if r.message.startswith("slow_game")]

    @pytest.mark.parametrize(("zones", "ms", "times"), [(1, 50, 1), (1, 5, 0), (12, 5, 1)])
    def test_a_handler_is_named_once_if_all_zones_together_are_slow(
        self, server, ground, caplog, zones, ms, times
    ):
        def think(event):
            self.spend(ms)

        for number in range(zones):
            game = host_game(server, server.add_zone(f"z{number}", ground))
            game.on(Ticked)(lambda event: self.spend(0.1))
            game.on(Ticked)(think)
        assert self.named(server, caplog) == ["think, a handler of Ticked"] * times

    def test_a_machines_guard_is_named_and_not_its_caller(self, server, ground, caplog):
        game = host_game(server, server.add_zone("main", ground))
        slow = Transition("shut", guard=lambda machine, event: self.spend(50))
        door = game.machines.create(Spec("door", {"shut": {"on": {"knock": slow}}}))
        game.on(Ticked)(lambda event: door.send("knock"))
        (place,) = self.named(server, caplog)
        assert place.startswith("machine 'door'") and "knock" in place
