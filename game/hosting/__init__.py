"""A game inside a server's zone: all that passes between the two."""

from .host import held_actors, host_game

__all__ = ["held_actors", "host_game"]
