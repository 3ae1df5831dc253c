"""A game that notes what it hears in ``game.data["heard"]``, and settings with a template."""

from truestep.game import Closing, InstanceClosed, Joined, Joining, Started, ZoneMessage
from truestep.node import Config, ZoneConfig
from truestep.node.config import TemplateConfig
from truestep.node.features.gameplay import Games

ZONES = ZoneConfig(name="town", monsters=False), ZoneConfig(name="field", monsters=False)
CRYPT = TemplateConfig(name="crypt", monsters=False, empty_s=3_600)


def setup(game):
    def note(*what):
        game.data["heard"].append(list(what))

    game.on(Started)(lambda _: game.data.update(heard=[]))
    game.on(Closing)(lambda _: game.send_to_zone(game.instance.opened_by, "closing"))
    game.on(InstanceClosed)(lambda event: note("closed", event.zone))
    game.on(ZoneMessage)(lambda event: note(event.topic, event.zone, event.data))
    game.on(Joined)(lambda event: note("joined", event.actor.name, event.reason))

    @game.on(Joining)
    def screen(event):
        if event.name == "mallory" or event.character.get("banned"):
            event.refuse("You are banned")
        elif (event.name == "farmer" or event.guest) and event.reason == "new":
            event.start_in("field")


def settings(**changes):
    usual = {"port": 0, "game": __file__, "zones": ZONES, "instances": (CRYPT,)}
    return Config(**usual | changes)


def game_in(node, zone):
    return node.find(Games).by_zone[zone]


def heard(node, zone, topic):
    """Nothing, if the zone has yet to tick."""
    notes = game_in(node, zone).data.get("heard", ())
    return [rest for first, *rest in notes if first == topic]
