"""The load tool's bots, for each wire and movement model."""
