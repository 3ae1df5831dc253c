"""Where log lines go: standard error, as text or as JSON, from a thread of their own.

If the reader stalls, lines are dropped and the tick is not delayed.
"""

import contextlib
import datetime
import json
import logging
import queue
import sys
import threading
from collections.abc import Iterator

from .config import LogConfig

LINES_WAITING_MAX = 10_000
"""Further lines are dropped, and a later line says how many."""
_FLUSH_S = 2
_CHATTY_LIBRARIES = ("numba", "asyncio", "aiohttp", "nats", "picows", "truestep.server.picows")
"""Kept at WARNING: their debug output floods the log, and could show what clients send."""
_SAID_BY_THE_FRONT = ("world", "world_warning", "map_warning", "map_left_out", "no_tls")
"""Each worker would say them again."""


class JsonFormatter(logging.Formatter):
    """One object a line: ``time``, ``level``, ``event``, and the event's own fields."""

    def __init__(self, worker: int = 0) -> None:
        super().__init__()
        self._origin = {"worker": worker} if worker else {}

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.datetime.fromtimestamp(record.created, datetime.UTC)
        line = {
            "time": time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "event": getattr(record, "event", "message"),
            **self._origin,
        }
        fields = getattr(record, "fields", None)
        if fields is None:
            fields = {"logger": record.name, "message": record.getMessage()}
        line |= {f"{key}_" if key in line else key: value for key, value in fields.items()}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Background(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str | threading.Event | None] = queue.Queue(LINES_WAITING_MAX)
        self._dropped = 0
        # Unbuffered and our own: a blocked write must not hold the lock of ``sys.stderr``.
        self._stream = open(sys.stderr.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115
        threading.Thread(target=self._write_forever, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._dropped:
                text = {"msg": f"{self._dropped} log lines were dropped", "name": "truestep"}
                warning = logging.makeLogRecord(text | {"levelname": "WARNING"})
                self._lines.put_nowait(self.format(warning))
                self._dropped = 0
            self._lines.put_nowait(self.format(record))
        except queue.Full:
            self._dropped += 1
        except Exception:  # a line that cannot be formatted must not fail its caller
            self.handleError(record)

    def _write_forever(self) -> None:
        while (line := self._lines.get()) is not None:
            if isinstance(line, threading.Event):
                line.set()
                continue
            with contextlib.suppress(OSError):  # a full disk, or a reader that has gone
                self._stream.write(f"{line}\n".encode(errors="backslashreplace"))

    def flush(self) -> None:
        written = threading.Event()
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(written)
            written.wait(_FLUSH_S)

    def finish(self) -> None:
        self.flush()
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(None)
        self.close()


@contextlib.contextmanager
def logging_to_stderr(config: LogConfig, worker: int = 0) -> Iterator[None]:
    """Send every logger's lines to standard error while the block runs. A worker's name it."""
    handler, root = _Background(), logging.getLogger()
    text = logging.Formatter(
        f"%(asctime)s %(levelname)s {f'[{worker}] ' * bool(worker)}%(message)s"
    )
    handler.setFormatter(JsonFormatter(worker) if config.format == "json" else text)
    if worker:
        handler.addFilter(lambda record: getattr(record, "event", "") not in _SAID_BY_THE_FRONT)
    root.addHandler(handler)
    root.setLevel(config.level.upper())
    for name in _CHATTY_LIBRARIES:
        logging.getLogger(name).setLevel(max(root.level, logging.WARNING))
    try:
        yield
    finally:
        root.removeHandler(handler)
        handler.finish()


def flush_logs() -> None:
    """Wait, briefly, until the lines so far are written."""
    for handler in logging.getLogger().handlers:
        handler.flush()
