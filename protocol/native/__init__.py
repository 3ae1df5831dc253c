"""The native wire's framing, phases and packed records. Its messages are in ``..messages``."""
