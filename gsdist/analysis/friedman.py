"""Whether models differ over many traits: Friedman's test, then Nemenyi's (Demšar 2006)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gsdist.analysis.accuracy import comparable
from gsdist.errors import UserError


@dataclass(frozen=True)
class RankTest:
    n_traits: int
    mean_ranks: pd.Series  # by model, best first; 1 is the highest score
    statistic: float  # Friedman's χ², corrected for ties
    p_value: float
    nemenyi: pd.DataFrame  # the p-value of each pair of models
    critical_difference: float  # mean ranks further apart than this differ at the level asked for

    def groups(self) -> list[tuple[int, int]]:
        """The first and last place of each longest run of models that do not differ."""
        ranks = self.mean_ranks.to_numpy()
        lasts = np.searchsorted(ranks, ranks + self.critical_difference, side="right") - 1
        return [
            (first, int(last))
            for first, last in enumerate(lasts)
            if last > first and (first == 0 or last > lasts[first - 1])
        ]


def friedman_nemenyi(table: pd.DataFrame, alpha: float = 0.05) -> RankTest:
    """Both tests on a trait-by-model table of scores (Ayat & Domaratzki's Table 2)."""
    from scipy.stats import chi2, studentized_range

    ranks = comparable(table).rank(axis=1, ascending=False)
    n, k = ranks.shape
    if n < 2 or k < 2:
        raise UserError(f"Friedman's test needs 2 traits and 2 models, but has {n} and {k}")
    means = ranks.mean().sort_values(kind="stable")
    middle = (k + 1) / 2
    within = ((ranks.to_numpy() - middle) ** 2).sum() / (n * (k - 1))
    statistic = n * ((means - middle) ** 2).sum() / within if within else 0.0

    scale = np.sqrt(k * (k + 1) / (12 * n))
    gaps = np.abs(np.subtract.outer(means.to_numpy(), means.to_numpy()))
    nemenyi = studentized_range.sf(gaps / scale, k, np.inf)
    return RankTest(
        n_traits=n,
        mean_ranks=means,
        statistic=float(statistic),
        p_value=float(chi2.sf(statistic, k - 1)),
        nemenyi=pd.DataFrame(nemenyi, means.index, means.index),
        critical_difference=float(studentized_range.ppf(1 - alpha, k, np.inf) * scale),
    )
