"""Forward selection by partial correlation, and least squares on the markers chosen."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gsdist.models.additive import MarkerDesign, Sparse, best_step, split, summed
from gsdist.models.distances import column_products
from gsdist.models.fixed import project_out
from gsdist.models.panel import Panel, Rows
from gsdist.models.posterior import FewBases
from gsdist.models.products import prepare_products
from gsdist.models.screening import squared_scores
from gsdist.variables import Details

_COLLINEAR = 1e-7  # the share of a marker that those in the model must leave unexplained
_PERFECT_FIT = 1e-12
_MOST_IN_GRAM = 2500  # markers: each fold holds their XᵀX


class Forward:
    """Least squares that grows by one marker at a time, for one product with all markers each.

    It stops at half the degrees of freedom: past that, tests have little left to stand on.
    """

    def __init__(self, design: MarkerDesign) -> None:
        self.design, self.markers = design, np.empty(0, np.intp)
        self.residual_squares = float(design.t @ design.t)
        self._squares, self._targets = design.squares.copy(), design.targets.copy()
        self._weights = np.empty(0)
        samples, markers = design.X.shape
        self._tall = samples > markers
        few_calls = self._tall and markers <= _MOST_IN_GRAM and design.X.panel.levels
        self._gram = column_products(design.X.values) if few_calls else None
        # Orthonormal rows, with room to grow; if that is shorter, their products with all markers.
        self._basis = np.empty((0, min(samples, markers)))
        self._root = np.empty((0, 0))  # the basis in terms of the markers: a lower triangle

    @property
    def degrees_of_freedom(self) -> int:
        return self.design.degrees_of_freedom - len(self.markers)

    @property
    def root(self) -> np.ndarray:
        """R such that RᵀR is the inverse of the chosen markers' XᵀX."""
        return self._root[: len(self.markers), : len(self.markers)]

    def solution(self) -> Sparse:
        return self.markers, self._weights @ self.root * self.design.scale

    def add(self, least_f: float = 0.0) -> bool:
        """Add the marker that explains most, if its F statistic reaches `least_f`."""
        design, size = self.design, len(self.markers)
        if 2 * (size + 1) > design.degrees_of_freedom:
            return False
        gains = squared_scores(self._targets, self._squares)
        # Of markers that differ by rounding alone, the first, however the product was summed.
        marker = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
        noise = (self.residual_squares - gains[marker]) / (self.degrees_of_freedom - 1)
        if gains[marker] <= max(least_f * noise, _PERFECT_FIT * len(design.t)):
            return False
        if size == len(self._basis):
            self._basis = np.pad(self._basis, ((0, size + 16), (0, 0)))
            self._root = np.pad(self._root, (0, size + 16))
        length = np.sqrt(self._squares[marker])
        overlaps, products = self._extend_basis(marker, length)
        self._root[size, : size + 1] = np.append(-overlaps @ self.root, 1) / length
        weight = self._targets[marker] / length
        self._targets -= weight * products
        self._squares -= products**2
        self._squares *= self._squares > _COLLINEAR * design.squares
        self._squares[marker] = 0
        self.residual_squares = max(self.residual_squares - weight**2, 0.0)
        self.markers, self._weights = (
            np.append(self.markers, marker),
            np.append(self._weights, weight),
        )
        return True

    def _extend_basis(self, marker: int, length: float) -> tuple[np.ndarray, np.ndarray]:
        """The marker's overlaps with the basis, and all markers' with the vector that it adds."""
        design, size = self.design, len(self.markers)
        if self._gram is not None:
            row = self._gram[marker] - design.on_fixed @ design.on_fixed[marker]
        else:
            row = project_out(design.fixed_basis, design.bases.column(marker))
            row = design.bases.product(row) if self._tall else row
        overlaps = self._basis[:size, marker] if self._tall else self._basis[:size] @ row
        self._basis[size] = row = (row - overlaps @ self._basis[:size]) / length
        return overlaps, row if self._tall else design.bases.product(row)


class SelectedMarkers(FewBases):
    """Least squares on the markers `selected_`. A subclass says how they are found.

    Selection makes the residuals look too small, so the noise variance is raised to what inner
    cross-validation finds.
    """

    random_state: int | None

    def _stops(self, samples: int, markers: int) -> Sequence[Any]:
        """The settings to choose among, from the strictest on."""
        raise NotImplementedError

    def _select(self, search: Forward, stop: Any) -> Sparse:
        """Carry `search` on as far as this setting allows."""
        raise NotImplementedError

    def _record(self, stop: Any) -> None:
        """Keep the chosen setting."""

    def prepare(self, panel: Panel) -> None:
        prepare_products(panel)

    def seconds(self, samples: int, markers: int) -> float:
        return 0.01 + 2e-8 * samples * markers

    def memory_bytes(self, samples: int, markers: int) -> float:
        return 2.0 * samples * markers + 50.0 * min(samples, markers, _MOST_IN_GRAM) ** 2

    def details(self) -> Details:
        chosen = np.isin(np.arange(self.n_features_in_), self.selected_)
        return super().details() | {"inclusion": (("marker",), chosen.astype(float))}

    @property
    def coef_(self) -> np.ndarray:
        return np.bincount(self.selected_, self.weights_, self.n_features_in_).astype(float)

    def _path(self, design: MarkerDesign, stops: Sequence[Any]) -> Iterator[Sparse]:
        search = Forward(design)
        return (self._select(search, stop) for stop in stops)

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        stops, folds = self._stops(*X.shape), split(X, y, fixed, self.random_state)
        paths = (fold.errors(self._path(fold.design, stops)) for fold in folds)
        step, error = best_step(summed(paths), len(y))
        search = Forward(MarkerDesign(X, y, fixed))
        self.selected_, effects = self._select(search, stops[step])
        self._record(stops[step])
        self.n_iter_, bases = max(len(search.markers), 1), self._bases(X)
        fitted = len(effects) + fixed.shape[1]
        left = y - bases @ effects - fixed @ search.design.fixed_effects(self.selected_, effects)
        noise = max(left @ left / (len(y) - fitted), error / (len(y) + fitted))
        self._set_posterior(bases, y, fixed, np.full(len(effects), np.inf), noise)

    def _bases(self, X: Rows) -> np.ndarray:
        return X.columns(self.selected_).astype(np.float64)
