"""Finding a game's ``setup`` function in a Python file."""

import sys
import traceback
import types
from pathlib import Path

from ...errors import InputError
from ...maps.formats.text import decode
from ..core import Game, Setup
from ..handlers import check_function

_LIBRARY = Path(__file__).resolve().parents[2]


def _is_own(file: Path, folder: Path) -> bool:
    """Whether it is the game's. The game's folder may also hold Truestep, and other libraries."""
    if not file.is_relative_to(folder):
        return False
    holds_truestep = _LIBRARY.is_relative_to(folder) and file.parent != folder
    is_installed = "site-packages" in file.relative_to(folder).parts
    return not is_installed and not (holds_truestep and file.is_relative_to(_LIBRARY))


def line_of(path: Path, error: BaseException) -> str | None:
    """The last line of the game's own code that an error passed through."""
    folder, frames = path.resolve().parent, traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if _is_own(Path(frame.filename), folder)]
    return f"{own[-1].filename}, line {own[-1].lineno}" if own else None


def _blame(path: Path, error: BaseException) -> InputError:
    """The developer's mistake, with its place."""
    if isinstance(error, SyntaxError) and error.lineno:
        return InputError(f"{error.filename or path}, line {error.lineno}: {error.msg}")
    cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return InputError(f"{line_of(path, error) or path}: {cause}")


def compile_file(path: Path) -> types.CodeType:
    """Not through importlib, whose bytecode cache misses an edit made within a second."""
    content = path.read_bytes()
    # ``compile`` obeys a ``coding:`` line in bytes, but refuses UTF-16's NULs.
    return compile(decode(content) if b"\0" in content else content, path, "exec")


def module_name(path: Path) -> str:
    return f"truestep_game_{path.stem}"


def load_setup(file: str | Path) -> Setup:
    """Run a game's file, and return its ``setup``. It may import the modules that lie beside it.

    A failure, here or when the result is called, is an InputError with the file and line.
    """
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file; a game is a Python file with setup(game)")
    name, source = module_name(path), path.resolve()
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(source)
    if str(source.parent) not in sys.path:
        sys.path.append(str(source.parent))
    try:
        exec(compile_file(source), vars(module))
        if not hasattr(module, "setup"):
            raise InputError("it must define a function setup(game)")
        check_function(module.setup)
    except (Exception, SystemExit) as error:
        raise _blame(path, error) from error

    def setup(game: Game) -> None:
        try:
            module.setup(game)
        except (Exception, SystemExit) as error:
            raise _blame(path, error) from error

    return setup
