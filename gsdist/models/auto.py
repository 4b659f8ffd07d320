"""The default model: a stack that suits few loci and many, with interactions or without."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from gsdist.models.background import (
    Refit,
    background_kernel,
    marker_focus,
    refit,
    without_background,
)
from gsdist.models.bag import Bag, grow_bags, term_details
from gsdist.models.bagged_rvm import BaggedRVM
from gsdist.models.base import Model, State
from gsdist.models.bayes_b import BayesB
from gsdist.models.fixed import orthonormal, project_out
from gsdist.models.gblup import GBLUP
from gsdist.models.panel import Panel, Rows
from gsdist.models.rkhs import RKHS, KernelMixedModel
from gsdist.models.settings import Whole
from gsdist.models.stacking import apply_link, fit_link, stack_weights
from gsdist.models.terms import distinct, term_sum
from gsdist.spans import blocks
from gsdist.variables import Details

_MOST_SAMPLES_FOR_KERNELS = 12_000
_TRUST = {"additive": 2, "interacting": 0.7, "gblup": 1, "gaussian": 3, "narrow_gaussian": 0.5}
_SWEEPS = 200, 3000  # at a weight of 0 and of 1
_MOST_RATIO = 20  # of genetic variance to noise; an estimate beyond it says little
_ADDITIVE_BACKGROUND = 0.1  # of GBLUP's variance ratio
_POLYGENIC_BACKGROUND = 0.25, 0.1  # G and G∘G, over the noise
_EPISTATIC_BACKGROUND = 0.08, 0.1  # G∘M and M∘M, over the variance that the bag explains


def _kernel_members(samples: int) -> dict[str, KernelMixedModel]:
    if samples > _MOST_SAMPLES_FOR_KERNELS:
        return {"gblup": GBLUP()}
    return {"gblup": GBLUP(), "gaussian": RKHS(), "narrow_gaussian": RKHS(3.0)}


def _with_bayes_b(weights: dict[str, float]) -> dict[str, float]:
    """BayesB has no cheap held-out errors, so it inherits weight from the members that it spans.

    It runs from the sparse additive member to GBLUP, and gains on the kernels as the trait gets
    sparser.
    """
    dense = 1 - weights["additive"]
    shares = {"additive": 0.1, "interacting": 1.0, "gblup": dense / 2}
    kept = {name: weight * shares.get(name, dense) for name, weight in weights.items()}
    return kept | {"bayes_b": max(1 - sum(kept.values()), 0.0)}


class Auto(Model):
    """Bagged sparse RVMs with and without interactions, BayesB, GBLUP and Gaussian kernels.

    The members are weighted by predictions held out within the training samples. `members_` names
    them and `weights_` holds their weights. `terms_`, `term_weights_` and `frequencies_` are the
    markers and products of the bags, as in `BaggedRVM`.

    Parameters
    ----------
    n_estimators
        The number of RVMs in the bags.
    """

    probabilistic: ClassVar[bool] = True

    def __init__(
        self, n_estimators: Annotated[int, Field(ge=5)] = 40, random_state: Whole | None = 0
    ) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def parts(self, samples: int) -> list[Model]:
        return [*_kernel_members(samples).values(), BaggedRVM()]

    def memory_bytes(self, samples: int, markers: int) -> float:
        kernels = 72.0 * samples**2 if samples <= _MOST_SAMPLES_FOR_KERNELS else 0
        alone = max(model.memory_bytes(samples, markers) for model in (GBLUP(), BayesB()))
        return max(kernels + 1.5 * samples * markers, alone)

    def seconds(self, samples: int, markers: int) -> float:
        kernels = 1.5e-10 * samples**3 if samples <= _MOST_SAMPLES_FOR_KERNELS else 0
        return 0.1 + kernels + 8e-8 * samples * markers

    def details(self) -> Details:
        found = term_details(self.terms_, self.frequencies_, self.bag_weights_, self.n_features_in_)
        stack = {"member": self.members_, "weight": self.weights_}
        return found | {name: (("member",), values) for name, values in stack.items()}

    def state(self) -> State:
        state = super().state() or {}
        for member, model in self._kernels.items():
            state |= {f"{member}.{name}": array for name, array in (model.state() or {}).items()}
        return state

    def restore(self, state: State, panel: Panel) -> Self:
        parts: dict[str, State] = {}
        for key, array in state.items():
            member, _, name = key.rpartition(".")
            parts.setdefault(member, {})[name] = array
        super().restore(parts.pop(""), panel)
        models = _kernel_members(0)
        self._kernels = {member: models[member].restore(parts[member], panel) for member in parts}
        return self

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        self.training_, self._kernels = X, _kernel_members(X.panel.shape[0])
        errors, variances = {}, {}
        for name, model in self._kernels.items():
            errors[name], variances[name] = model.fit(X, y, fixed[:, 1:]).leave_one_out()
            if name != "gblup":
                model.release()
        grown = grow_bags(
            X, y, fixed, members=self.n_estimators, seed=self.random_state, interactions=True
        )
        bags = dict(zip(("additive", "interacting"), grown, strict=True))
        refits = self._refit(bags, X, y, fixed)
        errors |= {name: found.errors for name, found in refits.items()}

        table = np.column_stack(list(errors.values()))
        fitted = stack_weights(table, np.array([_TRUST[name] for name in errors]))
        weights = _with_bayes_b(dict(zip(errors, fitted, strict=True)))
        self.members_, self.weights_ = np.array(list(weights)), np.array(list(weights.values()))

        sweeps = round(np.interp(np.sqrt(weights["bayes_b"]), (0, 1), _SWEEPS))
        bayes_b = BayesB(sweeps, random_state=self.random_state).fit(X, y, fixed[:, 1:])
        self.bayes_b_effects_ = weights["bayes_b"] * bayes_b.coef_
        self.duals_ = np.array([weights[name] * found.duals for name, found in refits.items()])
        self._merge_terms(bags, [weights[name] * found.weights for name, found in refits.items()])
        effects = {name: found.fixed_effects for name, found in refits.items()}
        for name, part in {"bayes_b": bayes_b, **self._kernels}.items():
            own = part.fixed_effects_  # of covariates that it has scaled again
            effects[name] = np.r_[own[0], part.covariate_transform_ @ own[1:]]
        self.fixed_effects_ = self.weights_ @ np.array([effects[name] for name in weights])

        stacked = table @ fitted
        genetic = y - stacked - fixed[:, 1:] @ self.fixed_effects_[1:]
        self.link_ = fit_link(genetic, stacked)
        left = stacked + genetic - apply_link(self.link_, genetic)
        self.variance_scale_ = np.square(left).mean() / (variances["gblup"].mean() or 1)
        self.size_ = len(self.terms_)

    def _refit(
        self, bags: dict[str, Bag], X: Rows, y: np.ndarray, fixed: np.ndarray
    ) -> dict[str, Refit]:
        noise = np.square(bags["interacting"].errors).mean()
        self.focus_, self.backgrounds_ = marker_focus(bags["interacting"], X), np.zeros((0, 4))
        if "gaussian" not in self._kernels or noise == 0:
            return {name: without_background(bag) for name, bag in bags.items()}
        explained = max(project_out(orthonormal(fixed), y).var() / noise - 1, 0)
        epistatic = min(explained, _MOST_RATIO) * np.array(_EPISTATIC_BACKGROUND)
        additive = _ADDITIVE_BACKGROUND * min(self._kernels["gblup"].ratio_, _MOST_RATIO)
        self.backgrounds_ = np.array([[additive, 0, 0, 0], [*_POLYGENIC_BACKGROUND, *epistatic]])
        return {
            name: refit(bag, X, y, fixed, background_kernel(X, X, self.focus_, background))
            for (name, bag), background in zip(bags.items(), self.backgrounds_, strict=True)
        }

    def _merge_terms(self, bags: dict[str, Bag], weights: list[np.ndarray]) -> None:
        self.terms_, places = distinct(np.vstack([bag.terms for bag in bags.values()]))
        self.term_weights_ = np.bincount(places, np.concatenate(weights), len(self.terms_))
        bag = bags["interacting"]
        self.frequencies_, self.bag_weights_ = np.zeros((2, len(self.terms_)))
        own = places[len(places) - len(bag.terms) :]
        self.frequencies_[own], self.bag_weights_[own] = bag.frequencies, bag.weights

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        genetic = self.fixed_effects_[0] + X.times(self.bayes_b_effects_)
        genetic += term_sum(X, self.terms_, self.training_.panel.means, self.term_weights_)
        for name, weight in zip(self.members_, self.weights_, strict=True):
            if name in self._kernels and weight:
                model = self._kernels[name]
                genetic += weight * (model.predict(X) - model.fixed_effects_[0])
        for background, duals in zip(self.backgrounds_, self.duals_, strict=False):
            for part in blocks(len(X), len(duals)) if duals.any() else ():
                kernel = background_kernel(X.take(part), self.training_, self.focus_, background)
                genetic[part] += kernel @ duals
        return apply_link(self.link_, genetic) + fixed[:, 1:] @ self.fixed_effects_[1:]

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        """GBLUP knows how far a candidate is from the training set; held-out errors, the scale."""
        _, std = self._kernels["gblup"].predict(X, fixed[:, 1:], return_std=True)
        return self.variance_scale_ * std**2
