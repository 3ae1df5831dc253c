"""One server on several cores: a cluster of processes, over a store that their parent keeps.

The parent is the *front*. It has the configured ports and the data folder, runs no zone, and
redirects each client to the *worker* that has its zone. It decides which zones each worker offers;
leases, checkpoints and hand-offs are then the cluster's own.
"""
