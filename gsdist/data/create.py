"""Make a study from arrays or data frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.data.records import join_records
from gsdist.data.study import (
    Study,
    marker_spans,
    new_study,
    open_study,
    write_dosage,
    write_tables,
)
from gsdist.errors import UserError
from gsdist.wording import examples


def create_study(
    path: str | Path,
    dosage: Any,
    phenotypes: Any = None,
    *,
    samples: Sequence[str] | None = None,
    markers: Sequence[str] | pd.DataFrame | None = None,
    ploidy: int | None = None,
    force: bool = False,
) -> Study:
    """Store `dosage` (sample x marker, from 0 to the ploidy, NaN for a gap) as a study.

    A frame of dosages names its samples and markers. `markers` may be a frame indexed by name, with
    any of `chromosome`, `position`, `counted_allele` and `other_allele`. A frame or series of
    phenotypes is joined by its index: repeated IDs are replicates, and text columns become labels.
    An array, or a dict of arrays, is taken in the order of the samples.
    """
    described = markers.rename(index=str) if isinstance(markers, pd.DataFrame) else None
    if isinstance(dosage, pd.DataFrame):
        samples = dosage.index if samples is None else samples
        markers = dosage.columns if markers is None or described is not None else markers
        dosage = dosage.to_numpy(np.float32, na_value=np.nan)
    elif described is not None:
        markers = described.index
    dosage = np.asarray(dosage)
    if dosage.ndim != 2 or not dosage.size or dosage.dtype.kind not in "biuf":
        raise UserError("The dosages must be a matrix of numbers, sample x marker.")
    ids = _names(samples, dosage.shape[0], "sample")
    names = _names(markers, dosage.shape[1], "marker")
    table = calls.marker_table(names, **({} if described is None else described.reindex(names)))

    low, high = np.fmin.reduce(dosage, axis=None), np.fmax.reduce(dosage, axis=None)
    if not 0 <= low <= high <= (ploidy or calls.MAX_PLOIDY):
        raise UserError(
            f"The dosages run from {low:g} to {high:g}, but must lie between 0 and the ploidy. "
            "Mark a missing call with NaN, and add 1 to calls coded -1/0/1."
        )
    runs = list(marker_spans(dosage.shape))
    whole = all(calls.is_whole(dosage[:, run]) for run in runs)
    records = join_records(_phenotype_rows(phenotypes, ids), ids)
    with new_study(Path(path), ploidy=ploidy or max(1, int(np.ceil(high))), force=force) as root:
        blocks = (dosage[:, run] for run in runs)
        write_dosage(root, dosage.shape, np.dtype(np.int8 if whole else np.float32), blocks)
        write_tables(root, table, records)
    return open_study(path)


def _names(given: Any, length: int, kind: str) -> pd.Index:
    numbered = (f"{kind[0].upper()}{number + 1}" for number in range(length))
    names = pd.Index([str(name) for name in (numbered if given is None else given)], dtype=object)
    if len(names) != length:
        raise UserError(f"There are {len(names):,} {kind} names for {length:,} {kind}s.")
    if not names.is_unique:
        raise UserError(f"Some {kind} names are repeated: {examples(names[names.duplicated()])}.")
    return names


def _phenotype_rows(phenotypes: Any, samples: pd.Index) -> pd.DataFrame:
    if phenotypes is None:
        return pd.DataFrame(index=samples)
    rows = pd.DataFrame(phenotypes)
    if isinstance(rows.columns, pd.RangeIndex):
        rows.columns = [f"trait{number + 1}" for number in rows.columns]
    rows.columns = _names(rows.columns, rows.shape[1], "trait")
    if np.isinf(rows.select_dtypes("number").astype(float)).any(axis=None):
        raise UserError("A phenotype is infinite. Mark a missing value with NaN.")
    if isinstance(rows.index, pd.RangeIndex) and not isinstance(
        phenotypes, pd.DataFrame | pd.Series
    ):
        if len(rows) != len(samples):
            raise UserError(f"There are {len(rows):,} phenotypes for {len(samples):,} samples.")
        return rows.set_axis(samples)
    rows = rows.rename(index=str)
    if not rows.index.isin(samples).any():
        raise UserError(
            f"The index of the phenotypes ({examples(rows.index)}) holds none of the samples "
            f"({examples(samples)}). Index the frame by sample ID."
        )
    return rows
