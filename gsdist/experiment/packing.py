"""A fitted model's arrays as one string, so that models of any shape share one Zarr array."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from gsdist.variables import Details


def pack(state: Mapping[str, np.ndarray] | None, details: Details) -> str:
    """An .npz with `state/NAME` and `details/NAME/DIM/...`, in Base64."""
    arrays: dict[str, Any] = {f"state/{name}": values for name, values in (state or {}).items()}
    for name, (dims, values) in details.items():
        values = np.asarray(values)
        text = values.dtype.kind in "OT"
        arrays["/".join(["details", name, *dims])] = np.array(values.tolist()) if text else values
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return base64.b64encode(buffer.getbuffer()).decode()


def _section(packed: str, section: str) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(base64.b64decode(packed)), allow_pickle=False) as arrays:
        return {key.split("/", 1)[1]: arrays[key] for key in arrays if key.startswith(section)}


def unpack_state(packed: str) -> dict[str, np.ndarray]:
    """Empty for a model that cannot be stored as arrays."""
    return _section(packed, "state/")


def unpack_details(packed: str) -> Details:
    paths = ((key.split("/"), values) for key, values in _section(packed, "details/").items())
    return {name: (tuple(dims), values) for (name, *dims), values in paths}
