"""Monsters. ``guard`` does the looking, chasing and going home; here are the blows and the loot."""

import math

from content import (
    BLOW_EVERY_S,
    BLOW_REACH_CM,
    BOSS,
    CORPSE_S,
    LEASH_CM,
    RESPAWN_S,
    SIGHT_CM,
    SPECIES,
    Layout,
    Point,
)
from health import hurt, hurt_player, is_alive

from truestep.game import Actor, Aggroed, Attacked, Game, Gate, Kind, Leashed, Removed, Started


def setup(game: Game, layout: Layout) -> None:
    game.task(try_blow)
    game.task(bury)
    game.on(Attacked, Kind.MONSTER)(land_blow)
    game.on(Aggroed)(lambda event: provoke(event.actor, event.target))
    game.on(Leashed)(calm)

    @game.task
    def spawn(name: str, den: Point) -> None:
        species = SPECIES[name]
        monster = game.spawn(*den, name=name, race=species.race, radius_cm=species.radius_cm)
        monster.props.update(hp=species.hp, hp_max=species.hp)
        monster.data["den"] = den
        monster.set_speed(species.speed_percent)
        monster.guard(SIGHT_CM, LEASH_CM)

    @game.on(Started)
    def populate(event: Started) -> None:
        for name, dens in layout.dens.items():
            for den in dens:
                spawn(name, den)

    @game.on(Removed, Kind.MONSTER)
    def respawn_later(event: Removed) -> None:
        if not game.instance:
            game.after(game.ticks(RESPAWN_S), spawn, event.actor.name, event.actor.data["den"])


def provoke(monster: Actor, player: Actor) -> None:
    """Set a monster on a player, unless it is busy with another."""
    if "target" not in monster.data:
        game = monster.game
        monster.data["target"] = player
        monster.follow(player, far_cm=150, near_cm=150)
        game.every(game.ticks(BLOW_EVERY_S), try_blow, monster, owner=monster, name="blow")


def calm(event: Leashed) -> None:
    """It heals as it gives up, so there is no winning by shooting from beyond its leash."""
    monster = event.actor
    if monster.data.pop("target", None):
        monster.game.timer(monster, "blow").cancel()
    if is_alive(monster):
        monster.props["hp"] = monster.props["hp_max"]


def try_blow(monster: Actor) -> None:
    """``act`` shows the blow, and ``Attacked`` follows unless a gate such as Paralysis holds."""
    target = monster.data["target"]
    if is_alive(target) and monster.game.aim(monster).reaches(target, BLOW_REACH_CM):
        monster.face(math.degrees(math.atan2(target.x - monster.x, target.y - monster.y)))
        monster.act()


def land_blow(event: Attacked) -> None:
    monster, game = event.actor, event.actor.game
    target, species = monster.data.get("target"), SPECIES[monster.name]
    if target and is_alive(target) and is_alive(monster):
        if game.random.random() < species.paralysis_chance:
            target.apply_gate(Gate.PARALYSIS, game.ticks(1))
        hurt_player(target, species.damage)


def wound(monster: Actor, damage: int, attacker: Actor) -> None:
    hurt(monster, damage)
    if is_alive(monster):
        provoke(monster, attacker)
        return
    game = monster.game
    game.after(game.ticks(CORPSE_S), bury, monster)
    gold = SPECIES[monster.name].gold
    for player in game.players if game.instance else [attacker]:
        player.own_props["gold"] += gold
        player.send("notice", f"The {monster.name} leaves you {gold} gold.")
    if monster.name == BOSS:
        game.props["goal"] = f"The {BOSS} is dead. Take the way out."
        game.send_to_zone("town", "news", f"{attacker.name} has slain the {BOSS}!")


def bury(monster: Actor) -> None:
    monster.remove()
