"""The classic movement model: toward a destination, on the ground."""
