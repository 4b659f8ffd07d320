"""One pass over a genotype table, before it is known what its cells mean."""

from functools import partial
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.data.cells import tidy
from gsdist.data.formats import coding, tokens
from gsdist.data.formats.layout import Layout
from gsdist.data.formats.source import Spool
from gsdist.data.options import ReadOptions
from gsdist.data.sheets import Sheet
from gsdist.data.tables import Table
from gsdist.errors import UserError
from gsdist.progress import progress
from gsdist.wording import quote

_BATCH_CHARACTERS = 2**23


class Scan:
    """One pass over the table: its calls go to a spool, its other columns to a `Table`."""

    def __init__(
        self, sheet: Sheet, layout: Layout, scratch: IO[bytes], options: ReadOptions
    ) -> None:
        self.sheet, self.layout = sheet, layout
        self.columns = sheet.header[layout.calls]
        self.spool = Spool(scratch, len(self.columns))
        self.vocabulary = tokens.Vocabulary(len(self.columns), partial(coding.value, options))
        others, batch, size = {}, dict[int, str](), 0
        with progress(f"Reading {sheet.name}", 1) as bar:
            lines = sheet.lines(bar.advance)
            described = [self._split(*line)[1] for line in islice(lines, len(layout.map_rows))]
            for number, line in lines:
                others[number], batch[number] = self._split(number, line)
                size += len(line)
                if size > _BATCH_CHARACTERS:
                    self._store(batch)
                    batch, size = {}, 0
        if batch:
            self._store(batch)
        if not others:
            raise UserError(f"{sheet.name} has a header but no rows of calls.")
        self.others = Table(
            sheet, [sheet.header[place] for place in layout.others], others, options
        )
        cells = zip(*(row.split("\t") for row in described), strict=True)
        # R/qtl's map runs along the header, so its "lines" are all that one.
        rows = dict(enumerate(map(list, cells)))
        self.map = Table(sheet, layout.map_rows, rows, options)
        self.map.lines[:] = sheet.header_line + len(described)

    def _store(self, batch: dict[int, str]) -> None:
        block = self.vocabulary.scan(list(batch.values()))
        if block.dtype.kind == "f" and np.isinf(block).sum() > np.isfinite(block).sum():
            # Letters, then, and what made them too long or too many for codes is no call.
            longest = {number: max(row.split("\t"), key=len) for number, row in batch.items()}
            number = max(longest, key=lambda number: len(longest[number]))
            raise UserError(
                f"{self.sheet.place(number)}: {quote(longest[number])} is no genotype. Mend it, or "
                "remove the columns that hold no calls."
            )
        self.spool.append(block)

    def _split(self, number: int, line: str) -> tuple[list[str], str]:
        """The cells beside the calls, and the calls with tabs between them."""
        sheet, (start, stop) = self.sheet, (self.layout.calls.start, self.layout.calls.stop)
        mark = sheet.separator
        *left, body = line.split(mark, start)
        body, *right = body.rsplit(mark, len(sheet.header) - stop)
        plain = '"' not in body and all(cell.count('"') in (0, 2) for cell in left + right)
        if plain and (mark == "\t" or "\t" not in line):
            body = body.replace(mark, "\t")
            spaced = mark == " " and ("  " in line or line != line.strip())
            if (
                not spaced
                and len(left + right) == len(self.layout.others)
                and body.count("\t") + 1 == stop - start
            ):
                return left + right, body
        cells = sheet.split(line)
        if len(cells) < stop:
            raise UserError(
                f"{sheet.place(number)} has {len(cells):,} cells, but the header has {stop:,}: "
                f"{quote(line)}. Mend or remove the line."
            )
        cells = sheet.fit(cells, number)
        body = "\x01".join(cells[start:stop]).replace("\t", " ").replace("\x01", "\t")
        return cells[:start] + cells[stop:], body

    def values(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """Distinct values among the spool's floats, to the hundredth; counts; are all whole?"""
        found, whole = pd.Series(dtype=float), True
        for _, part in self.spool.parts():
            if part.dtype.kind == "f":
                whole = whole and calls.is_whole(part[np.isfinite(part)])
                found = found.add(pd.Series(_rounded(part).ravel()).value_counts(), fill_value=0)
        return found.index.to_numpy(np.float32), found.to_numpy(np.int64), whole

    def tally(self, by_row: bool) -> np.ndarray:
        """How often each marker has each token."""
        markers = self.spool.rows if by_row else self.spool.width
        counts = np.zeros((markers, len(self.vocabulary.counts)), np.int32)
        for rows, part in self.spool.parts():
            if part.dtype.kind != "f":
                tokens.tally(part, by_row, counts[rows] if by_row else counts)
        return counts

    def refuse(self, fault: coding.NoGenotypeError, values: np.ndarray) -> UserError:
        """Name the first cell with a wrong token, or with a wrong one of the float `values`."""
        wrong_tokens, wrong_values = np.split(fault.is_wrong, [len(self.vocabulary.counts)])
        for rows, part in self.spool.parts():
            floats = part.dtype.kind == "f"
            wrong = np.isin(_rounded(part), values[wrong_values]) if floats else wrong_tokens[part]
            if wrong.any():
                row, column = np.unravel_index(wrong.argmax(), wrong.shape)
                number = self.others.lines[rows.start + row]
                break
        line = next(line for at, line in self.sheet.lines() if at == number)
        cell = tidy(self.sheet.split(line)[self.layout.calls][column])
        return UserError(
            f"{self.sheet.place(number)}, column {quote(self.columns[column])}: "
            f"{quote(cell)} {fault.why}"
        )


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.round(values, 2)
