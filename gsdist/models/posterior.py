"""The Gaussian posterior of a few bases and the fixed effects, and predictions from it."""

from typing import ClassVar

import numpy as np
from scipy.linalg import cholesky, lapack

from gsdist.models.base import Model
from gsdist.models.panel import Rows
from gsdist.models.solver import Solution


def inverse_root(products: np.ndarray, g: np.ndarray) -> np.ndarray:
    """The lower triangular R with RᵀR = (ΦᵀΦ + diag(1/g))⁻¹. Overwrites `products`."""
    if len(g) == 0:
        return products
    products[np.diag_indices(len(g))] += np.maximum(1 / g, 1e-13 * products.diagonal())
    factor = cholesky(products.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]


class FewBases(Model):
    """A linear model in a few bases. A subclass chooses them and calls `_set_posterior`.

    After the fit, `weights_` and `covariance_` are the posterior of the bases' weights,
    `prior_variances_` their priors (1/α in Tipping 2001), `noise_variance_` is σ², and
    `log_likelihood_` is the marginal likelihood of the contrasts free of the fixed effects.
    """

    probabilistic: ClassVar[bool] = True

    def _bases(self, X: Rows) -> np.ndarray:
        """The chosen bases at these samples."""
        raise NotImplementedError

    def _adopt(self, found: Solution, bases: np.ndarray, y: np.ndarray, fixed: np.ndarray) -> None:
        self.n_iter_, self.converged_ = max(found.steps, 1), found.converged
        self._set_posterior(bases, y, fixed, found.g, found.noise)

    def _set_posterior(
        self, bases: np.ndarray, y: np.ndarray, fixed: np.ndarray, g: np.ndarray, noise: float
    ) -> None:
        """`g` is each weight's prior variance over `noise`; infinity gives least squares."""
        samples = len(y)  # fixedᵀfixed is this times the identity
        self.bases_on_fixed_ = fixed.T @ bases / samples
        self.fixed_effects_ = fixed.T @ y / samples
        centred, t = bases - np.dot(fixed, self.bases_on_fixed_), y - fixed @ self.fixed_effects_
        root = inverse_root(centred.T @ centred, g)
        self.weights_ = root.T @ (root @ (t @ centred))
        self.fixed_effects_ -= self.bases_on_fixed_ @ self.weights_
        self.root_, self.noise_variance_, self.size_ = root, noise, len(g)
        self.prior_variances_, self.n_samples_ = g * noise if noise else g, samples
        self.log_likelihood_ = np.inf
        if noise:
            r = np.square(t - centred @ self.weights_).sum() + (self.weights_**2 / g).sum()
            log_determinant = np.log(g).sum() - 2 * np.log(root.diagonal()).sum()
            contrasts = samples - fixed.shape[1]
            constant = contrasts * np.log(2 * np.pi * noise)
            self.log_likelihood_ = -0.5 * (constant + log_determinant + r / noise)

    @property
    def covariance_(self) -> np.ndarray:
        return self.noise_variance_ * (self.root_.T @ self.root_)

    @property
    def intercept_(self) -> float:
        return float(self.fixed_effects_[0])

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return fixed @ self.fixed_effects_ + self._bases(X) @ self.weights_

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        spread = (self._bases(X) - fixed @ self.bases_on_fixed_) @ self.root_.T
        leverage = np.square(spread).sum(axis=1) + np.square(fixed).sum(axis=1) / self.n_samples_
        return self.noise_variance_ * (1 + leverage)
