"""The groups whose sizes are known only once the fits are in: `details` and `loci`."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from gsdist.experiment.cube import Cube
from gsdist.experiment.packing import unpack_details
from gsdist.variables import empty_value

_STORED_AS = {"U": "T", "u": "int64", "i": "int64"}


def gather_details(
    final: Cube, traits: list[str], models: list[str], markers: np.ndarray
) -> xr.Dataset:
    """All that the final fits report, each padded into one (trait, model, ...) array."""
    found = defaultdict(list)
    sizes: dict[str, int] = defaultdict(int)
    for trait, model in np.argwhere(final.whole("done")):
        for name, (dims, values) in unpack_details(final.read("fitted", trait)[model]).items():
            if values.size:
                found[name, dims].append((trait, model, values))
                for dim, size in zip(dims, values.shape, strict=True):
                    sizes[dim] = max(sizes[dim], size)
        final.save_if_full()

    variables = {}
    for (name, dims), parts in found.items():
        kind = np.result_type(*{values.dtype for *_, values in parts}).kind
        # A number that only some models report needs NaN, since -1 could pass for a count.
        dtype = _STORED_AS.get(kind, "float64") if dims or kind == "U" else "float64"
        shape = len(traits), len(models), *(sizes[dim] for dim in dims)
        padded = np.full(shape, empty_value(dtype), dtype)
        for trait, model, values in parts:
            padded[trait, model, *map(slice, values.shape)] = values
        label = f"{name}_name" if name in (*sizes, "trait", "model") else name
        variables[label] = ("trait", "model", *dims), padded
    details = xr.Dataset(variables, {"trait": text(traits), "model": text(models)})
    return details.assign_coords(marker=markers) if "marker" in sizes else details


def gather_loci(tables: Mapping[str, pd.DataFrame], marker_names: np.ndarray) -> xr.Dataset:
    """One table for all traits, with the lead markers by name."""
    loci = pd.concat(tables, names=["trait"]).reset_index("trait")
    loci["marker"] = marker_names[loci["marker"].to_numpy(int)]
    return xr.Dataset({str(name): ("locus", storable(column)) for name, column in loci.items()})


def text(values: object) -> np.ndarray:
    """In the type that Zarr stores as text, even when there are none."""
    return np.array(np.asarray(values, object).tolist(), "T")


def storable(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy()
    return text(column.astype(object).fillna(""))
