"""PLINK 1 binary files. A dosage counts the first allele of the .bim, as in PLINK's own export."""

from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

from gsdist.data import calls
from gsdist.data.cells import tidy
from gsdist.data.files import first_bytes, text_source
from gsdist.data.formats.source import Genotypes, plink_ids, plink_phenotypes, refuse_repeats
from gsdist.errors import UserError
from gsdist.wording import quote

MAGIC = b"\x6c\x1b\x01"


def read_plink(bed: Path) -> Genotypes:
    if first_bytes(bed, 3) != MAGIC:
        raise UserError(f"{bed} is not a PLINK 1 .bed file. Write it with `plink --make-bed`.")
    fam, bim = (
        bed.with_suffix(suffix.upper() if bed.suffix.isupper() else suffix)
        for suffix in (".fam", ".bim")
    )
    people, variants = _six_columns(fam), _six_columns(bim)
    expected = len(MAGIC) + len(variants) * -(-len(people) // 4)
    if (size := bed.stat().st_size) != expected:
        raise UserError(
            f"{bed} has {size:,} bytes, but the {len(people):,} samples of {fam.name} and the "
            f"{len(variants):,} markers of {bim.name} need {expected:,}. The three files must come "
            "from one export, whole and not gzipped."
        )
    samples = plink_ids(people[0].map(tidy).tolist(), people[1].map(tidy).tolist())
    refuse_repeats(samples, lambda number: f"{fam}, line {people.index[number]}")

    bases, centimorgans = (_numbers(variants[column], bim) for column in (3, 2))
    position = bases if bases.any() else centimorgans
    alleles = variants[[4, 5]].replace(["0", "."], "")
    names = variants[1].to_numpy(object, copy=True)
    unnamed = variants[names == "."]
    names[names == "."] = unnamed[0] + ":" + unnamed[3] + ":" + unnamed[5] + ":" + unnamed[4]
    markers = calls.marker_table(
        names,
        chromosome=variants[0].replace("0", ""),
        position=position if position.any() else np.nan,
        counted_allele=alleles[4],
        other_allele=alleles[5],
    )
    file = open_bed(bed, iid_count=len(people), sid_count=len(variants))

    def read(rows: slice, columns: slice) -> np.ndarray:
        block = file.read((rows, columns), dtype="int8", order="F")
        return np.maximum(block, calls.GAP, out=block)  # bed-reader's gap is -127

    def phenotypes() -> pd.DataFrame:
        return plink_phenotypes(samples, people[0].map(tidy).to_numpy(), people[5].to_numpy())

    return Genotypes(samples, markers, 2, np.dtype(np.int8), read, phenotypes=phenotypes)


def _six_columns(path: Path) -> pd.DataFrame:
    rows = {}
    for number, line in enumerate(text_source(path)(None), 1):
        cells = line.split()
        if len(cells) > 6 and line.strip().count("\t") == 5:  # IDs with spaces in them
            cells = line.strip().split("\t")
        if len(cells) == 6:
            rows[number] = cells
        elif cells:
            raise UserError(f"{path}, line {number} has {len(cells)} columns, not PLINK's 6.")
    if not rows:
        raise UserError(f"{path} is empty. Check that it was exported whole.")
    return pd.DataFrame(list(rows.values()), list(rows), dtype=object)


def _numbers(cells: pd.Series, path: Path) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce")
    if (bad := numbers.isna()).any():
        line = bad.idxmax()
        raise UserError(f"{path}, line {line}: {quote(cells[line])} is not a position.")
    return numbers
