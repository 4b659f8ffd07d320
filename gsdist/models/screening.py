"""Search among many markers: how much evidence to ask of one, and which ones to look at."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, chdtri

from gsdist.models.designs import GramDesign, ScanDesign
from gsdist.models.fixed import orthonormal, project_out
from gsdist.models.panel import Panel
from gsdist.models.products import MarkerMatrix
from gsdist.models.solver import Solution, gain_for_z, solve

_NOISE_TRAITS = 48
_PEAK_WIDTH = 8
_MOST_ROUNDS = 30


def squared_scores(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """(φᵀe)²/φᵀφ, and 0 for a constant basis."""
    return np.divide(products**2, squares, out=np.zeros(len(squares)), where=squares > 0)


def independent_tests(panel: Panel) -> float:
    """How many independent markers would match noise as well as the panel's best marker does."""

    def estimate() -> np.ndarray:
        samples, markers = panel.shape
        intercept = orthonormal(np.ones((samples, 1)))
        design = ScanDesign(MarkerMatrix(panel.take()), np.zeros(samples), intercept)
        noise = np.random.default_rng(0).standard_normal((_NOISE_TRAITS, samples))
        best = [
            squared_scores(design.bases.product(trait - trait.mean()), design.squares).max()
            for trait in noise
        ]
        # The least of N uniform p-values has E[-ln p] = ln N + Euler's constant.
        count = np.exp(-np.log(chdtrc(1, best)).mean() - np.euler_gamma)
        return np.clip([count], 1, markers)

    return float(panel.shared("independent-tests", estimate)[0])


def z_for_chance(expected: float, tests: float) -> float:
    """The χ² that `expected` of so many tests pass by chance, and never one in twenty."""
    return float(chdtri(1, min(expected / tests, 0.05)))


def penalty_for_chance(expected: float, tests: float) -> float:
    return gain_for_z(z_for_chance(expected, tests))


def peaks(scores: np.ndarray, most: int) -> np.ndarray:
    """The best few, but one only of each short run, so that a large QTL cannot take every place."""
    runs = np.zeros((-(-len(scores) // _PEAK_WIDTH), _PEAK_WIDTH))
    runs.ravel()[: len(scores)] = scores
    best = runs.argmax(axis=1) + _PEAK_WIDTH * np.arange(len(runs))
    return best if len(best) <= most else best[np.argpartition(scores[best], -most)[-most:]]


def solve_screened(design: ScanDesign, *, penalty: float, max_iter: int, tol: float) -> Solution:
    """Solve on a working set, scan all candidates for what the residual still holds, and repeat.

    This takes a scan for each round, not for each step. It can miss a candidate that is nearly
    a copy of bases in the model, unless it lies next to one.
    """
    bases, products = design.bases, design.targets
    none = np.empty(0)
    found = Solution(none.astype(np.intp), none, none, 0.0, 0, False)
    for _ in range(_MOST_ROUNDS):
        scores = squared_scores(products, design.squares)
        beside = np.clip(found.active[:, None] + np.arange(-2, 3), 0, len(scores) - 1)
        working = np.union1d(beside, peaks(scores, max(len(found.active), len(design.t) // 16, 64)))
        columns = bases.columns(working)
        latest = solve(
            GramDesign(columns, design.t, design.fixed_basis),
            penalty=penalty,
            max_iter=max_iter - found.steps,
            tol=tol,
            start=(np.searchsorted(working, found.active), found.g),
        )
        found = replace(latest, active=working[latest.active], steps=found.steps + latest.steps)
        if latest.steps == 0 or not latest.converged:
            return found
        fitted = columns[:, latest.active] @ latest.weights
        products = bases.product(design.t - project_out(design.fixed_basis, fitted))
    return replace(found, converged=False)
