"""Genomic BLUP, which is ridge regression on the markers (RR-BLUP)."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gsdist.models.distances import to_inner_products
from gsdist.models.panel import Panel, Rows
from gsdist.models.products import MarkerMatrix, prepare_products
from gsdist.models.reml import MarkerSide, MixedModel
from gsdist.models.rkhs import KernelMixedModel, mean_distance


def _on_marker_side(samples: int, markers: int) -> bool:
    return samples > 2 * markers


def _distance_from_mean(X: Rows, panel: Panel) -> np.ndarray:
    """|x - m|², where m is the mean genotype of `panel`."""

    def compute(rows: Rows) -> np.ndarray:
        cross = rows.times(panel.means)
        return rows.panel.norms[rows.index] - 2 * cross + panel.means @ panel.means

    if X.panel is panel:
        return panel.shared("distance-from-mean", lambda: compute(panel.take()))[X.index]
    return compute(X)


def relationship(X: Rows, training: Rows) -> np.ndarray:
    """G = ZZᵀ of the centred markers, scaled to a mean diagonal of 1 over the training panel."""
    panel = training.panel
    norms = _distance_from_mean(X, panel), _distance_from_mean(training, panel)
    values = to_inner_products(X.distances(training), *norms)
    values *= 2 / mean_distance(panel)
    return values


class GBLUP(KernelMixedModel):
    """K is ZZᵀ of the centred markers, scaled to a mean diagonal of 1. Variances are by REML.

    `coef_` and `intercept_` give the same predictions from the markers, and `mean_` is the
    prediction for the mean genotype.
    """

    _kernel_name = "linear"

    def __init__(self) -> None:
        pass

    def prepare(self, panel: Panel) -> None:
        prepare_products(panel)
        _distance_from_mean(panel.take(), panel)
        if not _on_marker_side(*panel.shape):
            super().prepare(panel)

    def memory_bytes(self, samples: int, markers: int) -> float:
        if _on_marker_side(samples, markers):
            return 2.0 * samples * markers + 40.0 * markers**2
        return super().memory_bytes(samples, markers)

    def seconds(self, samples: int, markers: int) -> float:
        if _on_marker_side(samples, markers):
            return 0.003 + 1.5e-10 * markers**3 + 1e-11 * samples * markers**2
        return super().seconds(samples, markers)

    @property
    def heritability_(self) -> float:
        return self.ratio_ / (1 + self.ratio_) if self.noise_variance_ else np.nan

    @property
    def intercept_(self) -> float:
        return float(self.fixed_effects_[0])

    @property
    def mean_(self) -> float:
        return self.intercept_ + float(self.training_.panel.means @ self.coef_)

    def standard_error(self, X: ArrayLike | Rows) -> np.ndarray:
        """The square root of each breeding value's prediction error variance."""
        check_is_fitted(self)
        return np.sqrt(self.noise_variance_ * self._breeding_value_error(self._rows(X)))

    def reliability(self, X: ArrayLike | Rows) -> np.ndarray:
        """The expected squared correlation of each estimated breeding value with the true one."""
        check_is_fitted(self)
        rows = self._rows(X)
        prior = np.maximum(self.ratio_ * self._own_kernel(rows), 1e-300)
        return np.clip(1 - self._breeding_value_error(rows) / prior, 0, 1)

    def _breeding_value_error(self, X: Rows) -> np.ndarray:
        model, no_fixed = self._mixed_model(), np.zeros((len(X), self.fixed_.shape[1]))
        if isinstance(model, MarkerSide):
            return model.error_variance(self.ratio_, X, no_fixed, self.training_.panel.means)
        return np.maximum(self._error_variance(X, no_fixed), 0)

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        super()._fit(X, y, fixed)
        model, self.size_ = self._mixed_model(), X.shape[1]
        if isinstance(model, MarkerSide):
            self.coef_ = model.marker_effects(self.ratio_)
        else:  # whose kernel is of the centred markers
            scale = mean_distance(X.panel) / 2
            self.coef_ = MarkerMatrix(X).product(self.residuals_) * (self.ratio_ / scale)
            self.fixed_effects_[0] -= X.panel.means @ self.coef_

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return fixed @ self.fixed_effects_ + X.times(self.coef_)

    def _error_variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        model = self._mixed_model()
        if isinstance(model, MarkerSide):
            return model.error_variance(self.ratio_, X, fixed)
        return super()._error_variance(X, fixed)

    def _build(self, y: np.ndarray) -> MixedModel:
        X = self.training_
        if _on_marker_side(*X.panel.shape):
            return MarkerSide(X, y, self.fixed_, mean_distance(X.panel) / 2)
        return super()._build(y)

    def _kernel(self, X: Rows, training: Rows) -> np.ndarray:
        return relationship(X, training)

    def _own_kernel(self, X: Rows) -> np.ndarray:
        panel = self.training_.panel
        return _distance_from_mean(X, panel) * 2 / mean_distance(panel)


def heritability(X: ArrayLike | Rows, y: ArrayLike, covariates: ArrayLike | None = None) -> float:
    """Narrow-sense heritability by REML. NaN for a constant trait."""
    return GBLUP().fit(X, y, covariates).heritability_
