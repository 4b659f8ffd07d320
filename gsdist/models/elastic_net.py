"""The elastic net (Zou & Hastie 2005), with both of its parameters tuned."""

from typing import Annotated

import numpy as np
from pydantic import Field

from gsdist.models.additive import Additive, InnerFold, MarkerDesign, best_step, split, summed
from gsdist.models.descent import Descent
from gsdist.models.panel import Rows
from gsdist.models.settings import Count, Positive, Share, Whole
from gsdist.variables import Details

Tolerance = Annotated[float, Field(ge=1e-12, lt=1)]  # the residual is in single precision

_PATH = np.geomspace(1, 1e-3, 61)  # as shares of the least penalty that keeps every marker out


class ElasticNet(Additive):
    """Minimises |y - Xb|²/2n + α(ρ|b|₁ + (1 - ρ)|b|²/2s), where s is the trait's deviation.

    Parameters
    ----------
    alpha
        α, which glmnet calls lambda. By default it is tuned by five-fold cross-validation.
    l1_ratio
        ρ, which glmnet calls alpha, or several values to choose among.
    standardize
        Penalise the effects of markers scaled to unit variance. On raw markers, rare alleles
        seldom get in.
    max_iter
        The most sweeps over the markers in play, along one whole path of penalties.
    tol
        The fit has converged when no effect's step moves this share of the trait's variance.

    `alpha_` and `l1_ratio_` are the values used. `coef_` is always per unit of dosage.
    """

    def __init__(
        self,
        alpha: Positive | None = None,
        l1_ratio: Share | Annotated[list[Share] | tuple[Share, ...], Field(min_length=1)] = (
            0.1,
            0.5,
            0.9,
        ),
        standardize: bool = True,
        max_iter: Count = 100_000,
        tol: Tolerance = 1e-8,
        random_state: Whole | None = 0,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def memory_bytes(self, samples: int, markers: int) -> float:
        return 2.0 * samples * markers + 6.0 * samples * min(markers, 2 * samples)

    def seconds(self, samples: int, markers: int) -> float:
        return np.size(self.l1_ratio) * (0.03 + 1.5e-8 * samples * markers)

    def details(self) -> Details:
        return super().details() | {
            "inclusion": (("marker",), (self.coef_ != 0).astype(float)),
            "alpha": ((), np.array(self.alpha_)),
            "l1_ratio": ((), np.array(self.l1_ratio_)),
        }

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        design, ratios = MarkerDesign(X, y, fixed), np.atleast_1d(self.l1_ratio).tolist()
        if self.alpha is not None and len(ratios) == 1:
            self.alpha_, self.l1_ratio_ = self.alpha, ratios[0]
        else:
            folds = split(X, y, fixed, self.random_state)
            _, self.alpha_, self.l1_ratio_ = min(self._tune(design, folds, r) for r in ratios)
        descent = self._descent(design, self.l1_ratio_)
        markers, effects = descent.solve(self.alpha_, self.tol)
        self._set_effects(design, np.bincount(markers, effects, X.shape[1]).astype(float))
        self.size_, self.n_iter_ = len(markers), max(descent.sweeps, 1)
        self.converged_ = descent.sweeps < self.max_iter

    def _descent(self, design: MarkerDesign, l1_ratio: float) -> Descent:
        return Descent(design, l1_ratio, self.standardize, self.max_iter)

    def _tune(
        self, design: MarkerDesign, folds: list[InnerFold], l1_ratio: float
    ) -> tuple[float, float, float]:
        """The least error at this mixing value, the penalty that gives it, and the value."""
        alphas = [self.alpha] if self.alpha else self._descent(design, l1_ratio).alpha * _PATH
        # The noise that a penalty must outweigh goes as 1/√n, and inner folds have fewer samples.
        in_folds = np.multiply(alphas, np.sqrt(len(folds) / (len(folds) - 1)))
        paths = (f.errors(map(self._descent(f.design, l1_ratio).solve, in_folds)) for f in folds)
        step, error = best_step(summed(paths), len(design.t))
        return error, float(alphas[step]), l1_ratio
