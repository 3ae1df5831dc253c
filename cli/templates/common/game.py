"""An island with one slime to fight. The server calls ``setup`` once for each zone.

Clients are told each actor's ``props``, so hit points are kept there.
"""

import math

from truestep.game import Actor, Attacked, Game, Gate, Joined, Kind, Started

PLAYER_HP, PLAYER_DAMAGE = 100, 10
SLIME_HP, SLIME_DAMAGE = 50, 10
REACH_CM = 250
SWING_EVERY_S, BITE_EVERY_S, REVIVE_S = 0.4, 1, 4
DEN_CM = 400, 900
"""From the map's spawn point."""
SIGHT_CM, LEASH_CM = 500, 1_500


def setup(game: Game) -> None:
    game.task(try_bite)
    game.task(revive)
    game.task(rested)

    @game.on(Started)
    def spawn_slime(event: Started) -> None:
        x, y = game.map.spawn_cm
        slime = game.spawn(x + DEN_CM[0], y + DEN_CM[1], name="Slime", radius_cm=60)
        slime.props.update(hp=SLIME_HP, hp_max=SLIME_HP)
        slime.set_speed(60)
        slime.guard(SIGHT_CM, LEASH_CM)
        game.every(game.ticks(BITE_EVERY_S), try_bite, slime, owner=slime)

    @game.on(Joined)
    def welcome(event: Joined) -> None:
        if "hp" not in event.actor.props:
            event.actor.props.update(hp=PLAYER_HP, hp_max=PLAYER_HP)
            go_home(event.actor)

    @game.on(Attacked, Kind.PLAYER)
    def swing(event: Attacked) -> None:
        # A client may attack as often as it likes, so the game sets the pace.
        player = event.actor
        if is_alive(player) and not game.timer(player, "swing"):
            game.after(game.ticks(SWING_EVERY_S), rested, owner=player, name="swing")
            for monster in game.aim(player).circle(REACH_CM, Kind.MONSTER):
                hurt(monster, PLAYER_DAMAGE)

    @game.on(Attacked, Kind.MONSTER)
    def bite(event: Attacked) -> None:
        for player in prey(event.actor)[:1]:
            hurt(player, SLIME_DAMAGE)


def rested() -> None:
    """A player may swing again once this timer has run."""


def is_alive(actor: Actor) -> bool:
    return bool(actor.props.get("hp"))


def prey(slime: Actor) -> list[Actor]:
    near = slime.near(REACH_CM, Kind.PLAYER) if is_alive(slime) else []
    return [player for player in near if is_alive(player)]


def try_bite(slime: Actor) -> None:
    """``act`` shows the attack to the clients, and ``Attacked`` follows."""
    if prey(slime):
        slime.act()


def hurt(victim: Actor, damage: int) -> None:
    if not is_alive(victim):
        return
    victim.props["hp"] = max(0, victim.props["hp"] - damage)
    if not is_alive(victim):
        victim.apply_gate(Gate.DEAD)
        # A timer with a name stays with a player who logs out.
        game = victim.game
        game.after(game.ticks(REVIVE_S), revive, victim, owner=victim, name="revive")


def revive(actor: Actor) -> None:
    actor.props["hp"] = actor.props["hp_max"]
    actor.clear_gate(Gate.DEAD)
    if actor.kind == Kind.PLAYER:
        go_home(actor)


def go_home(player: Actor) -> None:
    """To a place of its own near the spawn point, so that no player hides another."""
    (x, y), angle = player.game.map.spawn_cm, 2.4 * player.id
    player.teleport(round(x + 150 * math.sin(angle)), round(y + 150 * math.cos(angle)))
