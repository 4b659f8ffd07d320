"""What every reader gives: samples, markers, and any block of their dosages."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import pandas as pd

from gsdist.errors import UserError
from gsdist.wording import quote

# Gives the names of samples and of markers in other files, which tell a table's orientation.
Known = Callable[[], tuple[Collection[str], Collection[str]]]


@dataclass
class Genotypes:
    samples: list[str]
    markers: pd.DataFrame  # see `calls.marker_table`
    ploidy: int
    dtype: np.dtype
    read: Callable[[slice, slice], np.ndarray]  # (samples, markers) -> sample x marker
    notes: list[str] = field(default_factory=list)
    phenotypes: Callable[[], pd.DataFrame] | None = None  # those in the genotype file itself
    split: np.ndarray | None = None  # markers that stand for one of several alleles of a site


class Spool:
    """Rows parked in a temporary file while a text file streams by, to be read in any order."""

    def __init__(self, file: IO[bytes], width: int) -> None:
        self._file, self.width = file, width
        self._parts: list[tuple[int, int, int, np.dtype]] = []
        self.rows = 0

    def append(self, block: np.ndarray) -> None:
        self._parts.append((self.rows, len(block), self._file.tell(), block.dtype))
        self._file.write(np.ascontiguousarray(block).data)
        self._file.flush()
        self.rows += len(block)

    def parts(self, rows: slice = slice(None)) -> Iterator[tuple[slice, np.ndarray]]:
        """The appended blocks, cut to `rows`. Each is mapped only while in use, to spare memory."""
        start, stop, _ = rows.indices(self.rows)
        for first, length, offset, dtype in self._parts:
            low, high = max(start, first), min(stop, first + length)
            if low < high:
                block = np.memmap(self._file, dtype, "r", offset, (length, self.width))
                yield slice(low, high), np.asarray(block[low - first : high - first])


def refuse_repeats(samples: Sequence[str], place: Callable[[int], str]) -> None:
    """`place` says where in the file the sample of a given number is named."""
    seen: dict[str, int] = {}
    for number, sample in enumerate(samples):
        if not sample:
            raise UserError(f"{place(number)}: a sample has no ID. Give it one, or remove it.")
        if seen.setdefault(sample, number) != number:
            raise UserError(
                f"{place(number)}: the sample ID {quote(sample)} is a duplicate. Rename or remove "
                "one of the two."
            )


def plink_ids(families: Sequence[str], individuals: Sequence[str]) -> list[str]:
    """The IIDs, or FID_IID where an IID is unique only within its family."""
    joined = [f"{family}_{name}" for family, name in zip(families, individuals, strict=True)]
    needed = len(set(individuals)) < len(set(joined)) == len(joined)
    return joined if needed else list(individuals)


def plink_phenotypes(samples: list[str], families: np.ndarray, cells: np.ndarray) -> pd.DataFrame:
    """The sixth column of a .fam or .raw file, with the families, if it has any value."""
    values = pd.Series(pd.to_numeric(cells, errors="coerce"), samples, float)
    values = values.mask(values == -9)
    if values.dropna().isin([0, 1, 2]).all():  # cases and controls, where 0 is unknown
        values = values.mask(values == 0)
    columns = pd.DataFrame({"phenotype": values, "FID": families})
    return columns if values.notna().any() else columns[[]]
