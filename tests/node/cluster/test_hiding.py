"""A hidden player that moves to another node is shown there only to those it was shown to.

Its properties go with it, and they and its broadcasts reach nobody else.
"""

from sites import eventually, joining, warp

from truestep.node import Config
from truestep.protocol.messages import GameMessage

GAME = """
from truestep.game import Joined, Message

def setup(game):
    @game.on(Joined)
    def hide(event):
        if (event.actor.name, event.reason) == ("ada", "new"):
            event.actor.hidden = True
            event.actor.show_to(event.actor.near(10_000)[0])
            event.actor.props["hp"], event.actor.own_props["gold"] = 7, 9

    game.on(Message)(lambda event: event.actor.broadcast(event.topic))
"""


async def test_hiding_follows_a_player_to_another_node(site, tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    config = Config(game=str(tmp_path / "game.py"))
    town, field = await site.start("town", config=config), await site.start("field", config=config)
    async with joining(town, "bob", zone="town") as bob, joining(town, zone="town") as ada:
        await eventually(lambda: bob.others)
        await warp(town, bob, "field", name="bob")
        await warp(town, ada, "field")
        async with joining(field, "cy", zone="field") as cy:
            await eventually(lambda: cy.others and len(bob.others) == 2)
            assert [other.name for other in cy.others.values()] == ["bob"]
            (seen,) = [other for other in bob.others.values() if other.name == "ada"]
            assert (seen.props, ada.props) == ({"hp": 7}, {"hp": 7, "gold": 9})
            ada.send("whisper")
            assert (await bob.next_event(GameMessage)).actor == seen.id
            bob.send("shout")
            assert (await cy.next_event(GameMessage)).name == "shout"
