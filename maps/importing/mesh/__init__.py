"""Levels made of triangles: reading glTF, and finding the ground and the walls in it."""
