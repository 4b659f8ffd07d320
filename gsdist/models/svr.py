"""scikit-learn's support vector regression, on the panel's shared distances."""

from typing import Any

import numpy as np

from gsdist.models.distances import to_inner_products
from gsdist.models.panel import Panel, Rows
from gsdist.models.products import MarkerMatrix
from gsdist.models.scikit import NamedScikit


class SVR(NamedScikit):
    """Support vector regression, whose defaults follow the scales of the trait and the markers.

    The Gaussian and linear kernels come from the panel's shared distances, unless samples far
    outnumber markers.
    """

    estimator = "sklearn.svm.SVR"

    def prepare(self, panel: Panel) -> None:
        if self._shares_distances(*panel.shape):
            panel.distances  # noqa: B018

    def memory_bytes(self, samples: int, markers: int) -> float:
        if self._shares_distances(samples, markers):
            return 1.5 * samples * markers + 24.0 * samples**2
        return super().memory_bytes(samples, markers)

    def seconds(self, samples: int, markers: int) -> float:
        return samples**2 * (1e-7 if samples <= 2 * markers else 5e-10 * markers)

    @property
    def _kernel(self) -> str:
        return (self.settings or {}).get("kernel", "rbf")

    def _shares_distances(self, samples: int, markers: int) -> bool:
        return self._kernel in ("rbf", "linear") and samples <= 2 * markers

    def _settings(self, X: Rows, y: np.ndarray) -> dict[str, Any]:
        markers = MarkerMatrix(X)
        means, squares = markers.product(np.ones(len(X))) / len(X), markers.squares / len(X)
        variance, deviation = max((squares - means**2).sum(), 1e-12), y.std() or 1.0
        settings = {
            "C": deviation / variance if self._kernel == "linear" else deviation,
            "epsilon": 0.1 * deviation,
            "tol": 1e-3 * deviation,
            "gamma": 0.5 / variance,  # one over the mean squared distance
        } | (self.settings or {})
        named = {"auto": 1.0, "scale": squares.mean() - means.mean() ** 2 or 1.0}
        gamma = settings["gamma"]
        self.gamma_ = 1 / (X.shape[1] * named[gamma]) if gamma in named else gamma
        self.training_ = X
        shared = self._shares_distances(*X.panel.shape)
        return settings | ({"kernel": "precomputed"} if shared else {})

    def _features(self, X: Rows) -> np.ndarray:
        training = self.training_
        if not self._shares_distances(*training.panel.shape):
            return super()._features(X)
        distances = X.distances(training)
        if self._kernel == "rbf":
            return np.exp(-self.gamma_ * distances, out=distances)
        return to_inner_products(distances, *(r.panel.norms[r.index] for r in (X, training)))

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        super()._fit(X, y, fixed)
        self.size_ = len(self.estimator_.support_)
