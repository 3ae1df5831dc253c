"""Who sees what, and what each viewer has yet to be told."""
