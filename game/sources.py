"""A game's source files: which it has imported, whether they have changed, and importing afresh.

They are few, so they are simply read again. Unlike the system's notifications, that works in a
container's mounts and on network drives, and however an editor saves.
"""

import contextlib
import importlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from ..errors import InputError
from .code.loading import compile_file, line_of, load_setup, module_name
from .code.reloading import reload_games
from .core import Game, Setup

Version = tuple[int, bytes] | None
"""A file's time of change and its content; None if it cannot be read."""


def _version_of(path: Path) -> Version:
    try:
        return path.stat().st_mtime_ns, path.read_bytes()
    except OSError:
        return None


def _versions_of(paths: Iterable[Path]) -> dict[Path, Version]:
    return {path: _version_of(path) for path in paths}


class _UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile_file(Path(self.path))


class Sources:
    """Within `importing`, it loads and notes each module that comes from the game's folder."""

    def __init__(self, file: str | Path) -> None:
        self._file = Path(file)
        self._folder = self._file.resolve().parent
        self._packages = {module_name(self._file)}
        """The top-level names of the game's modules."""
        self._tried: dict[Path, Version] = {}
        """The files as they were when last loaded, with success or not."""
        self._seen: dict[Path, Version] = {}
        self._has_failed = False

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Python's import system calls this. None leaves a module to the usual finder."""
        package, stem = name.partition(".")[0], self._folder.joinpath(*name.split("."))
        spec = None if package == "truestep" else PathFinder.find_spec(name, path, target)
        file = Path(spec.origin).absolute() if spec and spec.origin else None
        if not spec or file not in (stem.with_suffix(".py"), stem / "__init__.py") or not file:
            return None
        self._packages.add(package)
        self._tried[file] = _version_of(file)
        spec.loader = _UncachedLoader(name, str(file))
        return spec

    def load(self) -> Setup:
        """Run the game's file. The result always sets a game up with the latest good code."""
        self._tried[self._file] = _version_of(self._file)
        self._setup = load_setup(self._file)
        return lambda game: self._setup(game)

    def look(self) -> bool:
        """Whether a file has been changed, and all are as they were at the look before."""
        before, self._seen = self._seen, _versions_of(self._watched())
        is_edited = any(self._tried.get(path) != now for path, now in self._seen.items())
        return is_edited and self._seen == before

    def _watched(self) -> set[Path]:
        """After a failure, the mend may be a module that did not exist."""
        files = set(self._tried.copy())  # a handler may import while another thread looks
        if self._has_failed:
            folders = {self._folder} | {file.parent for file in files if file != self._file}
            files.update(file for folder in folders for file in folder.glob("*.py"))
            files.update(self._folder.glob("*/__init__.py"))
        return files

    def reload(self, games: Iterable[Game]) -> bool:
        """Import the game afresh and give it to the games. On InputError nothing has changed.

        False if a file is being written again, so that it is too early.
        """
        modules, before, self._tried = self._take_modules(), self._tried, {}
        old = self._setup
        importlib.invalidate_caches()
        try:
            self.load()  # first, since a handler of Restored may open a zone
            if _versions_of(self._seen) != self._seen:
                self._put_back(modules, old)
                self._tried = before
                return False
            reload_games(games, self._setup)
        except InputError as error:
            self._put_back(modules, old)
            self._has_failed, self._tried = True, before | self._seen | self._tried
            for _ in range(2):  # a package's __init__.py brings in the rest of its folder
                self._tried = _versions_of(self._watched()) | self._tried
            raise self._with_line(error) from error
        self._has_failed = False
        return True

    def _take_modules(self) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._packages]
        return {name: sys.modules.pop(name) for name in names}

    def _put_back(self, modules: dict[str, ModuleType], setup: Setup) -> None:
        self._setup = setup
        self._take_modules()
        sys.modules.update(modules)

    def _with_line(self, error: InputError) -> InputError:
        """An upgrade's failure comes with none."""
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        line = line_of(self._file, cause)
        return InputError(f"{line}: {error}" if line and ", line " not in str(error) else error)
