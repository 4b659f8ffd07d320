"""Find the table in a delimited file or a worksheet: its separator, header and rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from gsdist.data.cells import is_gap, key, looks_numeric, tidy
from gsdist.data.files import Advance, is_workbook, text_source, workbook_sheets
from gsdist.errors import UserError

T = TypeVar("T")

_HEAD_LINES = 80
_HEAD_CHARACTERS = 2**22
_HEAD_COLUMNS = 100
_BLANK = re.compile(r"[\s,;\"|\x00\x1a]*|```\w*|\"?sep=.\"?[,;\t]*")
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+]?[\d.]+,[\deE+-]+(?![^\s;|])")
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|%|°?C|[kmcd]?[gmtl]|d|days?|(k?g|d?t|mg|q|bu|lbs?)/\w+", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt|mittelwert):?", re.I)
_TASSEL_ROLES = {"taxa", "data", "factor", "covariate"}


class NotThisSheetError(UserError):
    """The sheet is not the one sought, but a later one of the workbook may be."""


class Sheet:
    """A table as people save it. Titles, units, blank rows and totals are passed over."""

    def __init__(
        self, name: str, lines: Callable[[Advance | None], Iterable[str]], separator: str = ""
    ) -> None:
        self.name = name
        self.notes: list[str] = []
        self._lines = lines
        self.separator = separator
        head, size = [], 0
        for number, line in self._records(None):
            head.append((number, line))
            size += len(line)
            if len(head) == _HEAD_LINES or (size > _HEAD_CHARACTERS and len(head) >= 12):
                break
        if len(head) < 2:
            fault = "has a header but no rows" if head else "is empty"
            raise NotThisSheetError(f"{name} {fault}. Check that it was exported whole.")
        if "\x00\x00" in head[0][1].strip("\x00") or any("\x01" in line for _, line in head):
            raise UserError(f"{name} is not a text table. docs/formats.md lists what can be read.")
        self.separator = separator or _find_separator([line[:20_000] for _, line in head])
        rows = [self.split(line) for _, line in head]
        numbers = [number for number, _ in head]
        place, self.header, units = _find_header(name, rows, numbers, self.separator == " ")
        self.header_line = numbers[place]
        self.first_rows = rows[place + 1 + units :]
        if not self.first_rows:
            raise NotThisSheetError(f"{name} has a header but no rows.")
        self._header_text = head[place][1]
        self._first_line = numbers[place + 1 + units]
        if place:
            self.notes.append(f"{name}: the header is line {self.header_line}.")
        if units:
            self.notes.append(f"{name}: line {numbers[place + 1]} holds units and was skipped.")

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def split(self, line: str) -> list[str]:
        if self.separator == " ":
            line = " ".join(line.split())
        if '"' not in line:
            return line.split(self.separator)
        return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))

    def lines(self, advance: Advance | None = None) -> Iterator[tuple[int, str]]:
        """The number and text of each row."""
        for number, line in self._records(advance):
            if number < self._first_line or line == self._header_text or line.startswith("# "):
                continue
            if _SUMMARY.fullmatch(line[:99].lstrip('\t,;" ').split(self.separator)[0].strip('" ')):
                self.notes.append(f"{self.place(number)} is a total and was skipped.")
            else:
                yield number, line

    def fit(self, cells: list[str], number: int) -> list[str]:
        """The cells of line `number`, one for each name in the header."""
        if self.separator == " " and len(cells) < len(self.header):
            raise UserError(
                f"{self.place(number)} has {len(cells):,} cells, but the header has "
                f"{len(self.header):,}. Between spaces a gap cannot be seen: write NA for it."
            )
        if any(map(tidy, cells[len(self.header) :])):
            raise UserError(
                f"{self.place(number)} has {len(cells):,} cells, but the header on line "
                f"{self.header_line} has {len(self.header):,}. Put quotes around any cell that "
                "holds the separator."
            )
        return cells[: len(self.header)] + [""] * (len(self.header) - len(cells))

    def _records(self, advance: Advance | None) -> Iterator[tuple[int, str]]:
        """Lines that are not blank, joined where a quoted cell holds a line break."""
        lines = enumerate(self._lines(advance), 1)
        for number, line in lines:
            joined = 0
            while '"' in line and line.count('"') % 2 and _ends_inside_quotes(line):
                _, more = next(lines, (0, ""))
                if not more or (joined := joined + 1) > 20:
                    raise UserError(f"{self.place(number)}: a quote opens and is never closed.")
                line += more
            line = line.rstrip("\r\n")
            if not _BLANK.fullmatch(line):
                yield number, line.replace("\n", " ")


def read_sheet(path: Path, wanted: str | None, read: Callable[[Sheet], T]) -> T:
    """Apply `read` to the file's table, or to the first sheet of a workbook that it accepts."""
    if not is_workbook(path):
        return read(Sheet(str(path), text_source(path)))
    faults = []
    for name, lines in workbook_sheets(path, wanted):
        try:
            sheet = Sheet(f"{path}, sheet {tidy(name)}", partial(_given, lines), "\t")
            sheet.notes.append(f"Read {sheet.name}.")
            return read(sheet)
        except NotThisSheetError as fault:
            faults.append(str(fault))
    raise UserError("\n".join(faults) or f"{path} has no visible sheet. Name one with --sheet.")


def _given(lines: list[str], _: Advance | None) -> list[str]:
    return lines


def _ends_inside_quotes(line: str) -> bool:
    """An inch mark in the middle of a cell opens nothing."""
    before = line.replace('""', "").rpartition('"')[0]
    return not before or before[-1] in ",;\t| "


def _find_separator(lines: list[str]) -> str:
    """The mark that most lines hold, not counting decimal commas; else runs of white space."""
    if any(re.match(r"#?FID +IID\b", line) for line in lines):
        return " "
    bare = [_QUOTED.sub("x", line) for line in lines]
    bare = [_DECIMAL_COMMA.sub("0", line) if re.search(r"[\s;|]", line) else line for line in bare]
    body = bare[len(bare) // 2 :]
    usual = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in body) >= len(body)]
    return max(usual, key=lambda mark: sum(mark in line for line in bare), default=" ")


def _find_header(
    name: str, rows: list[list[str]], numbers: list[int], spaced: bool
) -> tuple[int, list[str], bool]:
    """The header's place among `rows`, its names, and whether a row of units follows it."""
    body = rows[len(rows) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    span = min(max(map(len, body)), _HEAD_COLUMNS)

    def cells(row: list[str]) -> list[str]:
        return [tidy(cell) for cell in row[:span]] + [""] * (span - len(row))

    columns = list(zip(*map(cells, body), strict=True))
    used = [place for place, column in enumerate(columns) if 2 * column.count("") <= len(column)]
    numeric = [
        place
        for place, column in enumerate(columns)
        if sum(map(looks_numeric, column)) > sum(not is_gap(cell) for cell in column) / 2
    ]
    if span < 2 or not used:
        raise NotThisSheetError(
            f"{name} holds no table of two or more columns. Separate the columns with commas, "
            "semicolons or tabs."
        )
    # R leaves the column of row names out of the header.
    row_names = all(len(row) == width for row in body) and any(tidy(row[-1]) for row in body)
    padded = [row_names and len(row) == width - 1 for row in rows]
    rows = [[""] * pad + row for pad, row in zip(padded, rows, strict=True)]
    top = [cells(row) for row in rows[: len(rows) // 2 + 1]]

    def fills(place: int) -> bool:
        lacking = sum(not top[place][column] for column in used[1:])
        return lacking <= len(used) // 5 and not (spaced and len(rows[place]) > width)

    def wordy(place: int) -> bool:
        words = [top[place][column] for column in numeric]
        return sum(not (is_gap(w) or looks_numeric(w)) for w in words) > 0.75 * len(numeric)

    def names_most(place: int) -> bool:
        names = [name for column in used if (name := top[place][column])]
        return len(names) > max(1, len(used) / 2) and not any(map(looks_numeric, names))

    def units(place: int) -> bool:
        row = top[place] if place < len(top) else []
        return any(_UNIT.fullmatch(cell) for cell in row) and (
            bool(numeric)
            and not any(looks_numeric(cell) for cell in row)
            and sum(bool(_UNIT.fullmatch(row[c])) or not row[c] for c in numeric) > len(numeric) / 2
            and (key(row[used[0]]) in ("", "unit", "units") or bool(_UNIT.fullmatch(row[used[0]])))
        )

    def doubtful(place: int) -> bool:
        names = [top[place][column] for column in used]
        return (
            spaced
            or padded[place]
            or not wordy(place)
            or len(set(names)) < len(names)
            or "" in names[1:]
            or names[0].startswith("#")
            or names[0].endswith(":")
            or set(names) <= _TASSEL_ROLES
            or numbers[place + 1] > numbers[place] + 1
        )

    full = [place for place in range(min(len(top), len(rows) - 1)) if fills(place)] or [0]
    header = full[0]
    if not spaced and not wordy(header):  # perhaps data, below a header that lacks some names
        header = next((place for place in reversed(range(header)) if names_most(place)), header)
    for place in full[1:12]:
        if wordy(place) and not units(place) and doubtful(header):
            header = place
    return header, [tidy(cell) for cell in rows[header]], units(header + 1)
