"""Lines for the terminal, which may quote a map's files."""

from collections.abc import Iterable

from ..common import stderr, stdout


def printable(text: str) -> str:
    """Text that may quote a file, whose control characters must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        stderr.print(f"warning: {printable(warning)}", soft_wrap=True)


def say(line: str, style: str | None = None) -> None:
    stdout.print(printable(line), style=style, soft_wrap=True)
