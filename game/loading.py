"""Finding a game's ``setup`` function in a Python file."""

import sys
import traceback
import types
from pathlib import Path

from ..errors import InputError
from ..maps.formats.text import decode
from .core import Game, Setup
from .handlers import check_function


def _blame(path: Path, error: BaseException) -> InputError:
    """The developer's mistake, at the last line of their own code that it passed through."""
    if isinstance(error, SyntaxError) and error.lineno:
        return InputError(f"{error.filename or path}, line {error.lineno}: {error.msg}")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == path.resolve().parent]
    place = f"{own[-1].filename}, line {own[-1].lineno}" if own else path
    cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return InputError(f"{place}: {cause}")


def _read(path: Path) -> str | bytes:
    """Source for ``compile``, which obeys a ``coding:`` line in bytes but refuses UTF-16's NULs."""
    content = path.read_bytes()
    return decode(content) if b"\0" in content else content


def load_setup(file: str | Path) -> Setup:
    """Run a game's file, and return its ``setup``. It may import the modules that lie beside it.

    A failure, here or when the result is called, is an InputError with the file and line.
    """
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file; a game is a Python file with setup(game)")
    name, source = f"truestep_game_{path.stem}", path.resolve()
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(source)
    if str(source.parent) not in sys.path:
        sys.path.append(str(source.parent))
    try:
        # Not through importlib, whose bytecode cache misses an edit made within a second.
        exec(compile(_read(source), source, "exec"), vars(module))
        if not hasattr(module, "setup"):
            raise InputError("it must define a function setup(game)")
        check_function(module.setup)
    except Exception as error:
        raise _blame(path, error) from error

    def setup(game: Game) -> None:
        try:
            module.setup(game)
        except Exception as error:
            raise _blame(path, error) from error

    return setup
