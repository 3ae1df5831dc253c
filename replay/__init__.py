"""Recordings: writing them as a world runs, and checking, replaying and recovering from them."""

from .format.reader import Recording
from .format.writer import RecordSettings
from .recorder import Recorder
from .recovery import Recovered, recover
from .replayer import Refusal, Replayer
from .tools.spans import Span
from .verification import Verification, verify

__all__ = [
    "RecordSettings",
    "Recorder",
    "Recording",
    "Recovered",
    "Refusal",
    "Replayer",
    "Span",
    "Verification",
    "recover",
    "verify",
]
