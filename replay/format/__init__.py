"""A recording's bytes: its header, records and files."""
