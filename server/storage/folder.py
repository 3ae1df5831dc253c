"""The data folder: keeping a second server out of it, and making it again if it is taken away."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

from ...errors import InputError
from .database import blamed, copy_database, file_id, is_blank, open_existing

CHARACTERS_FILE = "characters.db"
ACCOUNTS_FILE = "accounts.db"
RECORDINGS_FOLDER = "recordings"
ACCESS_FILE = "admin.json"
LOCK_FILE = "lock"
MADE_AGAIN = "it was deleted or moved, with the earlier recordings, and is made again"


def _lock(folder: Path) -> sqlite3.Connection:
    """SQLite's lock works on every platform, and the system frees it however the process ends."""
    with blamed(folder / LOCK_FILE):
        lock = sqlite3.connect(folder / LOCK_FILE, timeout=0, check_same_thread=False)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{folder}: another server is using this data folder") from None
            raise
    return lock


class Folder:
    """One thread at a time may call ``keep`` and ``close``."""

    def __init__(self, path: Path, accounts: Path | None) -> None:
        """The database ``accounts`` is held open, so that it can be put back with the folder."""
        self.path = path
        self.put_back: list[Callable[[], object]] = []
        """Called by ``keep`` once it has made the folder again."""
        self._held = contextlib.ExitStack()
        self._accounts: tuple[sqlite3.Connection, Path] | None = None
        self._made_again = False
        with contextlib.ExitStack() as undo:
            undo.callback(self.close)
            self._claim()
            if accounts and not is_blank(accounts):
                database = self._held.enter_context(contextlib.closing(open_existing(accounts)))
                database.execute("PRAGMA user_version").fetchone()  # opens its log too
                self._accounts = database, accounts
            undo.pop_all()

    def _claim(self) -> None:
        with contextlib.suppress(FileExistsError):
            self.path.mkdir(mode=0o700, parents=True)
        if not self.path.is_dir():
            raise InputError(f"{self.path}: the data folder is a file")
        self._held.callback(_lock(self.path).close)
        self._ids = file_id(self.path), file_id(self.path / LOCK_FILE)

    def keep(self) -> None:
        """Make and lock the folder again if need be. Raises InputError or OSError."""
        if (file_id(self.path), file_id(self.path / LOCK_FILE)) == self._ids:
            return
        self._claim()
        if not (self.path / CHARACTERS_FILE).exists():  # or else only the lock had gone
            self._made_again = True
            self.path.chmod(0o700)  # a recorder may have been first to make it
            for write in self.put_back:
                write()
        if self._accounts and not self._accounts[1].exists():
            copy_database(*self._accounts)

    def take_notice(self) -> bool:
        """Whether it has been made again since this was last asked."""
        made_again, self._made_again = self._made_again, False
        return made_again

    def close(self) -> None:
        self._held.close()
