"""The gold drill's game. It is loaded as a file, so its imports are absolute.

Each zone's vault begins with ``VAULT_GOLD``. Gold then only moves, between vaults, which are in
``game.data``, and purses, which are in ``actor.character``.
"""

from typing import Any

from truestep.game import Game, Joined, Left, Message, Started

VAULT_GOLD = 10_000
_TOLL = 3
"""Paid on leaving a zone, so that what a ``Left`` handler writes is tried too."""


def _move(source: dict[str, Any], target: dict[str, Any], amount: int) -> None:
    amount = min(amount, source.get("gold", 0))
    source["gold"] = source.get("gold", 0) - amount
    target["gold"] = target.get("gold", 0) + amount


def setup(game: Game) -> None:
    @game.on(Started)
    def fill(_event: Started) -> None:
        game.data.update(gold=VAULT_GOLD, trades=0)

    @game.on(Message, "trade")
    def trade(message: Message) -> None:
        """With the vault or with anybody here, in either direction."""
        other = game.random.choice([game.data, *(each.character for each in game.players)])
        pair = [message.actor.character, other]
        game.random.shuffle(pair)
        _move(pair[0], pair[1], message.data)
        game.data["trades"] += 1
        message.actor.send("traded")

    @game.on(Message, "warp")
    def warp(message: Message) -> None:
        if message.data != game.zone:
            message.actor.warp(message.data)

    @game.on(Joined)
    def greet(event: Joined) -> None:
        if event.reason == "warp":
            event.actor.send("warped")

    @game.on(Left)
    def pay_toll(event: Left) -> None:
        _move(event.actor.character, game.data, _TOLL)

    @game.on(Message, "count")
    def count(message: Message) -> None:
        purse, vault = message.actor.character.get("gold", 0), game.data["gold"]
        counted = {"purse": purse, "vault": vault, "trades": game.data["trades"]}
        message.actor.send("counted", counted)
