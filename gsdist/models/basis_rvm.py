"""Relevance vector machines whose bases are single markers."""

from functools import cached_property, partial
from typing import Literal

import numpy as np

from gsdist.models.designs import ScanDesign
from gsdist.models.fixed import orthonormal
from gsdist.models.panel import Panel, Rows
from gsdist.models.posterior import FewBases
from gsdist.models.products import MarkerMatrix, prepare_products
from gsdist.models.screening import independent_tests, penalty_for_chance, solve_screened
from gsdist.models.settings import Count, NonNegative, Positive
from gsdist.models.solver import solve
from gsdist.variables import Details

_CHANCE_MARKERS_PER_SAMPLE = 0.004
_DEAREST_FULL_SCAN = 4e6  # table look-ups: about a millisecond


def step_limit(max_iter: int | None, samples: int) -> int:
    return max_iter or max(1000, samples)


def _bump(dosage: np.ndarray, centre: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-np.square((dosage - centre) / width))


class _GaussianBases:
    """One basis for each class and marker, numbered class by class."""

    cost = np.inf

    def __init__(self, markers: MarkerMatrix, classes: np.ndarray, width: float) -> None:
        self.markers, self.classes, self.width = markers, classes, width
        self.shape = markers.shape[0], markers.shape[1] * len(classes)

    @cached_property
    def squares(self) -> np.ndarray:
        return self._product(np.ones(self.shape[0]), self.width / np.sqrt(2))

    def product(self, v: np.ndarray) -> np.ndarray:
        return self._product(v, self.width)

    def columns(self, which: np.ndarray) -> np.ndarray:
        centre, marker = np.divmod(which, self.markers.shape[1])
        return _bump(self.markers.columns(marker), self.classes[centre], self.width)

    def column(self, which: int) -> np.ndarray:
        return self.columns(np.array([which]))[:, 0]

    def _product(self, v: np.ndarray, width: float) -> np.ndarray:
        bumps = (partial(_bump, centre=centre, width=width) for centre in self.classes)
        return np.concatenate([self.markers.product_of(bump, v) for bump in bumps])


def _genotype_classes(panel: Panel) -> np.ndarray:
    """Every level of hard calls; for fractional dosages, the extremes and their middle."""
    if levels := panel.levels:
        return np.linspace(levels.low, levels.high, levels.size)
    low, high = float(panel.dosage.min()), float(panel.dosage.max())
    return np.linspace(low, high if high > low else low + 1, 3)


class BasisRVM(FewBases):
    """Sparse Bayesian regression that selects markers (Ayat & Domaratzki 2022, section 2.3).

    Parameters
    ----------
    basis
        "linear": a marker's dosage. "gaussian": exp(-(x - c)²/w²) for each marker and genotype
        class c, which also fits dominance.
    penalty
        The gain in log-likelihood that a basis must earn. 0 is the classic RVM of the paper. The
        default lets about one marker in by chance for every 250 samples.
    width
        w, in units of the distance between neighbouring classes.
    max_iter
        The most steps. By default 1,000, or the number of samples if that is more.
    tol
        The fit has converged when no step gains this much.

    `relevance_` holds the chosen markers, `centres_` their classes, and `coef_` the linear
    basis's effect for every marker.
    """

    def __init__(
        self,
        basis: Literal["linear", "gaussian"] = "linear",
        penalty: NonNegative | None = None,
        width: Positive = 1.0,
        max_iter: Count | None = None,
        tol: NonNegative = 1e-4,
    ) -> None:
        self.basis = basis
        self.penalty = penalty
        self.width = width
        self.max_iter = max_iter
        self.tol = tol

    def prepare(self, panel: Panel) -> None:
        prepare_products(panel)
        if self.penalty is None:
            independent_tests(panel)

    def seconds(self, samples: int, markers: int) -> float:
        return (1e-8 if self.penalty == 0 else 2e-9) * samples * markers

    def details(self) -> Details:
        chosen = np.isin(np.arange(self.n_features_in_), self.relevance_)
        return super().details() | {"inclusion": (("marker",), chosen.astype(float))}

    @property
    def coef_(self) -> np.ndarray:
        if self.basis != "linear":
            raise AttributeError("only the linear basis has one effect for each marker")
        return np.bincount(self.relevance_, self.weights_, self.n_features_in_).astype(float)

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        markers = MarkerMatrix(X)
        classes = np.zeros(1) if self.basis == "linear" else _genotype_classes(X.panel)
        self.width_ = self.width * np.ptp(classes[:2])
        bases = markers if self.basis == "linear" else _GaussianBases(markers, classes, self.width_)
        self.penalty_ = self.penalty
        if self.penalty_ is None:
            tests = independent_tests(X.panel) * max(1, len(classes) - 1)
            self.penalty_ = penalty_for_chance(_CHANCE_MARKERS_PER_SAMPLE * len(y), tests)
        found = (solve if bases.cost <= _DEAREST_FULL_SCAN else solve_screened)(
            ScanDesign(bases, y, orthonormal(fixed)),
            penalty=float(self.penalty_),
            max_iter=step_limit(self.max_iter, len(y)),
            tol=self.tol,
        )
        centre, self.relevance_ = np.divmod(found.active, X.shape[1])
        self.centres_ = classes[centre]
        self._adopt(found, self._bases(X), y, fixed)

    def _bases(self, X: Rows) -> np.ndarray:
        dosage = X.columns(self.relevance_).astype(np.float64)
        return dosage if self.basis == "linear" else _bump(dosage, self.centres_, self.width_)
