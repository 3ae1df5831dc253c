"""Many nodes as one world, through a key-value store: NATS JetStream's, or one server's own.

The store need only offer compare-and-set: every write names the revision that it replaces.
A node holds one lease; the roster gives zones to the holders of leases; each zone has a checkpoint
that only its latest node can replace; and a character's record names the one zone that has it.
When a lease is revoked, its zones come back elsewhere from their checkpoints.
"""
