"""One member of an ensemble: a linear basis RVM on a random draw of the samples."""

import numpy as np

from gsdist.models.basis_rvm import step_limit
from gsdist.models.designs import ScanDesign
from gsdist.models.fixed import as_covariates, orthonormal
from gsdist.models.panel import Rows
from gsdist.models.products import MarkerMatrix
from gsdist.models.screening import (
    independent_tests,
    penalty_for_chance,
    solve_screened,
    z_for_chance,
)
from gsdist.models.solver import Solution, gain_for_z, solve

# Averaging forgives a member more false markers, and a looser fit, than a single model.
CHANCE_MARKERS_PER_SAMPLE = 0.02
TOLERANCE = 0.01
_GENOME_WIDE_LEVEL = 0.01
_DEAREST_FULL_SCAN = 3e5  # table look-ups


def draw(samples: int, fraction: float, replace: bool, random: np.random.Generator) -> np.ndarray:
    size = max(1, round(fraction * samples))
    return np.sort(random.choice(samples, size, replace=replace))


def fit_member(
    X: Rows, y: np.ndarray, fixed: np.ndarray, penalty: float | None, max_iter: int | None
) -> tuple[ScanDesign, Solution, float]:
    """The design, its solution, and the penalty that was used."""
    if penalty is None:
        penalty = penalty_for_chance(CHANCE_MARKERS_PER_SAMPLE * len(y), independent_tests(X.panel))
    markers = MarkerMatrix(X)
    design = ScanDesign(markers, y, orthonormal(fixed))
    found = (solve if markers.cost <= _DEAREST_FULL_SCAN else solve_screened)(
        design,
        penalty=float(penalty),
        max_iter=step_limit(max_iter, len(y)),
        tol=TOLERANCE if penalty else 1e-4,
    )
    return design, found, float(penalty)


def ensemble_member(
    X: Rows,
    y: np.ndarray,
    covariates: np.ndarray | None = None,
    *,
    seed: int,
    fraction: float = 0.55,
    replace: bool = False,
    penalty: float | None = None,
    max_iter: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The markers that one member chooses, and their effects."""
    drawn = draw(len(y), fraction, replace, np.random.default_rng(seed))
    fixed = np.column_stack([np.ones(len(y)), as_covariates(covariates, len(y))])
    target = np.asarray(y, dtype=np.float64)[drawn]
    if penalty is None:
        # The z that a member expects of a marker that is just significant on all samples. So
        # "chosen by half the members" means significant genome-wide, on any panel.
        share = len(drawn) / len(y)
        z = share * z_for_chance(_GENOME_WIDE_LEVEL, independent_tests(X.panel))
        penalty = gain_for_z(z + (1 if replace else 1 - share))
    _, found, _ = fit_member(X.take(drawn), target, fixed[drawn], penalty, max_iter)
    return found.active, found.weights
