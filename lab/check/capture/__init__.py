"""Turning a packet capture of the plain classic dialect into a trace that can be judged."""

from .files import is_capture
from .reading import Capture, Note, read_capture

__all__ = ["Capture", "Note", "is_capture", "read_capture"]
