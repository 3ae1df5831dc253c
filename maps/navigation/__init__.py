"""Routes: a graph of waypoints over a terrain, and the search on it.

The simulation walks these routes, so every result here is part of the rules.
"""
