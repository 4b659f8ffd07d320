"""The intercept and the covariates, which every model leaves unpenalised."""

import numpy as np
from numpy.typing import ArrayLike


def whitening(matrix: np.ndarray) -> np.ndarray:
    """T such that `matrix @ T` has orthonormal columns; redundant directions are dropped."""
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms == 0] = 1
    _, values, right = np.linalg.svd(matrix / norms, full_matrices=False)
    kept = values > 1e-8
    return right[kept].T / values[kept] / norms[:, None]


def orthonormal(fixed: np.ndarray) -> np.ndarray:
    return fixed @ whitening(fixed)


def project_out(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """What the orthonormal columns of `basis` leave unexplained of `values`."""
    return values - basis @ (basis.T @ values)


def covariate_scaling(covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the transform that make covariates uncorrelated, with unit variance."""
    constant = np.ptp(covariates, axis=0) == 0
    centre = np.where(constant, covariates[0], covariates.mean(axis=0))
    return centre, whitening(covariates - centre) * np.sqrt(len(covariates))


def fixed_design(covariates: np.ndarray, centre: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """A column of ones, then the scaled covariates."""
    return np.column_stack([np.ones(len(covariates)), (covariates - centre) @ transform])


def as_covariates(covariates: ArrayLike | None, samples: int) -> np.ndarray:
    if covariates is None:
        return np.empty((samples, 0))
    values = np.asarray(covariates, dtype=np.float64)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or len(values) != samples:
        raise ValueError(f"covariates have shape {values.shape}, but there are {samples} samples")
    if not np.isfinite(values).all():
        raise ValueError("covariates contain NaN or infinity")
    return values


def adjust_for_covariates(
    y: np.ndarray, covariates: ArrayLike | None, train: np.ndarray
) -> np.ndarray:
    """`y` less the covariates' effects, which are fitted on the rows `train` alone."""
    values = as_covariates(covariates, len(y))
    fixed = fixed_design(values, *covariate_scaling(values[train]))[:, 1:]
    return y - fixed @ (fixed[train].T @ y[train] / len(fixed[train]))
