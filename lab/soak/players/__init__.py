"""Who plays in a soak: the honest crowd and the cheats, for each movement model."""
