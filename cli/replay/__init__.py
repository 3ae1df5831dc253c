"""``truestep replay``."""
