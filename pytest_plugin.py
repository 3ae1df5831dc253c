"""The pytest fixture ``playtest``. pytest loads this at every start, so it imports nothing yet."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .testing import Playtest


class _Unrewritten:
    """pytest rewrites each ``assert`` in a plug-in's package, and numba cannot compile the result.

    This finder stands ahead of pytest's, and gives Truestep's modules the ordinary loader.
    """

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("truestep.") else None


sys.meta_path.insert(0, _Unrewritten)


@pytest.fixture
def playtest() -> "Iterator[Callable[..., Playtest]]":
    """Starts a ``truestep.testing.Playtest`` from the same arguments, and stops it afterwards."""
    from .testing import Playtest

    with contextlib.ExitStack() as started:

        def start(*args: Any, **options: Any) -> Playtest:
            __tracebackhide__ = True
            return started.enter_context(Playtest(*args, **options))

        yield start
