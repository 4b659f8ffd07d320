"""The study: genotypes and phenotypes of the same samples, in a Zarr store that xarray opens."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import zarr
from zarr.codecs import BloscCodec

from gsdist.data import calls
from gsdist.data.records import Records
from gsdist.errors import UserError
from gsdist.spans import spans

FORMAT = "gsdist-study"
FORMAT_VERSION = 1

DIMENSIONS = {
    "dosage": ("sample", "marker"),
    "phenotype": ("sample", "trait"),
    "label": ("sample", "label_name"),
    "replicate_count": ("sample", "trait"),
    "replicate_variance": ("sample", "trait"),
    **dict.fromkeys(calls.MARKER_COLUMNS, ("marker",)),
    **{name: (name,) for name in ("sample", "marker", "trait", "label_name")},
}
DOSAGE_STORAGE: dict[str, Any] = {
    "compressors": BloscCodec(cname="zstd", clevel=1, shuffle="bitshuffle"),
    "config": {"write_empty_chunks": True},  # spares a comparison of every chunk with the fill
}


class Study:
    """A study on disk. Tables are read on first use, dosages block by block."""

    def __init__(self, path: Path, root: Any) -> None:
        self.path = path
        self._root = root
        self._dosage = self._root["dosage"]
        self.shape: tuple[int, int] = self._dosage.shape
        self.dtype = np.dtype(np.float32 if self._dosage.dtype.kind == "f" else np.int8)
        self.ploidy: int = self._root.attrs["ploidy"]

    def __repr__(self) -> str:
        samples, markers = self.shape
        return f"<Study {self.path}: {samples:,} samples x {markers:,} markers>"

    def __fspath__(self) -> str:
        """So that a study will do wherever its path does."""
        return str(self.path)

    def _index(self, name: str) -> pd.Index:
        return pd.Index(self._root[name][:].tolist(), name=name, dtype=object)

    def _by_trait(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(self._root[name][:], self.samples, self._index("trait"))

    @cached_property
    def samples(self) -> pd.Index:
        return self._index("sample")

    @cached_property
    def markers(self) -> pd.DataFrame:
        """`chromosome`, `position`, `counted_allele` and `other_allele`, indexed by name."""
        return calls.markers_of(self._root)

    @cached_property
    def phenotypes(self) -> pd.DataFrame:
        """The numeric columns, sample x trait. Replicates are averaged; a gap is NaN."""
        return self._by_trait("phenotype")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The text columns, for covariates and groups. A gap is NaN."""
        text = self._root["label"][:].astype(object)
        text[text == ""] = np.nan
        return pd.DataFrame(text, self.samples, self._index("label_name"), dtype=object)

    @cached_property
    def replicates(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """The number and the variance of the records behind each phenotype, if any had several."""
        if "replicate_count" not in self._root:
            return None
        return self._by_trait("replicate_count"), self._by_trait("replicate_variance")

    @cached_property
    def broad_heritability(self) -> pd.Series:
        """Per trait, the share of the variance of sample means that is not replicate error.

        NaN for a trait without replicates.
        """
        if self.replicates is None:
            return pd.Series(np.nan, self.phenotypes.columns)
        count, variance = self.replicates
        count = count.where(count > 0)
        error = (variance * (count - 1)).sum() / (count - 1).sum()
        return (1 - error * (1 / count).mean() / self.phenotypes.var()).clip(0, 1)

    def read(self, samples: slice = slice(None), markers: slice = slice(None)) -> np.ndarray:
        """Dosages, sample x marker: int8 with -1 for a gap, or float32 with NaN."""
        return self._dosage[samples, markers].astype(self.dtype, copy=False)

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of markers, each with the dosages of all samples."""
        for markers in marker_spans(self.shape):
            yield markers, self.read(markers=markers)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of the content as it is now, whatever the store's place or compression."""
        digest = hashlib.sha256(str(self.ploidy).encode())
        for name in DIMENSIONS:
            if name != "dosage" and name in self._root:
                values = self._root[name][:]
                if values.dtype.kind in "fiu":  # NaN has many bit patterns
                    digest.update(np.where(np.isnan(values), np.nan, values).tobytes())
                else:
                    digest.update(json.dumps(values.tolist()).encode())
        for _, block in self.blocks():
            digest.update(np.ascontiguousarray(block).data)
        return digest.hexdigest()


def is_study(path: Path) -> bool:
    try:
        return json.loads((path / "zarr.json").read_bytes())["attributes"]["format"] == FORMAT
    except (OSError, ValueError, KeyError):
        return False


def open_study(path: str | Path) -> Study:
    path = Path(path)
    if not is_study(path):
        fault = "is not a study" if path.exists() else "does not exist"
        raise UserError(f"{path} {fault}. Make a study with `gsdist import` or `gsdist simulate`.")
    root = zarr.open_group(path, mode="r", use_consolidated=False)
    if (version := root.attrs["format_version"]) != FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, but this gsdist reads version "
            f"{FORMAT_VERSION}. Upgrade gsdist."
        )
    return Study(path, root)


def marker_spans(shape: tuple[int, int]) -> Iterator[slice]:
    """The runs of markers in which a study of this shape is written and read."""
    return spans(shape[1], _chunks(shape)[1])


def _chunks(shape: tuple[int, int]) -> tuple[int, int]:
    samples, markers = shape
    rows = -(-samples // -(-samples // 2048))  # even shares, so that no chunk is mostly padding
    return rows, min(markers, max(64, min(calls.BLOCK_CELLS // samples, 2**22 // rows)))


def refuse_overwrite(path: Path, force: bool) -> None:
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_study(path):
        raise UserError(f"{path} exists and is not a study, so it stays. Choose another name.")
    if not force:
        raise UserError(f"{path} already exists. Choose another name, or replace it with --force.")


@contextmanager
def new_study(path: Path, *, ploidy: int, force: bool) -> Iterator[zarr.Group]:
    """A group to fill. It takes the name `path` only once the block has ended without an error."""
    refuse_overwrite(path, force)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        root = zarr.create_group(Path(scratch, "new"), zarr_format=3)
        yield root
        root.attrs.update({"format": FORMAT, "format_version": FORMAT_VERSION, "ploidy": ploidy})
        refuse_overwrite(path, force)
        if path.exists():
            path.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(path)


def write_array(group: zarr.Group, name: str, values: Any, dims: tuple[str, ...]) -> None:
    values = np.ascontiguousarray(values)  # Zarr writes text in memory order, whatever the shape
    array = group.create_array(
        name,
        shape=values.shape,
        chunks=tuple(
            max(1, min(size, 2**20 if axis == 0 else 32)) for axis, size in enumerate(values.shape)
        ),
        dtype=values.dtype if values.dtype.kind in "fiu" else str,
        dimension_names=dims,
    )
    if values.size:
        array[...] = values


def write_dosage(
    root: zarr.Group, shape: tuple[int, int], dtype: np.dtype, blocks: Iterable[np.ndarray]
) -> None:
    """Store one block for each of `marker_spans(shape)`."""
    attributes: dict[str, Any] = {"coordinates": " ".join(calls.MARKER_COLUMNS)}
    if dtype.kind != "f":
        attributes["_FillValue"] = calls.GAP  # xarray then reads a gap as NaN
    dosage = root.create_array(
        "dosage",
        shape=shape,
        chunks=_chunks(shape),
        dtype=dtype,
        fill_value=calls.gap_value(dtype),
        dimension_names=DIMENSIONS["dosage"],
        attributes=attributes,
        **DOSAGE_STORAGE,
    )
    for markers, block in zip(marker_spans(shape), blocks, strict=True):
        dosage[:, markers] = calls.convert(block, dtype)


def write_tables(root: zarr.Group, markers: pd.DataFrame, records: Records) -> None:
    arrays = {
        "sample": records.means.index,
        "marker": markers.index,
        **{name: markers[name] for name in calls.MARKER_COLUMNS},
        "trait": records.means.columns.astype(object),
        "phenotype": records.means.to_numpy(float),
        "label_name": records.labels.columns.astype(object),
        "label": records.labels.fillna("").to_numpy(object),
    }
    if records.replicates is not None:
        count, variance = records.replicates
        arrays["replicate_count"] = count.to_numpy(np.int32)
        arrays["replicate_variance"] = variance.to_numpy(float)
    for name, values in arrays.items():
        write_array(root, name, values, DIMENSIONS[name])
