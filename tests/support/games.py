"""Games with no server, and players that send real packets to them."""

from pathlib import Path

from truestep.game import Game, Kind
from truestep.sim import Func, Move, Trait, World

EXAMPLES = Path(__file__).parents[2] / "examples"
STORY_GAME = """
from truestep.game import Joined, Left, Message

def setup(game):
    @game.task
    def wake(player):
        pass

    @game.on(Joined)
    @game.on(Left)
    def note(event):
        event.actor.character.setdefault("story", []).append(event.reason)

    @game.on(Message, "curse")
    def curse(event):
        event.actor.set_race(5)
        event.actor.set_speed(50, 10_000, name="curse")
        game.after(10_000, wake, event.actor, owner=event.actor, name="wake")

    game.on(Message, "warp")(lambda event: event.actor.warp(event.data))
    game.on(Message, "spoil")(lambda event: game.data.update(bad=[object()]))

    @game.on(Message, "tell")
    def tell(event):
        player = event.actor
        left = player.speed_effects["curse"].ticks_left, game.timer(player, "wake").ticks_left
        player.send("told", [player.character["story"], player.view().race, *left])
"""
"""A game's file. Each character notes why it came and went, and tells that when asked."""


def heard(game, *kinds):
    """A list that collects the events of some types."""
    events = []
    for kind in kinds:
        game.on(kind)(events.append)
    return events


def join(game, x, y, name="Ann"):
    """A validated player."""
    player = game.spawn(x, y, kind=Kind.PLAYER, name=name, traits=Trait.CLIENT)
    game.step()
    return player


def claim(player, x, y, func=Func.WAIT, arg=0):
    """Step the game with one packet from a player."""
    game = player.game
    player.commands.packet(player.id, Move(func, 0, x, y, game.world.now_ms, arg=arg))
    return game.step()


def walk(actor, x, y):
    """Send an actor with no client to a point, and step until it stands."""
    actor.move_to(x, y)
    for _ in range(2000):
        actor.game.step()
        if actor.view().goal is None:
            return
    raise AssertionError(f"{actor} never stopped")


def revived(game, setup=None):
    """A new world and game from what a crash would leave of these."""
    saved = game.save()
    world = World(game.world.ground, game.world.rules)
    world.restore(game.world.snapshot())
    copy = Game(world, setup)
    copy.restore(saved)
    return copy
