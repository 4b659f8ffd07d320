"""Relevance vector machines whose bases are kernels centred on training samples."""

from typing import Literal

import numpy as np
from scipy.linalg.blas import dtrmm
from sklearn.utils import Tags

from gsdist.models.basis_rvm import step_limit
from gsdist.models.designs import GramDesign
from gsdist.models.distances import squared_norms, to_inner_products
from gsdist.models.fixed import orthonormal
from gsdist.models.ngrams import ngram_kernel
from gsdist.models.panel import Panel, Rows
from gsdist.models.posterior import FewBases
from gsdist.models.settings import Count, NonNegative, Positive
from gsdist.models.solver import solve


class KernelRVM(FewBases):
    """Sparse Bayesian kernel regression (Tipping 2001; Ayat & Domaratzki 2022).

    Parameters
    ----------
    kernel
        "linear": x·x'. "polynomial": (γ x·x' + c)^d. "gaussian": exp(-γ|x - x'|²).
        "sigmoid": tanh(γ x·x' + c). "ngram": the runs of `length` calls that two samples share.
        "precomputed": X holds the kernel between its samples and the training samples.
    gamma
        γ. By default the reciprocal of the training samples' mean |x - x'|² for the Gaussian
        kernel, and of their mean |x|² for the others.
    degree, coef0
        d and c. By default c is 1 for the polynomial kernel and 0 for the sigmoid.
    penalty, max_iter, tol
        As for `BasisRVM`, but with no penalty by default.

    `relevance_` holds the places of the relevance vectors among the training samples. The
    predictive variance is Tipping's plus `hidden_variance_`, without which it is far too small.
    """

    def __init__(
        self,
        kernel: Literal[
            "linear", "polynomial", "gaussian", "sigmoid", "ngram", "precomputed"
        ] = "gaussian",
        gamma: Positive | None = None,
        degree: Count = 2,
        coef0: float | None = None,
        length: Count = 3,
        penalty: NonNegative = 0.0,
        max_iter: Count | None = None,
        tol: NonNegative = 1e-4,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.length = length
        self.penalty = penalty
        self.max_iter = max_iter
        self.tol = tol

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.regressor_tags.poor_score = self.kernel == "ngram"
        return tags

    def prepare(self, panel: Panel) -> None:
        if self.kernel != "precomputed":
            self._kernel(panel.take([0]), panel.take([0]), 1.0)

    def memory_bytes(self, samples: int, markers: int) -> float:
        return 1.5 * samples * markers + 40.0 * samples**2

    def seconds(self, samples: int, markers: int) -> float:
        return 2e-11 * samples**3 + 3e-8 * samples**2

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        self.gamma_ = self.gamma or self._default_gamma(X)
        if self.kernel != "precomputed":
            kernel = self._kernel(X, X, self.gamma_)
        elif X.shape[0] == X.shape[1]:
            kernel = X.values.astype(np.float64)
        else:
            raise ValueError(f"a precomputed kernel must be square, but X has shape {X.shape}")
        found = solve(
            GramDesign(kernel, y, orthonormal(fixed)),
            penalty=float(self.penalty),
            max_iter=step_limit(self.max_iter, len(y)),
            tol=self.tol,
        )
        self.relevance_, self.vectors_ = found.active, X.take(found.active)
        bases = kernel.take(found.active, axis=1)
        self._adopt(found, bases, y, fixed)
        self.hidden_variance_ = self._hidden_variance(bases, y, fixed) if self.size_ else 0.0

    def _hidden_variance(self, bases: np.ndarray, y: np.ndarray, fixed: np.ndarray) -> float:
        """By how much the errors exceed the model's, when a sample is left out with its basis.

        A relevance vector explains much of its own phenotype, which a new sample's cannot do.
        """
        residuals = y - fixed @ self.fixed_effects_ - bases @ self.weights_
        centred = bases - np.dot(fixed, self.bases_on_fixed_)
        spread = dtrmm(1, self.root_, centred.T, lower=1, overwrite_b=1).T
        precisions = 1 - squared_norms(spread) - squared_norms(fixed) / len(y)
        own = np.einsum("kj,jk->k", spread[self.relevance_], self.root_)
        variances = squared_norms(self.root_.T)
        residuals[self.relevance_] += own * self.weights_ / variances
        precisions[self.relevance_] += own**2 / variances
        judged = precisions > 1e-9  # not a sample that has a covariate to itself
        excess = residuals[judged] ** 2 / precisions[judged] - self.noise_variance_
        return max(float((excess / precisions[judged]).sum()) / max(judged.sum(), 1), 0.0)

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return super()._variance(X, fixed) + self.hidden_variance_

    def _bases(self, X: Rows) -> np.ndarray:
        if self.kernel == "precomputed" or self.size_ == 0:
            return X.columns(self.relevance_).astype(np.float64)
        return self._kernel(X, self.vectors_, self.gamma_)

    def _default_gamma(self, X: Rows) -> float:
        if self.kernel in ("linear", "ngram", "precomputed"):
            return 1.0
        scale = (X.distances(X) if self.kernel == "gaussian" else X.panel.norms[X.index]).mean()
        return 1 / float(scale or 1)

    def _kernel(self, left: Rows, right: Rows, gamma: float) -> np.ndarray:
        if self.kernel == "ngram":
            return ngram_kernel(left, right, self.length)
        values = left.distances(right)
        if self.kernel == "gaussian":
            values *= -gamma
            return np.exp(values, out=values)
        to_inner_products(values, left.panel.norms[left.index], right.panel.norms[right.index])
        if self.kernel == "polynomial":
            return (gamma * values + (1 if self.coef0 is None else self.coef0)) ** self.degree
        return np.tanh(gamma * values + (self.coef0 or 0)) if self.kernel == "sigmoid" else values
