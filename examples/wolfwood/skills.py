"""What a player can do in a fight. ``game.aim`` judges each by what that player saw."""

from content import PARALYSE, SHOOT, STEALTH, SWORD, SWORD_ARC_DEGREES, Skill
from health import is_alive
from monsters import provoke, wound

from truestep.game import Actor, Attacked, Game, Gate, Kind, Message
from truestep.sim import Func


def setup(game: Game) -> None:
    game.task(cool_down)
    game.task(reveal)
    game.on(Attacked, Kind.PLAYER)(swing)
    game.on(Message, SHOOT.name)(shoot)
    game.on(Message, PARALYSE.name)(paralyse)
    game.on(Message, STEALTH.name)(hide)


def swing(event: Attacked) -> None:
    player = event.actor
    if (
        event.func == Func.ATTACK
        and can_act(player)
        and take_turn(player, "sword", SWORD.cooldown_s)
    ):
        reveal(player)
        aim = player.game.aim(player)
        for monster in filter(is_alive, aim.cone(SWORD.reach_cm, SWORD_ARC_DEGREES, Kind.MONSTER)):
            wound(monster, SWORD.damage, player)


def shoot(event: Message) -> None:
    player = event.actor
    if target := cast(player, SHOOT, event.data):
        in_the_way = player.game.aim(player).ray(SHOOT.reach_cm, Kind.MONSTER, toward=target)
        wound(next(filter(is_alive, in_the_way), target), SHOOT.damage, player)


def paralyse(event: Message) -> None:
    player = event.actor
    if target := cast(player, PARALYSE, event.data):
        target.apply_gate(Gate.PARALYSIS, player.game.ticks(PARALYSE.lasts_s))
        provoke(target, player)


def hide(event: Message) -> None:
    player, game = event.actor, event.actor.game
    if use(player, STEALTH):
        player.hidden = player.own_props["stealth"] = True
        game.after(game.ticks(STEALTH.lasts_s), reveal, player, owner=player, name="reveal")


def reveal(player: Actor) -> None:
    player.hidden = False
    player.own_props.pop("stealth", None)


def cast(player: Actor, skill: Skill, target_id: object) -> Actor | None:
    """Use a skill on the monster that a client named, and return that; or else None."""
    target = player.game.actor(target_id)
    if not (target and target.kind == Kind.MONSTER and is_alive(target)):
        return None
    if not player.game.aim(player).reaches(target, skill.reach_cm):
        player.send("notice", "That is out of reach.")
        return None
    if not use(player, skill):
        return None
    reveal(player)
    player.broadcast("cast", {"skill": skill.name, "target": target.id})
    return target


def use(player: Actor, skill: Skill) -> bool:
    if not (can_act(player) and take_turn(player, skill.name, skill.cooldown_s)):
        return False
    player.send("cooldown", {"skill": skill.name, "seconds": skill.cooldown_s})
    return True


def can_act(player: Actor) -> bool:
    return is_alive(player) and not player.has_gate(Gate.PARALYSIS)


def take_turn(player: Actor, name: str, cooldown_s: float) -> bool:
    """Start a cooldown, unless it is still running. It is a named timer, so no logout ends it."""
    game = player.game
    if game.timer(player, name):
        return False
    game.after(game.ticks(cooldown_s), cool_down, owner=player, name=name)
    return True


def cool_down() -> None:
    """All that matters is that the timer has gone."""
