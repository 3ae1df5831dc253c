"""Keeping a file that is the evidence of a failure."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError


class Kept(NamedTuple):
    path: str
    """Empty if the file could be kept nowhere."""
    trouble: str = ""
    """Why it is not in the folder that was asked for."""


def check_keepable(folder: Path) -> None:
    """Raises InputError unless files can be put in a folder, which is not made yet."""
    nearest = next(path for path in (folder, *folder.parents) if _is_there(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        cause = "cannot be written to" if os.path.isdir(nearest) else "is not a folder"
        raise InputError(f"recordings cannot be kept in {folder}: {nearest} {cause}") from error


def _is_there(path: Path) -> bool:
    return path == path.parent or os.path.lexists(path)


def keep(path: Path, folder: Path) -> Kept:
    """Move a file to a folder or, failing that, to a new temporary one. Never raises."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Kept(str(shutil.move(path, folder / path.name)))
    except OSError as error:
        trouble = f"could not be kept in {folder}: {error.strerror or error}"
    try:
        return Kept(str(shutil.move(path, tempfile.mkdtemp(prefix="truestep-kept-"))), trouble)
    except OSError:
        return Kept("", trouble)
