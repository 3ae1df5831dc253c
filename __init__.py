"""Truestep: a deterministic, authoritative, fixed-tick movement server.

The public surface is what each sub-package lists in its ``__all__``.
"""

from .errors import InputError

__all__ = ["InputError", "__version__"]

__version__ = "0.1.0"
"""The release of Truestep, as text."""
