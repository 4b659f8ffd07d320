"""Refit a bag's members on all samples, each with a polygenic background behind its terms.

Selection keeps a few large effects. The many small ones, and the small interactions of the chosen
markers, are left to a Gaussian process that all members share, so it is inverted only once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_factor, lapack

from gsdist.models.bag import Bag, by_marker
from gsdist.models.gblup import relationship
from gsdist.models.panel import Rows
from gsdist.models.terms import single_terms, term_bases
from gsdist.spans import blocks

_SHRINKAGE = 0.3  # of a term's prior variance: a member chose its terms for looking large
_OUTLIER = 2.0  # standard deviations


def marker_focus(bag: Bag, X: Rows) -> np.ndarray:
    """Each marker's root mean square effect, in units that make their variances sum to 1."""
    squares = bag.mean_by_term([member.solution.weights**2 for member in bag.members])
    squares = by_marker(bag.terms, squares, X.shape[1])
    markers = np.flatnonzero(squares)
    return np.sqrt(squares / (X.columns(markers).var(axis=0) @ squares[markers] or 1))


def background_kernel(
    X: Rows, training: Rows, focus: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """a G + b G∘G + c G∘M + d M∘M, for `variances` (a, b, c, d) in units of the noise.

    G is the relationship matrix. M is the same with each marker scaled by `focus`.
    """
    a, b, c, d = variances
    markers = np.flatnonzero(focus if c or d else [])
    terms, means = single_terms(markers), training.panel.means
    scaled = term_bases(training, terms, means) * focus[markers] ** 2
    kernel = np.empty((len(X), len(training)))
    for part in blocks(*kernel.shape, 2**22):
        G, M = (
            relationship(X.take(part), training),
            term_bases(X.take(part), terms, means) @ scaled.T,
        )
        kernel[part] = (a + b * G + c * M) * G + d * M * M
    return kernel


@dataclass(frozen=True)
class Refit:
    weights: np.ndarray
    """Of the bag's terms."""
    duals: np.ndarray
    """The background at a new sample is its kernel row times these."""
    fixed_effects: np.ndarray
    errors: np.ndarray
    """Of each sample, left out of the refit of the members that chose their terms without it."""


def without_background(bag: Bag) -> Refit:
    return Refit(bag.weights, np.zeros(len(bag.errors)), bag.fixed_effects, bag.errors)


def _projection(kernel: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The lower triangle of P, the inverse of I + K with the fixed effects projected out."""
    matrix = np.array(kernel.T, order="F")
    matrix[np.diag_indices(len(matrix))] += 1
    factor, _ = cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)
    inverse = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
    weighted = blas.dsymm(1, inverse, fixed, lower=1)
    whitened = np.linalg.solve(np.linalg.cholesky(fixed.T @ weighted), weighted.T)
    return blas.dsyrk(-1, whitened, 1, inverse, trans=1, lower=1, overwrite_c=1)


def refit(bag: Bag, X: Rows, y: np.ndarray, fixed: np.ndarray, kernel: np.ndarray) -> Refit:
    """`kernel` is the background among the training samples."""
    noise = np.square(bag.errors).mean()
    # An outlier is drawn in towards each member's own fit, which knows no sample that it judges.
    limit = _OUTLIER * np.sqrt(noise)
    excess = np.array([m.residuals - m.residuals.clip(-limit, limit) for m in bag.members])
    excess -= excess.mean(axis=1, keepdims=True)
    P, bases = _projection(kernel, fixed), term_bases(X, bag.terms, X.panel.means)
    projected, duals = (blas.dsymm(1, P, part, lower=1).T for part in (bases, (y - excess).T))
    weights, errors = [], []
    for member, places, cut, dual in zip(bag.members, bag.places, excess, duals, strict=True):
        own, unseen, found = projected[places], member.unseen, member.solution
        ridge = noise / (_SHRINKAGE * found.g * found.noise)
        covariance = np.linalg.inv(own @ bases[:, places] + np.diag(ridge))
        weights.append(covariance @ (own @ (y - cut)))
        dual -= weights[-1] @ own
        precisions = P[unseen, unseen] - (covariance @ own[:, unseen] * own[:, unseen]).sum(axis=0)
        errors.append(cut[unseen] + dual[unseen] / np.maximum(precisions, 1e-12))
    mean_weights, mean_duals = bag.mean_by_term(weights), duals.mean(axis=0)
    left = y - excess.mean(axis=0) - bases @ mean_weights - kernel @ mean_duals
    return Refit(mean_weights, mean_duals, fixed.T @ left / len(y), bag.mean_unseen(errors))
