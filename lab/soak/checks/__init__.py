"""What watches a soak: invariants on every tick, and measures that no refusal shows."""
