"""A classic client in floating point. It shares no code with the server, on purpose."""
