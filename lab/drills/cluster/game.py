"""The drill's game, which its nodes load as a file. It trades, warps and journals."""

import functools
import json
import os
import time
import uuid
from pathlib import Path
from typing import TextIO

from truestep.game import Game, Joined, Message, Started, Ticked
from truestep.lab.drills.cluster.checking import PURSE


@functools.cache
def _journal() -> TextIO:
    folder = Path(os.environ["DRILL_JOURNALS"])
    return (folder / f"{os.getpid()}.journal").open("a", buffering=1, encoding="utf-8")


def _run_market(game: Game) -> None:
    """Gold only ever moves: between the players of a zone, and into the zone's chest."""

    @game.on(Started)
    def open_chest(_event: Started) -> None:
        game.data["chest"] = 0

    @game.on(Joined)
    def fill_purse(event: Joined) -> None:
        if event.reason == "new":
            event.actor.character["gold"] = PURSE

    @game.on(Message, "trade")
    def trade(event: Message) -> None:
        for player in game.players:
            gold = game.random.randint(-event.data, event.data)
            event.actor.character["gold"] -= gold + 1
            player.character["gold"] += gold
            game.data["chest"] += 1


def setup(game: Game) -> None:
    run = uuid.uuid4().hex[:12]
    _run_market(game)

    @game.on(Joined)
    def begin_stay(event: Joined) -> None:
        event.actor.data["stay"] = uuid.uuid4().hex[:12]

    @game.on(Message, "report")
    def report(event: Message) -> None:
        if (view := event.actor.view()) is None:
            return
        event.actor.data["visit"] = event.data
        gates = sorted(gate.name.lower() for gate in view.gates)
        told = {
            "state": (game.zone, (view.x, view.y), view.speed_percent, gates),
            "visit": event.data,
            "process": os.getpid(),
            "at_s": time.monotonic(),
            "chest": game.data["chest"],
            "purses": {player.name: player.character["gold"] for player in game.players},
        }
        event.actor.send("arrived", told)

    @game.on(Message, "mark")
    def mark(event: Message) -> None:
        event.actor.set_speed(event.data["speed_percent"])
        event.actor.apply_gate(event.data["gate"])

    @game.on(Message, "warp")
    def warp(event: Message) -> None:
        if event.data["visit"] == event.actor.data.get("visit"):  # not left from an earlier one
            event.actor.warp(event.data["zone"], event.data["place"])

    @game.on(Ticked)
    def note(_event: Ticked) -> None:
        players = {player.data["stay"]: player.name for player in game.players}
        line = [run, game.zone, game.world.now_ms, time.monotonic() * 1000, players]
        _journal().write(json.dumps(line) + "\n")
