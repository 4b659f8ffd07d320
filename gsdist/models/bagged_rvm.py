"""An ensemble of linear basis RVMs, each fitted to a random draw of the samples."""

from typing import ClassVar

import numpy as np

from gsdist.models.base import Details, Model
from gsdist.models.calls import blocks
from gsdist.models.interactions import add_interactions, single_terms, term_bases
from gsdist.models.members import draw, fit_member, prepare_ensemble
from gsdist.models.panel import Panel, Rows
from gsdist.models.settings import Count, NonNegative, Share, Whole


class BaggedRVM(Model):
    probabilistic: ClassVar[bool] = True

    def __init__(
        self,
        n_estimators: Count = 48,
        fraction: Share = 0.7,
        replace: bool = False,
        interactions: bool = False,
        penalty: NonNegative | None = None,
        max_iter: Count | None = None,
        random_state: Whole | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.fraction = fraction
        self.replace = replace
        self.interactions = interactions
        self.penalty = penalty
        self.max_iter = max_iter
        self.random_state = random_state

    def prepare(self, panel: Panel) -> None:
        prepare_ensemble(panel)

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        random, means = np.random.default_rng(self.random_state), X.panel.means
        terms, weights, effects, errors = [], [], [], []
        for _ in range(self.n_estimators):
            drawn = draw(len(y), self.fraction, self.replace, random)
            rows = X.take(drawn)
            design, found, penalty = fit_member(
                rows, y[drawn], fixed[drawn], self.penalty, self.max_iter
            )
            own = single_terms(found.active)
            if self.interactions:
                own, found = add_interactions(rows, design, found, penalty, means)
            left = y - term_bases(X, own, means) @ found.weights
            effects.append(np.linalg.lstsq(fixed[drawn], left[drawn])[0])
            errors.append(np.delete(left - fixed @ effects[-1], drawn))
            terms.append(own)
            weights.append(found.weights / self.n_estimators)
        self.terms_, self.weights_, self.means_ = np.vstack(terms), np.concatenate(weights), means
        self.fixed_effects_ = np.mean(effects, axis=0)
        self.noise_variance_ = np.square(np.concatenate(errors)).mean()

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return fixed @ self.fixed_effects_ + term_bases(X, self.terms_, self.means_) @ self.weights_

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return np.full(len(X), self.noise_variance_)
