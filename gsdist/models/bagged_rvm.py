"""An ensemble of linear basis RVMs (Ayat & Domaratzki 2022, section 2.4)."""

from typing import ClassVar

import numpy as np

from gsdist.models.bag import by_marker, grow_bags, term_details
from gsdist.models.base import Model
from gsdist.models.panel import Panel, Rows
from gsdist.models.products import prepare_products
from gsdist.models.screening import independent_tests
from gsdist.models.settings import Count, NonNegative, Share, Whole
from gsdist.models.terms import term_sum
from gsdist.variables import Details


class BaggedRVM(Model):
    """The mean of many sparse linear models, each fitted to a random draw of the samples.

    Parameters
    ----------
    n_estimators
        The number of members.
    fraction, replace
        The size of a draw, and whether it is a bootstrap. A bootstrap's repeated samples count as
        new evidence, so its members keep more markers.
    interactions
        Each member also chooses among pairs and triples of its markers.
    penalty, max_iter
        As for `BasisRVM`. The default penalty lets in about one marker by chance for 50 samples.

    `terms_` lists every marker or product that some member chose, as rows of markers padded with
    -1. `frequencies_` is the share of members that chose each, and `weights_` their mean weight.
    `coef_` and `inclusion_` give the same for every single marker.
    """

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
        prepare_products(panel)
        independent_tests(panel)

    def seconds(self, samples: int, markers: int) -> float:
        return self.n_estimators * (1 + self.interactions) * (1e-3 + 3e-10 * samples * markers)

    @property
    def coef_(self) -> np.ndarray:
        return by_marker(self.terms_, self.weights_, self.n_features_in_)

    @property
    def inclusion_(self) -> np.ndarray:
        return by_marker(self.terms_, self.frequencies_, self.n_features_in_)

    def details(self) -> Details:
        found = term_details(self.terms_, self.frequencies_, self.weights_, self.n_features_in_)
        return super().details() | found

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        *_, bag = grow_bags(
            X,
            y,
            fixed,
            members=self.n_estimators,
            seed=self.random_state,
            interactions=self.interactions,
            fraction=self.fraction,
            replace=self.replace,
            penalty=self.penalty,
            max_iter=self.max_iter,
        )
        solutions = [member.solution for member in bag.members]
        self.terms_, self.weights_, self.frequencies_ = bag.terms, bag.weights, bag.frequencies
        self.fixed_effects_, self.means_, self.size_ = (
            bag.fixed_effects,
            X.panel.means,
            len(bag.terms),
        )
        self.n_iter_ = max(1, *(solution.steps for solution in solutions))
        self.converged_ = all(solution.converged for solution in solutions)
        self.member_ends_ = np.cumsum([len(places) for places in bag.places])
        self.member_terms_ = np.concatenate(bag.places)
        self.member_weights_ = np.concatenate([solution.weights for solution in solutions])
        # The members' disagreement shapes the variance, and the out-of-bag errors set its mean.
        errors = bag.errors[~np.isnan(bag.errors)]
        noise = np.mean([solution.noise for solution in solutions])
        self.noise_variance_, self.variance_scale_ = noise, 1.0
        if len(errors) and noise:
            self.variance_scale_ = np.square(errors).mean() / self._variance(X, fixed).mean()

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return fixed @ self.fixed_effects_ + term_sum(X, self.terms_, self.means_, self.weights_)

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        members = len(self.member_ends_)
        owner = np.repeat(np.arange(members), np.diff(self.member_ends_, prepend=0))
        weights = np.zeros((len(self.terms_), members))
        weights[self.member_terms_, owner] = self.member_weights_
        disagreement = term_sum(X, self.terms_, self.means_, weights).var(axis=1)
        return self.variance_scale_ * (self.noise_variance_ + disagreement)
