"""The game of the instances' benchmark: a guard, a trap and a timer in each instance."""

from truestep.game import Circle, Entered, Game, Joined, Kind, Started


def setup(game: Game) -> None:
    @game.task
    def count_second() -> None:
        game.data["seconds"] += 1

    @game.on(Started)
    def start(_event: Started) -> None:
        if game.instance:
            x, y = game.map.spawn_cm
            game.data["seconds"] = 0
            game.spawn(x, y, name="Guard")
            game.areas.add("trap", Circle(x, y, 50), Kind.PLAYER)
            game.every(game.ticks(1), count_second)

    @game.on(Joined)
    def join(event: Joined) -> None:
        event.actor.character.setdefault("hp", 100_000)

    @game.on(Entered, "trap")
    def hurt(event: Entered) -> None:
        event.actor.character["hp"] -= 1
