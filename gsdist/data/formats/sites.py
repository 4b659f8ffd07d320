"""Turn the sites of VCF, BCF and VCF Zarr into markers, one for each alternate allele."""

from collections.abc import Sequence
from typing import IO

import numpy as np

from gsdist.data import calls
from gsdist.data.formats.source import Genotypes, Spool
from gsdist.errors import UserError
from gsdist.wording import counted, examples

MISSING = -1
PADDING = -2  # after the last allele of a call that has fewer than others
_ANY_ALLELE = ("<NON_REF>", "<*>")  # the placeholder of gVCF
_BATCH_CELLS = 2**22


class Sites:
    """Collects sites. A call of lower ploidy is scaled up: a haploid 1 among diploids is 2."""

    def __init__(self, samples: list[str], scratch: IO[bytes]) -> None:
        self._samples = samples
        self._spool = Spool(scratch, len(samples))
        self._batch: list[np.ndarray] = []
        self._markers: list[tuple[str, str, int, str, str, bool, int]] = []
        self._skipped: dict[str, list[str]] = {}
        self._split: list[str] = []
        self._fractional = self._mixed = False
        self._dosage_sites = 0

    def add(
        self,
        name: str | None,
        chromosome: str,
        position: int,
        alleles: Sequence[str],
        genotype: np.ndarray | None,
        dosage: np.ndarray | None,
    ) -> int | None:
        """Add a site from GT (ploidy x sample) and DS (alternate x sample), either of them absent.

        Gives the number of a sample whose call cannot be right, if there is one.
        """
        named = name not in (None, "", ".")
        site = name if name and named else f"{chromosome}:{position}"
        if genotype is not None and genotype.max() >= len(alleles):
            return int((genotype >= len(alleles)).any(axis=0).argmax())
        if len(alleles) == 1:  # constant here, but as candidates these samples still have calls
            alleles = [*alleles, ""]
        alternates = [n for n, allele in enumerate(alleles) if n and allele not in _ANY_ALLELE]
        if dosage is not None and (len(dosage) < len(alleles) - 1 or np.isnan(dosage).all()):
            dosage = None
        if not alternates or (genotype is None and dosage is None):
            reason = "neither GT nor DS" if alternates else "no alternate allele"
            self._skipped.setdefault(reason, []).append(site)
            return None
        if len(alternates) > 1:
            self._split.append(site)
        self._dosage_sites += dosage is not None
        for allele in alternates:
            row, ploidy = (None, 0) if genotype is None else self._count(genotype, allele)
            if dosage is not None:
                given = dosage[allele - 1]
                if (wrong := (given < 0) | (given > (ploidy or calls.MAX_PLOIDY) + 0.01)).any():
                    return int(wrong.argmax())
                if genotype is not None and ploidy and genotype.min() == PADDING:
                    copies = (genotype >= 0).sum(axis=0)
                    given = given * np.where(copies, ploidy / np.maximum(copies, 1), 1)
                row = (
                    given
                    if row is None
                    else np.where(np.isnan(given), calls.as_fractions(row), given)
                )
            assert row is not None
            if row.dtype.kind == "f":
                whole = calls.is_whole(row)
                row = calls.as_calls(row) if whole else calls.as_fractions(row)
                self._fractional |= not whole
            marker = f"{site}:{alleles[0]}:{alleles[allele]}"
            marker = site if named and len(alternates) == 1 else marker
            pair = alleles[allele], alleles[0]
            self._markers.append((marker, chromosome, position, *pair, len(alternates) > 1, ploidy))
            self._batch.append(row)
        if len(self._batch) * len(self._samples) >= _BATCH_CELLS:
            self._flush()
        return None

    def _count(self, genotype: np.ndarray, allele: int) -> tuple[np.ndarray, int]:
        """The copies of `allele` in each call, and the ploidy that they are out of (0: unknown)."""
        row = np.add.reduce((genotype == allele).view(np.int8), dtype=np.int8)
        lowest = genotype.min()
        if lowest >= 0:
            return row, len(genotype)
        # A call with any allele missing, such as 0/., is a gap.
        unknown = (genotype == MISSING).any(axis=0) | (genotype[0] < 0)
        ploidy = 0 if unknown.all() else len(genotype)
        if lowest == PADDING and ploidy:
            copies = (genotype >= 0).sum(axis=0)
            ploidy = int(copies[~unknown].max())
            if copies[~unknown].min() < ploidy:
                self._mixed = True
                return np.where(unknown, np.nan, row * ploidy / np.maximum(copies, 1)), ploidy
        return row | -unknown.view(np.int8), ploidy

    def _flush(self) -> None:
        if self._batch:
            floats = any(row.dtype.kind == "f" for row in self._batch)
            self._spool.append(
                np.array([*map(calls.as_fractions, self._batch)] if floats else self._batch)
            )
            self._batch = []

    def finish(self, file: str, given_ploidy: int | None) -> Genotypes:
        self._flush()
        notes = [
            f"Skipped {counted(len(sites), 'site')} with {reason}: {examples(sites)}."
            for reason, sites in self._skipped.items()
        ]
        if not self._markers:
            raise UserError(" ".join([f"{file} holds no marker with genotypes.", *notes]))
        names, chromosome, position, allele, other, split, ploidies = zip(
            *self._markers, strict=True
        )
        markers = calls.marker_table(
            names,
            chromosome=chromosome,
            position=position,
            counted_allele=allele,
            other_allele=other,
        )
        ploidy = max(ploidies) or given_ploidy or self._ploidy_of_dosages()
        scale = np.array([ploidy / (own or ploidy) for own in ploidies], np.float32)
        dtype = np.dtype(np.float32 if self._fractional or (scale % 1).any() else np.int8)
        if self._split:
            notes.append(
                f"Split {counted(len(self._split), 'multi-allelic site')} into a marker for each "
                f"alternate allele: {examples(self._split)}."
            )
        if self._mixed or (scale != 1).any():
            notes.append(f"Ploidy is mixed: calls with fewer alleles were scaled to {ploidy}.")
        if self._dosage_sites:
            notes.append(
                f"Read DS dosages at {counted(self._dosage_sites, 'site')}; --hard-calls reads GT."
            )

        def read(samples: slice, wanted: slice) -> np.ndarray:
            parts = [
                calls.convert(np.array(part[:, samples]), dtype)
                for _, part in self._spool.parts(wanted)
            ]
            block = np.concatenate(parts).T
            if (scale[wanted] != 1).any():
                return calls.convert(calls.as_fractions(block) * scale[wanted], dtype)
            return block

        return Genotypes(self._samples, markers, ploidy, dtype, read, notes, split=np.array(split))

    def _ploidy_of_dosages(self) -> int:
        highest = max(np.fmax.reduce(part, axis=None) for _, part in self._spool.parts())
        return max(2, 2 * int(np.ceil(highest / 2 - 0.01)))
