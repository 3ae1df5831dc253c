"""What is in a game's world, as its code handles it: actors, areas, properties and platforms."""
