"""A served game whose files are edited, and whose work is in flight when the server ends."""

import asyncio
import contextlib

from nodes import Caller, Served, eventually

from truestep.game import Left
from truestep.node import Node, load_config
from truestep.node.features import gameplay
from truestep.protocol.messages import GameMessage
from truestep.replay import verify
from truestep.replay.format.segments import list_segments

GAME = """
import asyncio
import prices
from truestep.game import Message

def setup(game):
    @game.task
    def paid(outcome, player):
        if outcome.error:
            game.data["error"] = type(outcome.error).__name__
        else:
            gold = player.character["gold"] = player.character.get("gold", 0) + outcome.value
            player.set_speed(100 + gold)
            player.send("gold", [gold, game.data.get("error")])

    @game.on(Message, "earn")
    def earn(event):
        game.hand_off(asyncio.sleep(event.data, prices.WAGE), paid, event.actor, timeout_s=3000)
"""
UPGRADE = """
    game.version = 2
    game.upgrade_character(2)(lambda saved: saved["character"].update(gold=50))
"""


def earn(caller):
    caller.send(GameMessage("earn", 0))
    return caller.next(GameMessage).value


def test_edits_reach_a_connected_player_and_survive_a_crash(tmp_path):
    game, prices, data = tmp_path / "mine.py", tmp_path / "prices.py", tmp_path / "data"
    game.write_text(GAME)
    prices.write_text("WAGE = 1")
    options = "--game", game, "--data", data, "--no-monsters"
    with Served(*options, "--reload") as served, Caller(served.port) as ann:
        ann.join("ann")
        ann.send(GameMessage("earn", 1000))
        assert earn(ann) == [1, None]

        prices.write_text("\nWAGE = ten")
        eventually(lambda: "prices.py, line 2: NameError" in served.log)
        assert earn(ann) == [2, None]

        renamed = GAME.replace("paid", "rewarded").replace("task", "task(formerly='paid')")
        game.write_text(renamed + UPGRADE)
        prices.write_text("WAGE = 10")
        eventually(lambda: "game_reloaded" in served.log)
        assert earn(ann) == [60, None]
        # A later commit than the one that may be under way.
        for _ in range(3):
            written = (data / "characters.db-wal").stat().st_mtime_ns
            eventually(lambda at=written: (data / "characters.db-wal").stat().st_mtime_ns > at)
    with Served(*options) as served, Caller(served.port) as ann:
        ann.join("ann")
        assert earn(ann) == [70, "InterruptedError"]
        assert served.stop() == 0
    segments = list_segments(data / "recordings")
    assert segments and all(verify(path).ok for path in segments)


def test_a_node_that_stops_finishes_work_and_cancels_what_hangs(monkeypatch, caplog):
    monkeypatch.setattr(gameplay, "WORK_GRACE_S", 0.3)
    story = []

    async def write(what):
        await asyncio.sleep(0)
        story.append(what)

    async def main():
        node = Node(load_config(None, {"port": 0, "game": "given", "zones.monsters": False}, {}))
        games = node.find(gameplay.Games)
        games.given = lambda game: game.on(Left)(lambda event: game.hand_off(write("farewell")))
        async with node.running():
            (game,) = games.by_zone.values()
            await asyncio.to_thread(stay.enter_context(Caller(node.port)).join, "ann")
            game.hand_off(write("sale"), game.task(lambda outcome: story.append("heard")))
            game.hand_off(asyncio.Event().wait())

    with contextlib.ExitStack() as stay:
        asyncio.run(main())
    assert story == ["sale", "heard", "farewell"] and "work_cancelled coroutines=1" in caplog.text
