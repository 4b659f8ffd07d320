"""How well predictions match observations."""

import numpy as np
from numpy.typing import ArrayLike

from gsdist.variables import SCORES

_Z_95 = 1.959963984540054


def scores(
    observed: ArrayLike, predicted: ArrayLike, std: ArrayLike | None = None
) -> dict[str, float]:
    """Every score in `SCORES`, over the samples that have both values. An undefined one is NaN.

    `r2` is 1 - SSE/SST, `slope` is that of observed on predicted, `top_overlap` is the share of
    the highest observed tenth that is in the highest predicted tenth, and `coverage` is the share
    of observations within the 95% interval that `std` gives.

    >>> scores([1, 2, 3, 4], [1, 2, 3, 5])["r2"]
    0.8
    """
    observed, predicted = np.asarray(observed, float), np.asarray(predicted, float)
    both = np.isfinite(observed) & np.isfinite(predicted)
    y, fit = observed[both], predicted[both]
    result = dict.fromkeys(SCORES, np.nan)
    if not y.size:
        return result

    error = y - fit
    result["rmse"] = np.sqrt(error @ error / y.size)
    if std is not None:
        spread = np.broadcast_to(np.asarray(std, float), both.shape)[both]
        if (given := np.isfinite(spread)).any():
            result["coverage"] = np.mean(np.abs(error[given]) <= _Z_95 * spread[given])
    if np.ptp(y) > 0:
        dy, dfit = y - y.mean(), fit - fit.mean()
        result["r2"] = 1 - error @ error / (dy @ dy)
        result["top_overlap"] = _top_tenth(y) @ _top_tenth(fit) / _tenth(y.size)
        if np.ptp(fit) > 0:
            result["pearson"] = np.clip(dy @ dfit / np.sqrt((dy @ dy) * (dfit @ dfit)), -1, 1)
            result["slope"] = dy @ dfit / (dfit @ dfit)
            result["kendall"] = kendall(y, fit)
    return {name: float(value) for name, value in result.items()}


def kendall(first: np.ndarray, second: np.ndarray) -> float:
    """Kendall's τ-b over the samples that have both values; NaN if either is constant."""
    from scipy.stats import kendalltau  # takes half a second to import

    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 2:
        return np.nan
    first, second = first[both], second[both]
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    return float(kendalltau(first, second).statistic)


def _tenth(n: int) -> int:
    return max(1, round(n / 10))


def _top_tenth(values: np.ndarray) -> np.ndarray:
    """Each sample's chance to be in the top tenth if ties are drawn by lot, not by file order."""
    places = _tenth(values.size)
    cut = np.partition(values, -places)[-places]
    above, tied = values > cut, values == cut
    return above + tied * (places - above.sum()) / tied.sum()
