"""Monsters: their species, where they spawn, and how they wander and follow."""
