"""Whether a game can do without a tick, and whether it has been changed from outside meanwhile."""

from ..core import Game
from ..events import Ticked
from ..saving.formats import digest_of


def has_work(game: Game) -> bool:
    """Whether the coming tick would run any of its code or orders, in a world that is still."""
    return bool(
        game._commands
        or game._mail.incoming
        or game._mail.broadcasts
        or game._changed_props
        or game._handlers.hears(Ticked)
        or game._visibility.needs_tick
        or game.machines
        or game._areas._have_changed
        or game._timers.is_due(game.tick + 1)
        or game._work.needs_ticks
        or game._speeds.is_due(game.tick + 1)
    )


def fingerprint(game: Game) -> object:
    """Covers what ``Game.save`` does, apart from the passing of time."""
    if has_work(game):
        return object()
    actors = game._roster.known.values()
    calls = game._timers.calls.items()
    return digest_of(
        [
            game.version,
            game.data,
            [[actor, actor.data, actor.character] for actor in actors],
            [[number, call.task, call.due, call.args] for number, call in calls],
            list(game._areas),
            hash(game.random.getstate()),
        ]
    )
