"""Candidates for selection, in any format, as complete rows over the training markers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.data.cleaning import gap_pattern
from gsdist.data.formats import open_genotypes
from gsdist.data.formats.source import Genotypes
from gsdist.data.maps import place_by_name
from gsdist.data.matching import match_markers, reversed_coding
from gsdist.data.options import DEFAULTS, ReadOptions
from gsdist.data.sheets import TableSource, describe
from gsdist.errors import UserError
from gsdist.spans import spans
from gsdist.wording import counted, examples

if TYPE_CHECKING:
    import xarray as xr

_CHECKED_ROWS, _CHECKED_MARKERS = 1000, 5000
_ROWS_WORTH_A_PASS = 1024


class Candidates:
    """Made by `read_candidates`."""

    def __init__(
        self,
        name: str,
        source: Genotypes,
        markers: pd.DataFrame,
        training: np.ndarray,
        account: "xr.Dataset",
        min_overlap: float,
    ) -> None:
        self.samples = source.samples  # all in the file; `blocks` passes over those in `left_out`
        self.left_out: list[str] = []
        self._name, self._source, self._names = name, source, markers.index
        self._training = training
        self._ploidy = int(account.attrs["ploidy"])
        self._knn = account.attrs["impute"] == "knn"
        self._max_missing = float(account.attrs["max_sample_missing"])
        self._fallback = account["fallback"].values[account["marker_dropped"].values == ""]
        self._by_pattern: dict[int, list[int]] = {}
        patterns = account["gap_pattern"].values[account["sample_dropped"].values == ""]
        for row, pattern in enumerate(patterns.tolist()):
            self._by_pattern.setdefault(pattern, []).append(row)
        self._dtype = np.result_type(source.dtype, training.dtype)
        self._match = match_markers(markers, source.markers, source.split)
        self._found = np.flatnonzero(self._match.column >= 0)
        self._imputed = 0
        self._check_overlap(min_overlap)
        self._check_coding()

    @property
    def notes(self) -> list[str]:
        """What was matched, flipped, imputed and left out; final once all blocks are read."""
        match = self._match
        notes = [
            f"Matched {len(self._found):,} of {counted(len(self._names), 'training marker')}: "
            f"{len(self._found) - match.by_position.sum():,} by name, {match.by_position.sum():,} "
            f"by position and alleles; {match.flipped.sum():,} flipped."
        ]
        if unchecked := int((~match.verified[self._found]).sum()):
            notes.append(
                f"Took {counted(unchecked, 'marker')} to be coded as in training: one side does "
                "not name the alleles."
            )
        for lacking, why in (
            (match.conflicting, "with other alleles"),
            ((match.column < 0) & ~match.conflicting, "absent from the file"),
        ):
            if lacking.any():
                names = examples(self._names[lacking])
                notes.append(f"Imputed {counted(lacking.sum(), 'marker')} {why}: {names}.")
        notes.append(f"Imputed {counted(self._imputed, 'missing call')} at the matched markers.")
        if self.left_out:
            notes.append(
                f"Left out {counted(len(self.left_out), 'candidate')} with more than "
                f"{self._max_missing:.0%} of calls missing: {examples(self.left_out)}."
            )
        return notes + self._source.notes

    def blocks(self) -> Iterator[tuple[list[str], np.ndarray]]:
        """IDs and their complete dosages: int8, or float32 if either side has fractions."""
        from gsdist.data.neighbours import Donors  # Numba is slow to load

        donors = None
        self._imputed, self.left_out = 0, []
        absent = len(self._names) - len(self._found)
        height = calls.BLOCK_CELLS // len(self._names)
        # Each block costs a pass along the file, so blocks of many markers may take more memory.
        for rows in spans(len(self.samples), max(height, min(16 * height, _ROWS_WORTH_A_PASS))):
            ids, block = np.array(self.samples[rows], object), self._aligned(rows)
            gaps = calls.count(calls.gaps(block), 1) - absent
            stay = (gaps <= self._max_missing * len(self._found)) & (gaps < len(self._found))
            if not absent:
                stay |= self._recall(block, np.flatnonzero(gaps))
            if not stay.all():
                self.left_out += ids[~stay].tolist()
                ids, block = ids[stay], block[stay]
            self._imputed += int(gaps[stay].sum())
            if self._knn and calls.gaps(block).any():
                donors = donors or Donors(
                    self._training, self._ploidy, self._fallback, markers=self._found
                )
                donors.fill(block)
            elif not self._knn:
                np.copyto(block, self._fallback.astype(block.dtype), where=calls.gaps(block))
            if len(ids):
                yield ids.tolist(), block
        if len(self.left_out) == len(self.samples):
            raise UserError(
                f"{self._name}: every candidate lacks more than {self._max_missing:.0%} of its "
                "calls at the training markers. Impute the file first."
            )

    def _aligned(self, rows: slice) -> np.ndarray:
        """The candidates' dosages of the training set's alleles, with gaps."""
        source, match = self._source, self._match
        order = self._found[np.argsort(match.column[self._found])]
        columns = match.column[order]
        height = rows.stop - rows.start
        # Gathered in the file's order, with a last column of gaps for the markers that it lacks.
        gathered = np.full((height, len(order) + 1), calls.gap_value(self._dtype), self._dtype)
        for run in spans(len(source.markers), calls.BLOCK_CELLS // height):
            first, last = np.searchsorted(columns, [run.start, run.stop])
            if first < last:
                part = calls.convert(source.read(rows, run), self._dtype)
                whole = last - first == part.shape[1]
                gathered[:, first:last] = (
                    part if whole else part[:, columns[first:last] - run.start]
                )
        places = np.full(len(self._names), len(order))
        places[order] = np.arange(len(order))
        block = gathered.take(places, axis=1)
        if source.ploidy != self._ploidy:  # pure lines as haploids on one side: see `_check_coding`
            lines = calls.as_fractions(block) / source.ploidy
            block = calls.convert(
                np.where(lines % 1 == 0, lines * self._ploidy, np.nan), self._dtype
            )
        if match.flipped.any():
            np.subtract(self._ploidy, block, out=block, where=match.flipped & ~calls.gaps(block))
        return block

    def _recall(self, block: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Fill rows with just the calls and gaps of a training sample as cleaning filled it.

        Cleaning measured distances on markers since pruned, and took no imputed call from a
        donor. Neither can be repeated from the training matrix.
        """
        recalled = np.zeros(len(block), bool)
        for row in rows:
            holes = calls.gaps(block[row])
            for twin in self._by_pattern.get(gap_pattern(holes), ()):
                if (holes | (np.abs(block[row] - self._training[twin]) < 1e-3)).all():
                    block[row, holes], recalled[row] = self._training[twin][holes], True
                    break
        return recalled

    def _check_overlap(self, least: float) -> None:
        found, total = len(self._found), len(self._names)
        if found and found >= least * total:
            return
        conflicts = np.count_nonzero(self._match.conflicting)
        lacking, own = self._names[self._match.column < 0], self._source.markers.index
        reason = f"It lacks {examples(lacking)}; its own are {examples(own)}."
        if 2 * conflicts > len(lacking):
            reason = f"{conflicts:,} more have other alleles: is it another strand or coding?"
        raise UserError(
            f"{self._name} has only {found:,} of the {total:,} training markers: an overlap of "
            f"{found / total:.0%}, where {least:.0%} is needed. {reason} Use the training set's "
            "names, or its positions and alleles; or train on the markers that both have."
        )

    def _check_coding(self) -> None:
        source, verified = self._source, self._match.verified
        unverified = self._found[~verified[self._found]]
        if source.ploidy == self._ploidy and not len(unverified):
            return
        height = min(len(self.samples), _CHECKED_ROWS, calls.BLOCK_CELLS // len(self._names) + 1)
        if source.ploidy != self._ploidy:
            first = source.read(slice(height), slice(_CHECKED_MARKERS))
            mixed = ((first > 0) & (first < source.ploidy)).mean()
            if len(unverified) or min(source.ploidy, self._ploidy) > 1 or mixed > 0.02:
                raise UserError(
                    f"{self._name} is coded unlike the training set: its dosages run from 0 to "
                    f"{source.ploidy}, and the training set's from 0 to {self._ploidy}. Recode it"
                    + (
                        ", or give --ploidy if its highest class happens to be absent."
                        if source.ploidy < self._ploidy
                        else "."
                    )
                )
            return
        checked = unverified[:_CHECKED_MARKERS]
        training = self._training[:: -(-len(self._training) // _CHECKED_ROWS)][:, checked]
        if evidence := reversed_coding(
            training, self._aligned(slice(0, height))[:, checked], self._ploidy
        ):
            raise UserError(
                f"{self._name} is coded unlike the training set: {evidence}. It seems to count "
                "other alleles, and they cannot be flipped unless both files name them. Recode "
                "it, or give both in a format with alleles."
            )


@contextmanager
def read_candidates(
    genotypes: TableSource,
    markers: pd.DataFrame,
    training: np.ndarray,
    account: "xr.Dataset",
    *,
    min_overlap: float = 0.7,
    options: ReadOptions = DEFAULTS,
) -> Iterator[Candidates]:
    """Open a genotype file or a study, aligned to the matrix and account that `clean` gave.

    `markers` are the rows of the study's marker table that stayed.
    """
    with open_genotypes(genotypes, options, lambda: ((), set(markers.index))) as source:
        place_by_name(source.markers)
        yield Candidates(describe(genotypes), source, markers, training, account, min_overlap)
