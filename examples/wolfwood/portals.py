"""Portals between zones, and the one that opens a crypt for each party."""

from content import DUNGEON, PORTAL_RACE, PORTAL_RADIUS_CM, Layout
from skills import can_act

from truestep import InputError
from truestep.game import Actor, Circle, Entered, Exited, Game, Kind, Message, Started


def setup(game: Game, layout: Layout) -> None:
    @game.on(Started)
    def build(event: Started) -> None:
        for name, portal in layout.portals.items():
            game.spawn(*portal.at, kind=Kind.NPC, name=name, race=PORTAL_RACE)
            game.areas.add(name, Circle(*portal.at, PORTAL_RADIUS_CM))

    @game.on(Entered, *layout.portals)
    def prompt(event: Entered) -> None:
        event.actor.own_props["portal"] = event.area.name

    @game.on(Exited, *layout.portals)
    def end_prompt(event: Exited) -> None:
        event.actor.own_props.pop("portal", None)

    @game.on(Message, "enter")
    def enter(event: Message) -> None:
        player = event.actor
        portal = layout.portals.get(player.own_props.get("portal"))
        if portal and can_act(player):
            try:
                zone = dungeon_of(player) if portal.zone == DUNGEON else portal.zone
                player.warp(zone, portal.arrival)
            except InputError:  # the zone is full, or the server has no room for an instance
                player.send("notice", "The portal is shut. Try again later.")


def dungeon_of(player: Actor) -> str:
    """The instance that the player is a member of; or else a new one, for its whole party."""
    game, party = player.game, player.props.get("party")
    if opened := game.instances_of(player):
        return opened[0].name
    friends = [other for other in game.players if party and other.props.get("party") == party]
    return game.open_instance(DUNGEON, members=friends or [player])
