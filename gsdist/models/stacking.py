"""Weigh models by their held-out errors, and straighten what the weighted mean leaves bent."""

import numpy as np
from scipy.optimize import nnls

# Weights fitted to a few hundred samples are mostly noise. They are drawn towards a prior, as
# strongly as by this many samples on which the members differ by the noise itself.
_PRIOR_STRENGTH = 50
_PRIOR_TOLERANCE = 0.04  # a member's prior falls by e when its squared error is this much worse
_SUM_TO_ONE = 1e3
_BUMPS = 12
_BUMP_RIDGE = 20
_CHANCE_GAIN = 3  # the χ² by which the curve improves a fit that needs none
_KNOTS = 41
_LEAST_SLOPE = 0.1


def stack_weights(errors: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Non-negative weights that sum to 1, for `errors` (sample, member) and their prior odds."""
    losses = np.square(errors).mean(axis=0)
    least, members = losses.min() or 1.0, len(trust)
    prior = trust * np.exp((losses.min() - losses) / least / _PRIOR_TOLERANCE)
    pull = np.sqrt(_PRIOR_STRENGTH)
    rows = np.vstack(
        [errors / np.sqrt(least), pull * np.eye(members), np.full(members, _SUM_TO_ONE)]
    )
    weights, _ = nnls(rows, np.r_[np.zeros(len(errors)), pull * prior / prior.sum(), _SUM_TO_ONE])
    return weights / weights.sum()


def fit_link(genetic: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Rows (value, correction) of a smooth curve for `apply_link`, from held-out predictions.

    A trait with a floor, a ceiling or a threshold is additive on another scale than it is
    measured on. The curve always rises, so it never reorders candidates.
    """
    spread = genetic.std()
    if spread <= 1e-9 * np.abs(errors).max() or spread == 0:
        return np.zeros((2, 1))
    knots = np.linspace(genetic.min(), genetic.max(), _KNOTS)
    centres = np.linspace(knots[0], knots[-1], _BUMPS)
    bumps, at_knots = (np.exp(-(((x[:, None] - centres) / spread) ** 2)) for x in (genetic, knots))
    ridge = _BUMP_RIDGE * np.square(bumps).sum(axis=1).mean()
    bumps -= bumps.mean(axis=0)
    curve = at_knots @ np.linalg.solve(bumps.T @ bumps + ridge * np.eye(_BUMPS), errors @ bumps)
    rises = np.maximum(np.diff(curve), (_LEAST_SLOPE - 1) * np.diff(knots))
    curve = np.r_[0, rises.cumsum()]
    curve -= np.interp(genetic, knots, curve).mean()
    left = errors - np.interp(genetic, knots, curve)
    gain, chance = errors @ errors - left @ left, _CHANCE_GAIN * np.square(errors).mean()
    return np.array([knots, curve * (1 - chance / gain if gain > chance else 0)])


def apply_link(link: np.ndarray, genetic: np.ndarray) -> np.ndarray:
    return genetic + np.interp(genetic, *link)
