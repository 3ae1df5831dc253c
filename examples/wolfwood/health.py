"""Hit points: losing them, healing, and a player's death."""

from content import HEALING_PER_S, REVIVE_S

from truestep.game import Actor, Game, Gate, Joined


def setup(game: Game) -> None:
    game.task(heal)
    game.task(revive)

    @game.on(Joined)
    def begin_healing(event: Joined) -> None:
        game.every(game.ticks(1), heal, event.actor, owner=event.actor, name="heal")


def is_alive(actor: Actor) -> bool:
    """By its hit points, since the gate ``DEAD`` is an order, and comes a tick later."""
    return actor.exists and actor.props.get("hp", 0) > 0


def hurt(victim: Actor, damage: int) -> None:
    victim.props["hp"] = max(0, victim.props["hp"] - damage)
    victim.broadcast("hurt", {"damage": damage})
    if not is_alive(victim):
        victim.apply_gate(Gate.DEAD)


def hurt_player(player: Actor, damage: int) -> None:
    hurt(player, damage)
    if not is_alive(player):
        # A timer with a name travels with the player, so logging out neither skips nor loses it.
        game = player.game
        game.after(game.ticks(REVIVE_S), revive, player, owner=player, name="revive")


def heal(player: Actor) -> None:
    if is_alive(player):
        player.props["hp"] = min(player.props["hp"] + HEALING_PER_S, player.props["hp_max"])


def revive(player: Actor) -> None:
    player.props["hp"] = player.props["hp_max"]
    player.clear_gate(Gate.DEAD)
    player.warp("town")
