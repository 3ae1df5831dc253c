"""Advice for a client's author: the habits in its packets that go against the protocol.

It only watches, so it changes no verdict. Lag and stalls can make any one packet look wrong, so a
habit is named only if it shows in most of the cases where it could.
"""

from .adviser import Adviser
from .conduct import Advice, Spot

__all__ = ["Advice", "Adviser", "Spot"]
