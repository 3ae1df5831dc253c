"""A game's own source: loading it, watching it and replacing it."""
