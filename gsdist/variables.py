"""Name, dimensions and type of each array that fits write. docs/cubes.md explains them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

FORMAT_VERSION = 1
CONSENSUS = "consensus"
TRAIN_ONLY, UNUSED = -1, -2  # the fold of a sample that is never held out
SCORES = ("r2", "pearson", "kendall", "rmse", "slope", "top_overlap", "coverage")
PARTS = {
    "cv": "cross-validation",
    "final": "final",
    "markers": "marker ranking",
    "traits": "heritability",
}

Details = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""What a final fit found, as name -> (dimensions, values)."""

_EMPTY = {"f": np.nan, "i": -1, "b": False, "T": ""}


def empty_value(dtype: Any) -> Any:
    """What an array of this type holds where there is no result."""
    return _EMPTY[np.dtype(dtype).kind]


@dataclass(frozen=True)
class Variable:
    name: str
    dims: tuple[str, ...]
    dtype: str
    summary: bool = False  # of all bootstraps, so void once their number changes


def _per_fit(*dims: str) -> list[Variable]:
    return [
        Variable("seconds", dims, "float32"),
        Variable("size", dims, "float32"),
        Variable("iterations", dims, "float32"),
        Variable("converged", dims, "bool"),
        Variable("worker", dims, "T"),
        Variable("error", dims, "T"),
        Variable("done", dims, "bool"),
    ]


_FIT_DETAILS = ("size", "iterations", "converged")


def _per_task(*dims: str) -> list[Variable]:
    return [variable for variable in _per_fit(*dims) if variable.name not in _FIT_DETAILS]


# `trait` comes first in every array, and `done` last in every group: it is written last.
VARIABLES: dict[str, list[Variable]] = {
    "cv": [
        Variable("predicted", ("trait", "model", "repeat", "sample"), "float64"),
        Variable("std", ("trait", "model", "repeat", "sample"), "float32"),
        Variable("adjusted", ("trait", "repeat", "sample"), "float64"),
        *(Variable(score, ("trait", "model", "repeat"), "float64") for score in SCORES),
        *_per_fit("trait", "model", "repeat", "split"),
    ],
    "markers": [
        Variable("frequency", ("trait", "marker"), "float64", summary=True),
        Variable("effect", ("trait", "marker"), "float64", summary=True),
        Variable("chosen", ("trait", "bootstrap", "choice"), "int32"),
        Variable("chosen_effect", ("trait", "bootstrap", "choice"), "float32"),
        *_per_task("trait", "bootstrap"),
    ],
    "final": [
        Variable("predicted", ("trait", "model", "sample"), "float64"),
        Variable("std", ("trait", "model", "sample"), "float32"),
        Variable("reliability", ("trait", "model", "sample"), "float32"),
        Variable("in_sample_pearson", ("trait", "model"), "float64"),
        Variable("effect", ("trait", "model", "marker"), "float32"),
        Variable("inclusion", ("trait", "model", "marker"), "float32"),
        Variable("fitted", ("trait", "model"), "T"),
        *_per_fit("trait", "model"),
    ],
    "traits": [
        Variable("narrow_h2", ("trait",), "float64"),
        *_per_task("trait"),
    ],
}
