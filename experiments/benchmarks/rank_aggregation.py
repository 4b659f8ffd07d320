"""Time, memory and quality of the Kemeny consensus of six models, beside the mean rank.

python experiments/benchmarks/rank_aggregation.py
"""

import resource
import time

import numpy as np
from scipy.stats import kendalltau

from gsdist.analysis import consensus


def discordance(ranks: np.ndarray, values: np.ndarray) -> float:
    """The share of pairs that a model puts the other way round, as a mean over the models."""
    return np.mean([(1 + kendalltau(ranks, model).statistic) / 2 for model in values])


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    consensus(rng.normal(size=(6, 100)), "kemeny")  # compiles
    before = peak_megabytes()
    for n in (1000, 10_000, 100_000):
        values = rng.normal(size=n) + 0.5 * rng.normal(size=(6, n))
        start = time.perf_counter()
        ranks = consensus(values, "kemeny")
        seconds, extra = time.perf_counter() - start, peak_megabytes() - before
        kemeny, mean = discordance(ranks, values), discordance(consensus(values), values)
        print(
            f"{n:>7,} candidates: {seconds:5.2f} s, {extra:3.0f} MB more, "
            f"discordant pairs {kemeny:.2%} (mean rank {mean:.2%})"
        )
