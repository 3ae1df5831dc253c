"""``truestep bench``."""
