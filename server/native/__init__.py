"""Serving clients that speak the native protocol."""
