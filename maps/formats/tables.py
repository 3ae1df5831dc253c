"""Reading CSV tables as people and spreadsheets save them.

The separator, the header's line and the decimal mark are worked out from the first lines. A value
that could be read in two ways is refused.
"""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ...errors import InputError
from ...limits import Limit
from .text import decode, shown

TABLE = Limit(2 << 30, "bytes", 8)
"""A table is held whole, as bytes and then as text of up to four bytes a character."""
LINE_CHARACTERS_MAX = 1 << 16
ROWS_MAX = 50_000_000
HEAD_LINES = 200
"""The header must be among this many first lines, which also settle the decimal mark."""

_BLOCK_BYTES = 1 << 20
_LINE = re.compile(rf"(?!\Z)[^\r\n]{{0,{LINE_CHARACTERS_MAX + 1}}}(?:\r\n?|\n)?")
"""It stops just past the limit, so that an endless line is refused quickly."""
_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_GROUPING_GAP = re.compile(r"(?<=[0-9])[ '\u2019](?=[0-9]{3}(?![0-9]))")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?"),
}
_FRACTION = re.compile(r"[+-]?[0-9][0-9.,]*([.,])(?:[0-9]{1,2}|[0-9]{4,})|[+-]?[0-9]{4,}([.,])\d+")
_DIGITS_MAX = 18


@dataclass(frozen=True, slots=True)
class _Layout:
    path: Path
    columns: dict[str, int]
    separator: str
    decimal_mark: str  # empty where the file does not show it
    header: list[str]


@dataclass(frozen=True, slots=True)
class Row:
    """One row. Its errors name the file, the line, the column and the value."""

    line: int
    _cells: list[str]
    _layout: _Layout

    @property
    def where(self) -> str:
        return f"{self._layout.path}, line {self.line}"

    @property
    def columns(self) -> list[str]:
        """The names of all of the table's columns."""
        return list(self._layout.columns)

    @property
    def has_spare_cells(self) -> bool:
        """Whether anything stands past the last column."""
        width = len(self._layout.header)
        return len(self._cells) > width and bool("".join(self._cells[width:]).strip())

    def value(self, column: str) -> int | float | str:
        """The cell as a number if it is one, and otherwise as text."""
        try:
            number = self._decimal(column)
        except InputError:
            return self.text(column)
        return int(number) if number == int(number) else float(number)

    def text(self, column: str) -> str:
        """The cell without surrounding blanks; empty if the cell or the column is absent."""
        index = self._layout.columns.get(column, len(self._cells))
        return self._cells[index].strip() if index < len(self._cells) else ""

    def has_column(self, column: str) -> bool:
        return column in self._layout.columns

    def has(self, column: str) -> bool:
        """Whether the cell holds anything."""
        return bool(self.text(column))

    def number(self, column: str, default: float | None = None) -> float:
        """The cell as a finite number. An empty cell gives ``default``, or else an error."""
        if default is not None and not self.has(column):
            return default
        return float(self._decimal(column))

    def integer(
        self, column: str, default: int | None = None, low: int = -(2**62), high: int = 2**62
    ) -> int:
        """The cell as a whole number (``12.0`` is one) from ``low`` to ``high``."""
        text = self.text(column)
        if default is not None and not text:
            return default
        plain = text.isascii() and text.isdigit() and len(text) <= _DIGITS_MAX
        value = int(text) if plain else self._decimal(column)
        if not low <= value <= high:
            raise self.error(column, f"is outside {low} to {high}")
        if value != int(value):
            raise self.error(column, "is not a whole number")
        return int(value)

    def error(self, column: str, problem: str) -> InputError:
        """An error to raise about a cell. ``problem`` follows the value: "is not a colour"."""
        value = shown(self.text(column)) if self.has(column) else "an empty cell"
        return InputError(f"{self.where}, column {column}: {value} {problem}")

    def _decimal(self, column: str) -> Decimal:
        text = unicodedata.normalize("NFKC", self.text(column)).replace("\u2212", "-")
        text = _GROUPING_GAP.sub("", text.removeprefix("'"))
        if _EITHER_WAY.fullmatch(text):
            mark = self._layout.decimal_mark
            if not mark and "." in text and self._layout.separator == ",":
                mark = "."
            if not mark:
                raise self.error(
                    column, "could hold a decimal mark or a thousands mark: save it without either"
                )
        else:
            grouped = (mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(text))
            mark = next(grouped, "")
        if mark:
            text = text.replace("," if mark == "." else ".", "")
        text = text.replace(",", ".")
        if not _PLAIN_NUMBER.fullmatch(text):
            raise self.error(column, "is not a number")
        if (value := Decimal(text)).adjusted() > _DIGITS_MAX:
            raise self.error(column, "is too large")
        return value


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), rows_max: int = ROWS_MAX
) -> Iterator[Row]:
    """The rows under the first line that names every ``required`` column.

    Give column names in lower case with underscores; the file may write ``Time (ms)`` for
    ``time_ms``. Blank rows, ``#`` comment rows and repeats of the header are skipped. Only a
    ``required`` or ``optional`` column must not be there twice.
    Raises InputError for an unreadable file, no header, or more than ``rows_max`` rows.
    """
    rows = _rows(path, _lines(path, decode(_read(path), "cp1252")), required, optional)
    yield from itertools.islice(rows, rows_max)
    if next(rows, None):
        raise InputError(f"{path}: more than the limit of {rows_max:,} rows")


def header_of(path: Path, text: str, required: Sequence[str]) -> list[str]:
    """The names of a table's columns. Raises InputError if no line names the ``required`` ones."""
    return list(_read_head(path, _lines(path, text), required, ())[0].columns)


def ragged_rows(path: Path, text: str, required: Sequence[str]) -> Iterator[Row]:
    """As ``read_table``, for a table that a game server reads leniently.

    Each line is one row, whatever its quotation marks, and it may have too many cells.
    """
    layout, first, body = _read_head(path, _lines(path, text), required, ())
    for line, written in enumerate(body, first):
        if _holds_data(cells := _split(written, layout.separator), layout):
            yield Row(line, cells, layout)


def _read(path: Path) -> bytes:
    """The content of a file, or of a pipe, whose size is not known beforehand."""
    blocks, size_max = [], TABLE.most
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            while size <= size_max and (block := file.read(_BLOCK_BYTES)):
                blocks.append(block)
                size = max(size, (len(blocks) - 1) * _BLOCK_BYTES + len(block))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    TABLE.check(str(path), size)
    if blocks and blocks[0].startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: this is a workbook or an archive; save it as CSV")
    return b"".join(blocks)


def _lines(path: Path, text: str) -> Iterator[str]:
    for number, line in enumerate((match[0] for match in _LINE.finditer(text)), 1):
        if len(line) > LINE_CHARACTERS_MAX:
            raise InputError(
                f"{path}, line {number}: over the limit of {LINE_CHARACTERS_MAX:,} characters"
            )
        yield line.lstrip("\ufeff").rstrip("\x1a")


def column_name(cell: str) -> str:
    """What a header's cell is called here: in lower case, with underscores between its words."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).casefold()))


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(path: Path, head: list[str], required: Sequence[str]) -> tuple[int, str]:
    """The header's index among the first lines, and the separator."""
    declared = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    separators = declared[1] if declared and declared[1] not in '" \r' else _SEPARATORS
    missing = list(required)
    for index, line in enumerate(head):
        for separator in sorted(separators, key=lambda mark: -line.count(mark)):
            names = {column_name(cell) for cell in _split(line, separator)}
            lacking = [name for name in required if name not in names]
            if not lacking:
                return index, separator
            missing = min(missing, lacking, key=len)
    raise InputError(
        f"{path}: no header line names the column {missing[0]}; "
        f"the columns needed are {', '.join(required)}"
    )


def _decimal_mark(lines: Iterable[str], separator: str) -> str:
    """The decimal mark that the first rows show, if they show one and only one."""
    cells = (cell.strip() for line in lines for cell in _split(line, separator))
    marks = {match[1] or match[2] for cell in cells if (match := _FRACTION.fullmatch(cell))}
    return marks.pop() if len(marks) == 1 else ""


def _read_head(
    path: Path, lines: Iterator[str], required: Sequence[str], optional: Sequence[str]
) -> tuple[_Layout, int, Iterator[str]]:
    """The layout, the number of the line after the header, and the lines from there on."""
    head = list(itertools.islice(lines, HEAD_LINES))
    at, separator = _find_header(path, head, required)
    header = _split(head[at], separator)
    names = [column_name(cell) for cell in header]
    for name in (*required, *optional):
        if names.count(name) > 1:
            raise InputError(f"{path}, line {at + 1}: two columns are named {name}")
    columns: dict[str, int] = {}
    for index, name in enumerate(names):
        if name:
            columns.setdefault(name, index)
    layout = _Layout(path, columns, separator, _decimal_mark(head[at + 1 :], separator), header)
    return layout, at + 2, itertools.chain(head[at + 1 :], lines)


def _holds_data(cells: list[str], layout: _Layout) -> bool:
    return bool("".join(cells).strip()) and cells != layout.header and not _is_comment(cells)


def _rows(
    path: Path, lines: Iterator[str], required: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    layout, first, body = _read_head(path, lines, required, optional)
    reader = csv.reader(body, delimiter=layout.separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            if _holds_data(cells, layout):
                if (row := Row(line, cells, layout)).has_spare_cells:
                    raise InputError(
                        f"{row.where}: {len(cells)} cells under {len(layout.header)} columns; "
                        f"put quotes around a value that holds {layout.separator!r}"
                    )
                yield row
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quotation mark is misplaced ({error})") from None


def _is_comment(cells: list[str]) -> bool:
    # The blank keeps a spreadsheet's "#N/A" from passing for a comment.
    return cells[0] == "#" or cells[0].startswith("# ")
