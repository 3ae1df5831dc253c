"""The ``truestep`` command. Thin: it parses arguments, calls the library and prints.

Command modules import the library inside their functions, so that ``--help`` is quick and each
command pays only for what it uses.
"""

import os
import signal

__all__ = ["main"]


def main() -> None:
    """Run the command line."""
    # Linux drops a signal that process 1 has no handler for, as in a container. This one does what
    # SIGTERM does to any other process, from before the slow imports until a command sets its own.
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda number, _frame: os._exit(128 + number))
    from . import app

    app.main()
