"""Partial least squares, in the samples' space (Rosipal & Trejo 2001)."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from gsdist.models.additive import Additive, MarkerDesign, best_step
from gsdist.models.fixed import whitening
from gsdist.models.panel import Panel, Rows
from gsdist.models.settings import Count, Whole
from gsdist.models.tuning import inner_folds
from gsdist.variables import Details

_PATIENCE = 4
_EXHAUSTED = 1e-7  # of the markers' total variance: a shorter component is rounding error


def _on_marker_side(samples: int, markers: int) -> bool:
    return samples > markers


def _kernel_product(design: MarkerDesign) -> Callable[[np.ndarray], np.ndarray]:
    """Rows v to rows XXᵀv, up to a constant in each, for v that sum to zero."""
    X = design.X
    if _on_marker_side(*X.panel.shape):
        return lambda rows: X.times(np.column_stack([design.bases.product(v) for v in rows])).T
    distances = X.panel.distances

    def product(rows: np.ndarray) -> np.ndarray:
        spread = np.array([np.bincount(X.index, v, len(distances)) for v in rows])
        return -0.5 * (spread @ distances)[:, X.index]

    return product


class _Fit:
    """One fit on the samples `train`. Every vector also runs over the rest, as a prediction."""

    def __init__(self, design: MarkerDesign, train: np.ndarray) -> None:
        self.inside = np.bincount(train, minlength=len(design.t)).astype(float)
        self.scores = whitening(design.fixed_basis[train]).T @ design.fixed_basis.T
        """The fixed effects and the components, orthonormal over the training samples."""
        self.duals = np.zeros_like(self.scores)
        """Each score is XXᵀ times its row here, but for fixed effects."""
        self.residual = design.t - self.scores @ (design.t * self.inside) @ self.scores
        self.dual, self.components = np.zeros(len(design.t)), 0
        self._shortest = _EXHAUSTED * design.squares.sum() * np.linalg.norm(design.t) or np.inf

    @property
    def direction(self) -> np.ndarray:
        return self.residual * self.inside

    def add(self, score: np.ndarray) -> bool:
        """Add the component XXᵀ `direction`, unless the earlier ones hold it already."""
        dual = self.direction
        for _ in range(2):  # once leaves rounding errors that grow with each component
            overlaps = self.scores @ (score * self.inside)
            score, dual = score - overlaps @ self.scores, dual - overlaps @ self.duals
        length = np.linalg.norm(score * self.inside)
        if length <= self._shortest:
            return False
        self.scores = np.vstack([self.scores, score / length])
        self.duals = np.vstack([self.duals, dual / length])
        weight = self.scores[-1] @ self.direction
        self.residual = self.residual - weight * self.scores[-1]
        self.dual = self.dual + weight * self.duals[-1]
        self.components += 1
        return True


def _grow(design: MarkerDesign, fits: list[_Fit]) -> Iterator[float]:
    """Add a component to all fits with one product, and yield their held-out error."""
    product = _kernel_product(design)
    while sum(map(_Fit.add, fits, product(np.array([fit.direction for fit in fits])))):
        yield sum(np.square(fit.residual) @ (1 - fit.inside) for fit in fits)


class PLS(Additive):
    """Regression on the few combinations of centred markers that covary most with the trait.

    Parameters
    ----------
    n_components
        By default it is tuned by five-fold cross-validation.
    max_components
        The most that tuning tries.

    `n_components_` is the number used, and `coef_` the marker effects that they amount to.
    """

    def __init__(
        self,
        n_components: Count | None = None,
        max_components: Count = 50,
        random_state: Whole | None = 0,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.random_state = random_state

    def prepare(self, panel: Panel) -> None:
        super().prepare(panel)
        if not _on_marker_side(*panel.shape):
            panel.distances  # noqa: B018

    def memory_bytes(self, samples: int, markers: int) -> float:
        matrix = 0 if _on_marker_side(samples, markers) else 16.0 * samples**2
        return 2.0 * samples * markers + matrix

    def seconds(self, samples: int, markers: int) -> float:
        return 0.005 + 2e-8 * samples * min(samples, markers) + 3e-10 * samples * markers

    def details(self) -> Details:
        return super().details() | {"n_components": ((), np.array(self.n_components_))}

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        design, components = MarkerDesign(X, y, fixed), self.n_components
        if components is None:
            folds = [_Fit(design, train) for train, _ in inner_folds(len(y), self.random_state)]
            errors = islice(_grow(design, folds), self.max_components)
            components = best_step(errors, len(y), _PATIENCE)[0] + 1
        fit = _Fit(design, np.arange(len(y)))
        list(islice(_grow(design, [fit]), components))
        effects = np.where(design.squares > 0, design.bases.product(fit.dual), 0)
        self._set_effects(design, effects * design.scale)
        self.size_ = self.n_components_ = fit.components
        self.n_iter_ = max(fit.components, 1)
