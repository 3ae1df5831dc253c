"""Reading Metin2's text files, and finding files whatever the case of their names.

Tokens are separated by ASCII blanks only, so the bytes of a Korean comment never split a word.
Double quotes hold one token and have no escapes. A file is measured before it is read.
"""

import contextlib
import csv
import json
import logging
import math
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import EncodingDetector, UnicodeDammit

from ...errors import InputError

TEXT_BYTES_MAX = 8 << 20
"""The largest text file that is read. Real ones stay under a tenth of this."""

_LINE_END = re.compile(r"\r*\n|\r")
# Ctrl-Z is the end mark of DOS editors, and a byte order mark turns up inside joined files.
_TOKEN = re.compile(r'"([^"]*)"?|([^ \t\v\f\0\x1a\ufeff]+)')
_WHOLE = re.compile(r"([+-]?[0-9]{1,19})(?:\.0*)?")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_SHOWN_CHARACTERS_MAX = 40
_FOLDERS_UP = 3  # group.txt lies beside map/, and a map may be nested once inside that

# It warns of replaced characters for every empty file, and ``decode`` never lets it replace one.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class Line(NamedTuple):
    """A line that holds at least one token. ``number`` counts from 1."""

    number: int
    tokens: list[str]


def read_bytes(path: Path, bytes_max: int) -> bytes:
    """A regular file's content. Raises InputError if it is unreadable or over ``bytes_max``."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: not a regular file")
        if status.st_size > bytes_max:
            raise InputError(f"{path}: {status.st_size:,} bytes, over the limit of {bytes_max:,}")
        with path.open("rb") as file:
            return file.read(status.st_size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def decode(data: bytes, code_page: str = "latin-1") -> str:
    """A file's text, by the first that fits: UTF-8, 16 or 32, ``code_page``, Latin-1.

    Latin-1 fits any bytes, so the library never goes on to guess. Map digests are taken of this
    text, so a change here is a change of the rules.
    """
    encodings = [json.detect_encoding(data), code_page, "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def decode_as(data: bytes, code_page: str) -> str:
    """A file's text in the code page that a setting gives, unless it has a byte order mark.

    Bytes that do not fit become U+FFFD, so that one bad name spoils no other.
    """
    data, marked = EncodingDetector.strip_byte_order_mark(data)
    return data.decode(marked or code_page, "replace")


def check_code_page(code_page: str) -> None:
    """Raises InputError, for a setting named ``encoding``, unless Python has the code page."""
    try:
        decode_as(b"\xff", code_page)
    except (LookupError, ValueError):
        raise InputError(
            f"encoding is {shown(code_page)}, which is not a code page such as cp1250 or utf-8"
        ) from None


def tokenise(text: str, comments: tuple[str, ...] = ()) -> Iterator[Line]:
    """The lines that hold tokens. Outside quotes, any of ``comments`` ends a line's tokens."""
    for number, line in enumerate(_LINE_END.split(text), 1):
        tokens = []
        marks = [mark for mark in comments if mark in line]
        for quoted, bare in _TOKEN.findall(line):
            starts = [bare.index(mark) for mark in marks if mark in bare] if marks else None
            if starts:
                tokens += [bare[: min(starts)]] if min(starts) else []
                break
            tokens.append(bare or quoted)
        if tokens:
            yield Line(number, tokens)


def read_lines(
    path: Path, comments: tuple[str, ...] = (), bytes_max: int = TEXT_BYTES_MAX
) -> Iterator[Line]:
    """A file's lines as tokens. Raises InputError if it is unreadable or over ``bytes_max``."""
    return tokenise(decode(read_bytes(path, bytes_max)), comments)


def read_cells(path: Path, code_page: str, bytes_max: int) -> Iterator[Line]:
    """The tab-separated cells of each line that has any. Raises InputError as ``read_lines``."""
    text = decode_as(read_bytes(path, bytes_max), code_page)
    for number, line in enumerate(_LINE_END.split(text), 1):
        try:
            cells = next(csv.reader([line.strip(" \ufeff\x1a")], delimiter="\t"), [])
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if "".join(cells).strip():
            yield Line(number, [cell.strip() for cell in cells])


def parse_entries(lines: Iterator[Line]) -> dict[str, list[str]]:
    """The values under each lower-cased key. The first of a repeated key counts.

    ``Start NAME`` up to a line that begins with ``End`` is one entry, with a flat list of values.
    """
    entries: dict[str, list[str]] = {}
    for _, (key, *values) in lines:
        if key.lower() == "start" and values:
            key, values = values[0], []
            for _, tokens in lines:
                if tokens[0].lower() == "end":
                    break
                values += tokens
        entries.setdefault(key.lower(), values)
    return entries


def read_entries(path: Path, bytes_max: int = TEXT_BYTES_MAX) -> dict[str, list[str]]:
    """A file of keys and values, such as setting.txt or areadata.txt. See ``parse_entries``."""
    return parse_entries(read_lines(path, bytes_max=bytes_max))


def shown(token: str) -> str:
    """A token for a message: quoted, cut short, and with no control characters."""
    if len(token) > _SHOWN_CHARACTERS_MAX:
        return repr(token[:_SHOWN_CHARACTERS_MAX]) + "..."
    return repr(token)


def to_integer(token: str, where: str, low: int = -(2**31), high: int = 2**31 - 1) -> int:
    """A whole number from ``low`` to ``high``; otherwise InputError, beginning with ``where``."""
    if token.isascii() and token.isdigit() and len(token) < 10 and low <= int(token) <= high:
        return int(token)  # nearly all, of which a server's spawn files hold a few hundred thousand
    match = _WHOLE.fullmatch(token)
    if not match:
        raise InputError(f"{where}: {shown(token)} is not a whole number")
    if not low <= (value := int(match[1])) <= high:
        raise InputError(f"{where}: {value} is outside {low} to {high}")
    return value


def to_float(token: str, where: str) -> float:
    """A finite number with a decimal point or comma; otherwise InputError, as ``to_integer``."""
    if _DECIMAL.fullmatch(token) and math.isfinite(value := float(token.replace(",", "."))):
        return value
    raise InputError(f"{where}: {shown(token)} is not a number")


def list_folder(folder: Path) -> dict[str, Path]:
    """A folder's entries by lower-cased name, sorted; empty if there is no such folder.

    Of names that differ only in case, the last in code point order (all lower case) is kept.
    """
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    names.sort(key=lambda name: (name.lower(), name))
    return {name.lower(): folder / name for name in names}


def find_file(folder: Path, relative: str) -> Path | None:
    """The file or folder at a relative path, in any case and with either slash, or None.

    Each part must be an entry of its folder, so ``..`` never leads out of ``folder``.
    """
    for part in re.split(r"[\\/]+", relative.strip("\\/")):
        found = list_folder(folder).get(part.lower())
        if found is None:
            return None
        folder = found
    return folder


def nearest_file(folder: Path, name: str) -> Path | None:
    """A file that many maps share: in a map's folder, or in one of the three above it."""
    for parent in [folder, *folder.resolve().parents[:_FOLDERS_UP]]:
        with contextlib.suppress(InputError):  # a folder above may not be ours to list
            if path := find_file(parent, name):
                return path
    return None
