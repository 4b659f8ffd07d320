"""scikit-learn's forests and boosted trees, with defaults that suit genotypes."""

from typing import Any

import numpy as np

from gsdist.models.panel import Rows
from gsdist.models.scikit import NamedScikit


class _Trees(NamedScikit):
    def memory_bytes(self, samples: int, markers: int) -> float:
        return 6.0 * samples * markers + 1e4 * samples

    def seconds(self, samples: int, markers: int) -> float:
        return 7e-5 * samples * markers**0.5

    def _defaults(self, markers: int) -> dict[str, Any]:
        # Breiman's third of the markers is slow on a dense panel, where each has many proxies.
        tried = np.ceil(min(markers / 3, 4 * np.sqrt(markers)))
        return {"n_estimators": 300, "max_features": int(tried), "min_samples_leaf": 5}

    def _features(self, X: Rows) -> np.ndarray:
        return np.asfortranarray(X.values).astype(np.float32)  # a split reads one marker at a time

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return super()._mean(X, fixed) * self.unit_

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        # A tree takes a variance below 2e-16 for none, so a trait in tiny units would get no split.
        self.unit_ = y.std() if 0 < y.std() < 1e-4 else 1.0
        super()._fit(X, y / self.unit_, fixed)
        self.size_ = int(np.count_nonzero(self.estimator_.feature_importances_))
        self.n_iter_ = len(self.estimator_)


class RandomForest(_Trees):
    """A random forest (Breiman 2001)."""

    estimator = "sklearn.ensemble.RandomForestRegressor"


class GradientBoosting(_Trees):
    """Stochastic gradient boosting of small trees (Friedman 2002)."""

    estimator = "sklearn.ensemble.GradientBoostingRegressor"

    def _defaults(self, markers: int) -> dict[str, Any]:
        boosting = {"learning_rate": 0.03, "max_depth": 5, "subsample": 0.6}
        return super()._defaults(markers) | boosting
