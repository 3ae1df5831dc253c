"""The game of ``truestep bench props``: every player's hit points change twice a second."""

import collections

from truestep.game import Actor, Game, Joined, Left, Ticked

CHANGES_PER_S = 2


def setup(game: Game) -> None:
    line: collections.deque[Actor] = collections.deque()
    owed = 0.0

    @game.on(Joined)
    def join(event: Joined) -> None:
        line.append(event.actor)

    @game.on(Left)
    def leave(event: Left) -> None:
        line.remove(event.actor)

    @game.on(Ticked)
    def wound(event: Ticked) -> None:
        nonlocal owed
        count, owed = divmod(owed + len(line) * CHANGES_PER_S / game.world.rules.tick_hz, 1)
        for _ in range(int(count)):
            line[0].props["hp"] = 1_000 + event.tick % 1_000
            line.rotate(-1)
