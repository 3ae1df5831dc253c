"""A game for the first release that keeps every kind of state, and tells it to whoever asks."""

from truestep.game import Circle, Entered, Kind, Message, Started
from truestep.machines import Spec


def setup(game):
    x, y = game.map.spawn_cm
    chest = Spec("chest", {"shut": {"on": {"key": "open"}}, "open": {}})
    game.machines.define(chest)

    @game.task
    def tax(amount):
        game.data["gold"] -= amount

    @game.on(Started)
    def build(event):
        keeper = game.spawn(x, y + 900, kind=Kind.NPC, name="Keeper")
        keeper.attach(chest)
        game.data.update(gold=0, keeper=keeper, timer=game.after(10**6, tax, 3))
        game.areas.add("key", Circle(x - 800, y, 100))

    @game.on(Entered, "key")
    def unlock(event):
        game.data["keeper"].machine.send("key")

    @game.on(Message, "gold")
    def deposit(event):
        game.data["gold"] += event.data
        game.data["keeper"].data["paid_by"] = event.actor.name
        event.actor.set_speed(150)

    @game.on(Message, "ask")
    def answer(event):
        keeper = game.data["keeper"]
        state = {
            "gold": game.data["gold"],
            "keeper": [keeper.name, keeper.position, keeper.machine.current, keeper.data],
            "tax_tick": game.world.tick + game.data["timer"].ticks_left,
            "in_key_area": len(game.areas["key"].actors),
            "monsters": [[a.id, a.view().serial] for a in game.actors(Kind.MONSTER)],
            "errors": game.errors,
        }
        event.actor.send("answer", state)
