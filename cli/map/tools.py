"""The name under which ``cli.app`` imports the map commands."""

from .group import app

__all__ = ["app"]
