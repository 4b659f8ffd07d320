"""Find the table in a delimited file or a worksheet: its separator, header and rows."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import pandas as pd

from gsdist.data.cells import tidy
from gsdist.data.files import Advance, is_workbook, text_source, workbook_sheets
from gsdist.data.header import Head
from gsdist.errors import UserError

T = TypeVar("T")
TableSource: TypeAlias = str | Path | pd.DataFrame

_HEAD_LINES = 80
_HEAD_CHARACTERS = 2**22
_BLANK = re.compile(r"[\s,;\"|\x00\x1a]*|```\w*|\"?sep=.\"?[,;\t]*")
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+]?[\d.]+,[\deE+-]+(?![^\s;|])")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt|mittelwert):?", re.I)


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
        start = Head(rows, numbers, spaced=self.separator == " ")
        if not start.is_table:
            raise NotThisSheetError(
                f"{name} holds no table of two or more columns. Separate the columns with commas, "
                "semicolons or tabs."
            )
        place, self.header, units = start.find_header()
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


def describe(source: TableSource) -> str:
    return "The data frame" if isinstance(source, pd.DataFrame) else os.fspath(source)


def read_sheet(source: TableSource, wanted: str | None, read: Callable[[Sheet], T]) -> T:
    """Apply `read` to the file's table, or to the first sheet of a workbook that it accepts.

    A data frame is read as its file would be, index included.
    """
    if isinstance(source, pd.DataFrame):
        lines = source.to_csv(sep="\t").splitlines(keepends=True)
        return read(Sheet(describe(source), partial(_given, lines), "\t"))
    path = Path(source)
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
