"""Restricted maximum likelihood for y = Fβ + u + e, with cov(u) = λσ²K and cov(e) = σ²I."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.optimize import minimize_scalar

from gsdist.models.distances import column_products, squared_norms
from gsdist.models.panel import Rows
from gsdist.models.products import MarkerMatrix
from gsdist.models.reduction import Reduced, Root, reduce
from gsdist.spans import blocks

_SHARE_RANGE = (1e-6, 1 - 1e-6)


@dataclass(frozen=True)
class Estimates:
    fixed_effects: np.ndarray
    residuals: np.ndarray
    """y - Fβ - u, which is also Py, so that u = λK @ residuals."""
    noise: float


class MixedModel:
    contrasts: int

    def _terms(self, ratio: float) -> tuple[float, float]:
        """The log-determinant of the restricted likelihood, and yᵀPy."""
        raise NotImplementedError

    def best_ratio(self) -> float:
        """λ by REML."""

        def deviance(share: float) -> float:  # nearly a parabola in λ/(1 + λ)
            log_determinant, r = self._terms(share / (1 - share))
            return log_determinant + self.contrasts * np.log(max(r, 1e-300))

        options = {"xatol": 1e-4}
        best = minimize_scalar(deviance, bounds=_SHARE_RANGE, method="bounded", options=options)
        limit = _SHARE_RANGE[round(best.x)]  # which the search approaches but never tries
        share = limit if abs(best.x - limit) < 1e-3 and deviance(limit) < best.fun else best.x
        return float(share / (1 - share))

    def estimates(self, ratio: float) -> Estimates:
        raise NotImplementedError

    def precisions(self, ratio: float) -> np.ndarray:
        """The diagonal of P. A residual divided by it is that sample's leave-one-out error."""
        raise NotImplementedError


class SampleSide(MixedModel):
    """Works in the reduced form of a kernel that may cover more samples than are fitted.

    Each sample to be left out gets a fixed effect of its own, which absorbs it exactly. One
    reduction thus serves every trait and fold.
    """

    def __init__(
        self, kernel: Reduced, places: np.ndarray, y: np.ndarray, fixed: np.ndarray
    ) -> None:
        self.kernel, self.places = kernel, places
        self.contrasts, self.fixed_count = len(y) - fixed.shape[1], fixed.shape[1]
        spread = np.zeros((self.fixed_count + 1, kernel.size))
        spread[:, places] = np.vstack([fixed.T, y])
        rotated = spread @ kernel.vectors
        left_out = np.delete(np.arange(kernel.size), places)
        self._rotated = np.asfortranarray(
            np.vstack([rotated[:-1], kernel.vectors[left_out], rotated[-1]])
        )
        self._last: tuple[float, Root, np.ndarray, np.ndarray] | None = None

    def _factor(self, ratio: float) -> tuple[Root, np.ndarray, np.ndarray]:
        """The root of I + λK; [F y]ᵀ whitened by it; and the Cholesky factor of their products."""
        if self._last is None or self._last[0] != ratio:
            root, self._last = self.kernel.root(ratio), None
            white = root.whiten(self._rotated)
            products = linalg.blas.dsyrk(1.0, white, lower=1)
            factor, failed = linalg.lapack.dpotrf(products, lower=1, overwrite_a=1)
            if failed:  # only y can depend on the rest: the fixed effects explain it all
                factor[-1, -1] = 0
            self._last = ratio, root, white, factor
        return self._last[1:]

    def _terms(self, ratio: float) -> tuple[float, float]:
        root, _, factor = self._factor(ratio)
        pivots = factor.diagonal()
        return 2 * np.log(pivots[:-1]).sum() + root.log_determinant, pivots[-1] ** 2

    def estimates(self, ratio: float) -> Estimates:
        root, white, factor = self._factor(ratio)
        effects = linalg.solve_triangular(factor[:-1, :-1], factor[-1, :-1], lower=True, trans="T")
        residuals = self.kernel.vectors @ root.unwhiten(np.r_[-effects, 1] @ white)
        noise = factor[-1, -1] ** 2 / self.contrasts
        return Estimates(effects[: self.fixed_count], residuals[self.places], noise)

    def precisions(self, ratio: float) -> np.ndarray:
        parts = (self.places[part] for part in blocks(len(self.places), self.kernel.size))
        return np.concatenate([self.explained(ratio, self.kernel.vectors[rows]) for rows in parts])

    def explained(
        self, ratio: float, rotated: np.ndarray, fixed: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """How much of a target's prior variance the data remove, over σ².

        Each row of `rotated` is a target's covariance with the samples, over σ², times the
        kernel's `vectors`. `fixed` holds the targets' fixed effects, whose error counts against it.
        """
        root, white, factor = self._factor(ratio)
        targets = root.whiten(rotated)
        gap = targets @ white[:-1].T
        gap[:, : self.fixed_count] -= fixed
        gap = linalg.solve_triangular(factor[:-1, :-1], gap.T, lower=True, check_finite=False)
        return squared_norms(targets) - squared_norms(gap.T)


class MarkerSide(MixedModel):
    """The same for K = XXᵀ/scale, in the reduced form of XᵀX: no sample-by-sample matrix."""

    def __init__(self, X: Rows, y: np.ndarray, fixed: np.ndarray, scale: float) -> None:
        self.X, self.y, self.fixed, self.scale = X, y, fixed, scale
        self.contrasts = len(y) - fixed.shape[1]
        markers = MarkerMatrix(X)
        self.on_fixed = np.array([markers.product(f.copy()) for f in fixed.T]) / len(y)
        t = y - fixed @ (fixed.T @ y / len(y))
        self.total, self.targets = t @ t, markers.product(t)

    @cached_property
    def _system(self) -> tuple[Reduced, np.ndarray]:
        """XᵀX with the fixed effects projected out, and Xᵀy in its terms."""
        products = -len(self.y) * self.on_fixed.T @ self.on_fixed
        for block in blocks(*self.X.shape, 2**27):
            products += column_products(self.X.take(block).values)
        reduced = Reduced(reduce(products, shared=False))
        return reduced, self.targets @ reduced.vectors

    def _terms(self, ratio: float) -> tuple[float, float]:
        (reduced, rotated), variance = self._system, ratio / self.scale
        root = reduced.root(variance)
        explained = variance * np.square(root.whiten(rotated)).sum()
        return root.log_determinant, max(self.total - explained, 0.0)

    def marker_effects(self, ratio: float) -> np.ndarray:
        (reduced, rotated), variance = self._system, ratio / self.scale
        root = reduced.root(variance)
        return reduced.vectors @ root.unwhiten(root.whiten(variance * rotated))

    def estimates(self, ratio: float) -> Estimates:
        left = self.y - self.X.times(self.marker_effects(ratio))
        effects = self.fixed.T @ left / len(left)
        noise = self._terms(ratio)[1] / self.contrasts
        return Estimates(effects, left - self.fixed @ effects, noise)

    def precisions(self, ratio: float) -> np.ndarray:
        return 1 - self.error_variance(ratio, self.X, self.fixed)

    def error_variance(
        self, ratio: float, X: Rows, fixed: np.ndarray, origin: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """The posterior variance, over σ², of fixed @ β + (X - origin) @ effects."""
        reduced, variance = self._system[0], ratio / self.scale
        root = (reduced.root(variance).whiten(reduced.vectors) * variance**0.5).astype(np.float32)
        out = np.square(fixed).sum(axis=1) / len(self.y)
        for block in blocks(*X.shape):
            centred = X.take(block).values - (fixed[block] @ self.on_fixed + origin)
            out[block] += np.square(centred.astype(np.float32) @ root).sum(axis=1)
        return out
