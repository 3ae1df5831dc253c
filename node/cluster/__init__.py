"""Many nodes as one world, through the key-value store of NATS JetStream.

The store need only offer compare-and-set: every write names the revision that it replaces.
A node holds one lease; the roster gives zones to the holders of leases; and a character's record
names the one node that may play it. When a lease is revoked, its zones and characters
are free.
"""
