"""Verifies recordings, by default the golden ones, with nothing installed but what replays need."""

import platform
import sys
from pathlib import Path

from truestep.replay import verify

ADVICE = """The simulation no longer gives a released recording's results. Put the new behaviour
behind a new rules version, as docs/internals/architecture.md describes."""


def main():
    files = sys.argv[1:] or sorted(Path(__file__).parent.glob("*.tsr"))
    if not files:
        sys.exit("There is no golden recording.")
    for path in map(Path, files):
        result = verify(path)
        if not result.ok or result.truncated:
            sys.exit(f"{result}\n{ADVICE}")
        print(
            f"{path.name}: {result.ticks} ticks verified under Python {platform.python_version()}"
        )


if __name__ == "__main__":
    main()
