"""Validation schemes: which samples each fit holds out. No phenotype has a say in it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gsdist.errors import UserError
from gsdist.experiment.seeds import seed_for
from gsdist.experiment.spec import CV
from gsdist.names import natural
from gsdist.variables import TRAIN_ONLY, UNUSED

DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Folds:
    fold: np.ndarray  # (repeat, sample)
    names: list[str]
    scheme: str


def assign_folds(cv: CV, samples: pd.Index, labels: pd.Series | None, seed: int) -> Folds:
    """Folds for `samples`; `labels` is the column that the scheme names, if any."""
    if labels is None:
        count = cv.folds or DEFAULT_FOLDS
        by_name = np.argsort(np.argsort(samples.to_numpy(dtype=str)))
        return _dealt(by_name, count, cv.repeats, seed, f"{count}-fold", "samples")

    codes, names = _levels(labels)
    if len(names) < 2:
        raise UserError(f"[cv]: the column {labels.name!r} needs two different values or more.")
    if cv.group and cv.folds:
        scheme = f"{cv.folds}-fold, whole groups of {labels.name} held out"
        return _dealt(codes, cv.folds, cv.repeats, seed, scheme, f"groups in {labels.name!r}")
    if cv.forward:
        _check_order(labels, names)
        # The first period is never held out, and an unknown one could lie in the future.
        fold, names = np.where(codes < 0, UNUSED, codes - 1), names[1:]
        scheme = f"forward in {labels.name}"
    elif cv.group:
        fold, scheme = np.where(codes < 0, UNUSED, codes), f"each {labels.name} held out in turn"
    else:
        fold, scheme = np.where(codes < 0, TRAIN_ONLY, codes), f"folds given by {labels.name}"
    return Folds(np.tile(fold.astype(np.int32), (cv.repeats, 1)), names, scheme)


def _dealt(units: np.ndarray, count: int, repeats: int, seed: int, scheme: str, what: str) -> Folds:
    """Deal samples or groups out to the folds at random, afresh for each repeat."""
    n_units = int(units.max()) + 1
    if n_units < count:
        raise UserError(f"[cv]: {count} folds, but only {n_units} {what}. Lower `folds`.")
    fold = np.empty((repeats, len(units)), np.int32)
    for repeat in range(repeats):
        order = np.random.default_rng(seed_for(seed, "folds", repeat)).permutation(n_units)
        fold[repeat] = np.where(units < 0, UNUSED, order[units] % count)
    return Folds(fold, [str(k) for k in range(count)], scheme)


def _levels(labels: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each sample's level, -1 if missing, and the levels' names with C2 before C10."""
    if pd.api.types.is_numeric_dtype(labels):
        codes, numbers = pd.factorize(labels, sort=True)
        return codes, [f"{number:.15g}" for number in numbers]

    names = sorted(sorted(labels.dropna().unique()), key=natural)
    return pd.Index(names).get_indexer(labels), names


def _check_order(labels: pd.Series, names: list[str]) -> None:
    """Text has an order in time only if it counts up (C1, C2) or starts with the year."""
    if pd.api.types.is_numeric_dtype(labels):
        return
    one_pattern = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    counts_up = all(re.fullmatch(r"\D*(\d+\D*|\d{4}\D.*)", name) for name in names)
    if not (one_pattern and counts_up):
        raise UserError(
            f"[cv]: the order in time of {labels.name!r} is unclear: {', '.join(names[:4])}. "
            "Use numbers, or dates such as 2024-05-31."
        )
