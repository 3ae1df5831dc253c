"""A game for either release: a flight of stairs west of the spawn, and a lift east of it."""

from truestep.game import Platform, Started


def setup(game):
    x, y = game.map.spawn_cm
    z = round(game.map.height(x, y))

    @game.on(Started)
    def build(event):
        for step in range(1, 9):
            top = x - 500 - 14 * step, y, z + 18 * step
            game.platforms.add(Platform(at=top, size=(600 - 28 * step, 600, 18)))
        lift = Platform(at=(x + 500, y, z), size=(600, 600, 30), route=(0, 0, 300), travel_ms=1500)
        game.platforms.add(lift)
