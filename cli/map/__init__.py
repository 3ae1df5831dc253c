"""``truestep map``."""
