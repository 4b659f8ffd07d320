"""Blocks of dosages. Hard calls are int8 with -1 for a gap; fractions are float32 with NaN."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

GAP = -1
MAX_PLOIDY = 16
BLOCK_CELLS = 2**25
MARKER_COLUMNS: dict[str, str | float] = {
    "chromosome": "",
    "position": np.nan,
    "counted_allele": "",
    "other_allele": "",
}


def gaps(block: np.ndarray) -> np.ndarray:
    return np.isnan(block) if block.dtype.kind == "f" else block < 0


def gap_value(dtype: np.dtype) -> float:
    return np.nan if dtype.kind == "f" else GAP


def as_fractions(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind == "f":
        return block.astype(np.float32, copy=False)
    return np.where(block < 0, np.float32(np.nan), block)


def as_calls(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind == "f":
        block = np.where(np.isnan(block), GAP, block)
    return block.astype(np.int8, copy=False)


def convert(block: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return as_fractions(block) if dtype.kind == "f" else as_calls(block)


def is_whole(block: np.ndarray) -> bool:
    return block.dtype.kind != "f" or not (np.abs(block - np.rint(block)) > 0).any()


def count(mask: np.ndarray, axis: int) -> np.ndarray:
    """`mask.sum(axis)`, several times as fast."""
    return np.add.reduce(mask.view(np.uint8), axis=axis, dtype=np.uint32).astype(np.int64)


def markers_of(store: Any) -> pd.DataFrame:
    """The `marker_table` of a Zarr group or a dataset that has its columns."""
    columns = {name: np.asarray(store[name][:]).tolist() for name in ("marker", *MARKER_COLUMNS)}
    return marker_table(columns.pop("marker"), **columns)


def marker_table(names: Sequence[str] | pd.Index, **columns: object) -> pd.DataFrame:
    """The table that describes markers. What is unknown is "", or NaN for a position."""
    table = pd.DataFrame(index=pd.Index(names, name="marker", dtype=object))
    for name, unknown in MARKER_COLUMNS.items():
        values = np.asarray(columns.get(name, unknown), dtype=object)
        values = np.broadcast_to(np.where(pd.isna(values), unknown, values), len(table))
        table[name] = values.astype(float) if name == "position" else [str(v) for v in values]
    return table
