"""The order with the least Kendall distance from several others (Kemeny 1959).

The problem is NP-hard. It is solved exactly for a few candidates, and by local search for more.
Neither keeps a table of all pairs, so memory grows with models × candidates only.
"""

import numpy as np

from gsdist.jit import jit

EXACT_LIMIT = 16
_BLOCK = 64  # rivals compared at a time, so that the comparisons vectorise
_PATIENCE = 20.0  # a search in one direction ends this many unanimous pairs above its best place
_MAX_PASSES = 50  # only tens of thousands of candidates need more, for the seventh digit
_ROUNDING = 1e-4


def kemeny_order(places: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The columns of `places` (model, candidate) from first to last.

    The search starts from the order given, and keeps it where another is no better.
    """
    n = places.shape[1]
    if n <= EXACT_LIMIT:
        ahead = places[:, :, None] < places[:, None, :]
        return _exact_order(np.tensordot(shares, ahead, 1))
    # Tied places are halves, so twice a place is whole.
    places = np.ascontiguousarray(2 * places, np.int32)
    order = np.arange(n, dtype=np.int32)
    for _ in range(_MAX_PASSES):
        if not _improve(places, shares.astype(np.float32), order):
            break
    return order


@jit
def _exact_order(ahead: np.ndarray) -> np.ndarray:
    """Dynamic programming over subsets. `ahead[a, b]` is the weight that puts a before b."""
    n = len(ahead)
    cost = np.full(1 << n, np.inf)
    first = np.zeros(1 << n, np.int64)
    cost[0] = 0.0
    for subset in range(1, 1 << n):
        for a in range(n):
            if subset >> a & 1:
                total = cost[subset ^ 1 << a]
                for b in range(n):
                    total += ahead[b, a] * (subset >> b & 1)
                if total < cost[subset] - 1e-9:
                    cost[subset], first[subset] = total, a
    order = np.empty(n, np.int64)
    subset = (1 << n) - 1
    for place in range(n):
        order[place] = first[subset]
        subset ^= 1 << order[place]
    return order


@jit
def _improve(places: np.ndarray, shares: np.ndarray, order: np.ndarray) -> float:
    """Move each candidate in turn to its best place nearby; return the distance saved."""
    margins = np.empty(_BLOCK, np.float32)
    saved, here = 0.0, 0
    while here < len(order):
        up, up_gain = _best_place(places, shares, here, -1, margins)
        down, down_gain = _best_place(places, shares, here, 1, margins)
        there = up if up_gain >= down_gain else down
        if there != here:
            saved += max(up_gain, down_gain)
            _move(order, here, there)
            for model in range(len(places)):
                _move(places[model], here, there)
        if there <= here:  # otherwise the next candidate has slid into this place
            here += 1
    return saved


@jit
def _best_place(
    places: np.ndarray, shares: np.ndarray, here: int, step: int, margins: np.ndarray
) -> tuple[int, float]:
    """The best place for the candidate at `here` in the direction `step`, and what it saves."""
    n = places.shape[1]
    best, best_gain, gain = here, 0.0, 0.0
    edge = here
    while gain > best_gain - _PATIENCE:
        size = min(_BLOCK, n - 1 - edge if step > 0 else edge)
        if size == 0:
            break
        start = edge + 1 if step > 0 else edge - size
        margins[:] = 0
        for model in range(len(places)):
            own, share = places[model, here], shares[model]
            rivals = places[model, start : start + size]
            for k in range(size):
                margins[k] += share * (np.float32(rivals[k] < own) - np.float32(rivals[k] > own))
        for _ in range(size):
            edge += step
            gain += step * margins[edge - start]
            if gain > best_gain + _ROUNDING:
                best, best_gain = edge, gain
    return best, best_gain


@jit
def _move(row: np.ndarray, here: int, there: int) -> None:
    moved = row[here]
    if there > here:
        span = row[here : there + 1]
        for k in range(len(span) - 1):
            span[k] = span[k + 1]
    else:
        row[there + 1 : here + 1] = row[there:here].copy()
    row[there] = moved
