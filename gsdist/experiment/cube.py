"""One group of the result store, as the driver fills it."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr
import zarr

from gsdist.variables import VARIABLES, empty_value

_CHUNK_CELLS = 500_000
_CHUNKS_OF_MODELS = 200
_MOST_LOADED_BYTES = 50e6


class Cube:
    """Arrays chunked by blocks of traits, changed in memory and saved together.

    Only the driver writes, each chunk is replaced atomically, and `done` is saved last. So
    wherever the driver is killed, a fit that is marked done has all its results.
    """

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self.group = zarr.open_group(path, mode="r+")
        self._arrays = {v.name: zarr.open_array(path / v.name, mode="r+") for v in VARIABLES[name]}
        self._widths = {name: array.chunks[0] for name, array in self._arrays.items()}
        self._held: dict[tuple[str, int], np.ndarray] = {}
        self._changed: set[tuple[str, int]] = set()
        self._loaded_bytes = 0

    @classmethod
    def create(cls, path: Path, name: str, fixed: xr.Dataset, sizes: Mapping[str, int]) -> "Cube":
        """A cube with no results: labels and inputs from `fixed`, and arrays of `sizes`."""
        fixed.to_zarr(path, mode="w", consolidated=False)
        shapes = {v: tuple(sizes[dim] for dim in v.dims) for v in VARIABLES[name]}
        widest = max(math.prod(shape[1:]) for shape in shapes.values())
        width = min(sizes["trait"], max(1, _CHUNK_CELLS // widest))
        # A stored model can take megabytes, and each save rewrites those that share its chunk.
        narrow = min(width, -(-sizes["trait"] // _CHUNKS_OF_MODELS))
        for variable, shape in shapes.items():
            labels = [
                str(label)
                for label, coordinate in fixed.coords.items()
                if label not in fixed.dims and set(coordinate.dims) <= set(variable.dims)
            ]
            zarr.create_array(
                path / variable.name,
                shape=shape,
                chunks=(narrow if variable.name == "fitted" else width, *shape[1:]),
                dtype=np.dtype(variable.dtype),
                fill_value=empty_value(variable.dtype),
                dimension_names=variable.dims,
                attributes={"coordinates": " ".join(labels)} if labels else {},
            )
        return cls(path, name)

    def whole(self, name: str) -> np.ndarray:
        """A small array, for all traits."""
        self.save()
        return np.asarray(self._arrays[name][...])

    def read(self, name: str, trait: int) -> np.ndarray:
        block, row = divmod(trait, self._widths[name])
        if (name, block) not in self._held:
            values = np.asarray(self._arrays[name].blocks[block])
            self._held[name, block] = values
            self._loaded_bytes += values.nbytes
        return self._held[name, block][row, ...]

    def edit(self, name: str, trait: int) -> np.ndarray:
        """One trait's part of an array, to be assigned to before the next save."""
        self._changed.add((name, trait // self._widths[name]))
        return self.read(name, trait)

    def save(self) -> None:
        order = list(self._arrays)
        for name, block in sorted(self._changed, key=lambda key: order.index(key[0])):
            self._arrays[name].blocks[block] = self._held[name, block]
        self._held = {key: self._held[key] for key in self._changed}  # likely to change again
        self._loaded_bytes = 0
        self._changed = set()

    def save_if_full(self) -> None:
        if self._loaded_bytes > _MOST_LOADED_BYTES:
            self.save()
