"""Wolfwood. The server calls ``setup`` once for each zone, and for each instance of the crypt.

All state is in properties, ``actor.data`` and timers, so it is saved, and a player's own goes
wherever the player does. Whatever a client sends is checked before it is used.
"""

import health
import monsters
import portals
import skills
from content import LAYOUTS, PLAYER_HP

from truestep.game import Game, Joined, Message, Started, ZoneMessage

CHAT_CHARS_MAX = 200
CHAT_EVERY_S = 0.5
PARTY_CHARS_MAX = 16


def is_text(data: object, chars_max: int) -> bool:
    return isinstance(data, str) and 0 < len(data) <= chars_max and data.isprintable()


def setup(game: Game) -> None:
    layout = LAYOUTS[game.instance.template if game.instance else game.zone]
    health.setup(game)
    skills.setup(game)
    monsters.setup(game, layout)
    portals.setup(game, layout)

    @game.on(Started)
    def describe(event: Started) -> None:
        game.props.update(title=layout.title, goal=layout.goal)

    @game.on(Joined)
    def welcome(event: Joined) -> None:
        player = event.actor
        if "hp" not in player.props:
            player.props.update(hp=PLAYER_HP, hp_max=PLAYER_HP)
            player.own_props["gold"] = 0
            player.send("notice", f"Welcome to Wolfwood, {player.name}.")

    @game.on(Message, "chat")
    def chat(event: Message) -> None:
        player = event.actor
        if is_text(event.data, CHAT_CHARS_MAX) and skills.take_turn(player, "chat", CHAT_EVERY_S):
            game.broadcast("chat", {"name": player.name, "text": event.data})

    @game.on(Message, "party")
    def choose_party(event: Message) -> None:
        if event.data is None or is_text(event.data, PARTY_CHARS_MAX):
            event.actor.props["party"] = event.data

    @game.on(ZoneMessage, "news")
    def announce(event: ZoneMessage) -> None:
        game.broadcast("notice", event.data)
