"""Running ticks on time, and what gives way under overload."""
