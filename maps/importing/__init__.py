"""Making a map folder from arrays. ``truestep map import`` does the same from files."""

from ..places import Place
from .level import Level, Report
from .writing import write_level

__all__ = ["Level", "Place", "Report", "write_level"]
