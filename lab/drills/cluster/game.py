"""The drill's game, which its nodes load as a file. It warps on request, and journals each tick."""

import functools
import json
import os
import time
import uuid
from pathlib import Path
from typing import TextIO

from truestep.game import Game, Joined, Message, Ticked


@functools.cache
def _journal() -> TextIO:
    folder = Path(os.environ["DRILL_JOURNALS"])
    return (folder / f"{os.getpid()}.journal").open("a", buffering=1, encoding="utf-8")


def setup(game: Game) -> None:
    run = uuid.uuid4().hex[:12]

    @game.on(Joined)
    def report(event: Joined) -> None:
        actor, view = event.actor, event.actor.view()
        assert view is not None
        actor.data.setdefault("stay", uuid.uuid4().hex[:12])
        actor.data["visit"] = visit = uuid.uuid4().hex[:12]
        gates = sorted(gate.name.lower() for gate in view.gates)
        state = game.zone, (view.x, view.y), view.speed_percent, gates
        actor.send("arrived", {"state": state, "visit": visit, "process": os.getpid()})

    @game.on(Message, "mark")
    def mark(event: Message) -> None:
        event.actor.set_speed(event.data["speed_percent"])
        event.actor.apply_gate(event.data["gate"])

    @game.on(Message, "warp")
    def warp(event: Message) -> None:
        if event.data["visit"] == event.actor.data["visit"]:  # not left from an earlier one
            event.actor.warp(event.data["zone"], event.data["place"])

    @game.on(Ticked)
    def note(_event: Ticked) -> None:
        players = {player.data["stay"]: player.name for player in game.players}
        line = [run, game.zone, game.world.now_ms, time.monotonic() * 1000, players]
        _journal().write(json.dumps(line) + "\n")
