"""Rank aggregation: how far models agree on the order of candidates, and one order from all."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from gsdist.analysis.scoring import kendall
from gsdist.errors import UserError


def kendall_matrix(values: ArrayLike) -> np.ndarray:
    """Kendall's τ-b between each pair of rows of `values` (model, sample)."""
    values = np.asarray(values, float)
    tau = np.eye(len(values))
    for a, b in combinations(range(len(values)), 2):
        tau[a, b] = tau[b, a] = kendall(values[a], values[b])
    return tau


def consensus(
    values: ArrayLike, method: str = "mean", weights: ArrayLike | None = None
) -> np.ndarray:
    """Ranks 1 to n of the samples in `values` (model, sample), where 1 has the highest values.

    "mean" orders by mean rank, then by mean value. "kemeny" seeks the order with the least total
    Kendall distance from the models' orders. `weights` has one number per model. A model with no
    values is left out; where one lacks only some, those samples get its middle rank.

    >>> consensus([[3.0, 1.0, 2.0], [9.0, 8.0, 7.0], [5.0, 1.0, 4.0]]).tolist()
    [1, 3, 2]
    """
    from scipy.stats import rankdata

    if method not in ("mean", "kemeny"):
        raise UserError(f"unknown rank aggregation {method!r}: use 'mean' or 'kemeny'")
    values = np.atleast_2d(np.asarray(values, float))
    n = values.shape[1]
    if not n:
        return np.zeros(0, np.int64)
    values, shares = _voters(values, weights)

    values = np.where(np.isfinite(values), values, np.nan)
    values = np.where(np.isnan(values), np.nanmedian(values, axis=1, keepdims=True), values)
    places = rankdata(-values, axis=1)
    # Rounded, so that equal mean ranks stay equal whatever the order of the sum.
    order = np.lexsort((-(shares @ values), np.round(shares @ places, 7)))
    if method == "kemeny" and len(values) > 1:
        from gsdist.analysis.kemeny import kemeny_order  # loads Numba

        order = order[kemeny_order(places[:, order], shares)]
    ranks = np.empty(n, np.int64)
    ranks[order] = np.arange(1, n + 1)
    return ranks


def _voters(values: np.ndarray, weights: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The models that have values and weight, and their weights scaled to a sum of 1."""
    shares = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    if shares.shape != (len(values),) or not (np.isfinite(shares) & (shares >= 0)).all():
        raise UserError(
            f"give {len(values)} weights, one per model, none negative: got {weights!r}"
        )
    votes = np.isfinite(values).any(axis=1) & (shares > 0)
    if not votes.any():
        raise UserError("nothing to rank by: no model has both values and a weight above zero")
    return values[votes], shares[votes] / shares[votes].sum()
