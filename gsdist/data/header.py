"""Tell a table's header from the titles above it and the units and data below it."""

import re
from collections import Counter

from gsdist.data.cells import is_gap, looks_numeric, tidy
from gsdist.names import key

_HEAD_COLUMNS = 100
_MOST_TITLES = 12
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|%|°?C|[kmcd]?[gmtl]|d|days?|(k?g|d?t|mg|q|bu|lbs?)/\w+", re.IGNORECASE
)
_TASSEL_ROLES = {"taxa", "data", "factor", "covariate"}


class Head:
    """The first `rows` of a table, with their line `numbers`. The later half counts as data.

    `spaced` says that runs of spaces separate the cells, so that a title splits into cells too.
    """

    def __init__(self, rows: list[list[str]], numbers: list[int], spaced: bool) -> None:
        self._numbers, self._spaced = numbers, spaced
        body = rows[len(rows) // 2 :]
        self._width = Counter(map(len, body)).most_common(1)[0][0]
        self._span = min(max(map(len, body)), _HEAD_COLUMNS)
        columns = list(enumerate(zip(*map(self._cells, body), strict=True)))
        self._used = [place for place, column in columns if 2 * column.count("") <= len(column)]
        self._numeric = [
            place
            for place, column in columns
            if sum(map(looks_numeric, column)) > sum(not is_gap(cell) for cell in column) / 2
        ]
        # R leaves the column of row names out of the header.
        row_names = {len(row) for row in body} == {self._width} and any(
            tidy(row[-1]) for row in body
        )
        self._padded = [row_names and len(row) == self._width - 1 for row in rows]
        self._rows = [[""] * pad + row for pad, row in zip(self._padded, rows, strict=True)]
        self._top = [self._cells(row) for row in self._rows[: len(rows) // 2 + 1]]

    @property
    def is_table(self) -> bool:
        return self._span >= 2 and bool(self._used)

    def find_header(self) -> tuple[int, list[str], bool]:
        """The header's place among the rows, its names, and whether a row of units follows it."""
        places = range(min(len(self._top), len(self._rows) - 1))
        full = [place for place in places if self._is_full(place)] or [0]
        header = full[0]
        if not self._spaced and not self._is_wordy(header):  # perhaps data, below too few names
            header = next(filter(self._names_most_columns, reversed(range(header))), header)
        for place in full[1:_MOST_TITLES]:
            if (
                self._is_wordy(place)
                and not self._holds_units(place)
                and self._may_be_title(header)
            ):
                header = place
        return header, [tidy(cell) for cell in self._rows[header]], self._holds_units(header + 1)

    def _cells(self, row: list[str]) -> list[str]:
        return [tidy(cell) for cell in row[: self._span]] + [""] * (self._span - len(row))

    def _is_full(self, place: int) -> bool:
        lacking = sum(not self._top[place][column] for column in self._used[1:])
        too_long = self._spaced and len(self._rows[place]) > self._width
        return lacking <= len(self._used) // 5 and not too_long

    def _is_wordy(self, place: int) -> bool:
        """Has it words where the data have numbers?"""
        cells = [self._top[place][column] for column in self._numeric]
        return sum(not (is_gap(cell) or looks_numeric(cell)) for cell in cells) > 0.75 * len(cells)

    def _names_most_columns(self, place: int) -> bool:
        names = [name for column in self._used if (name := self._top[place][column])]
        return len(names) > max(1, len(self._used) / 2) and not any(map(looks_numeric, names))

    def _holds_units(self, place: int) -> bool:
        row = self._top[place] if place < len(self._top) else []
        units = [bool(_UNIT.fullmatch(cell)) for cell in row]
        if not any(units) or not self._numeric or any(map(looks_numeric, row)):
            return False
        first = self._used[0]
        return sum(units[c] or not row[c] for c in self._numeric) > len(self._numeric) / 2 and (
            units[first] or key(row[first]) in ("", "unit", "units")
        )

    def _may_be_title(self, place: int) -> bool:
        names = [self._top[place][column] for column in self._used]
        return (
            self._spaced
            or self._padded[place]
            or not self._is_wordy(place)
            or len(set(names)) < len(names)
            or "" in names[1:]
            or names[0].startswith("#")
            or names[0].endswith(":")
            or set(names) <= _TASSEL_ROLES
            or self._numbers[place + 1] > self._numbers[place] + 1
        )
