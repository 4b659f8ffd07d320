"""What all models have in common: checked input, covariates, and a state without pickle."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from gsdist.models.fixed import as_covariates, covariate_scaling, fixed_design
from gsdist.models.panel import Panel, Rows
from gsdist.models.settings import check_settings
from gsdist.variables import Details

State = dict[str, np.ndarray]


def as_rows(X: ArrayLike | Rows) -> Rows:
    if isinstance(X, Rows):
        return X
    panel = Panel(check_array(X, ensure_all_finite=False, input_name="X"))
    assert_all_finite(panel.dosage, input_name="X")  # free for hard calls
    return panel.take()


class Model(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor that also takes covariates, and rows of a `Panel` for X.

    A subclass writes `_fit` and `_mean`, and `_variance` if it is probabilistic. Each gets `fixed`:
    a column of ones, then covariates that are centred and uncorrelated over the training samples.
    Its fitted attributes are arrays, numbers or rows of the training panel, so that they store
    without pickle.
    """

    probabilistic: ClassVar[bool] = False

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        raise NotImplementedError

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike | Rows, y: ArrayLike, covariates: ArrayLike | None = None) -> Self:
        """Fit genotypes `X` (sample, marker) to `y`, with an intercept and any `covariates`."""
        check_settings(type(self), self.get_params(deep=False))
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        rows = self._rows(X, reset=True)
        target = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        target = column_or_1d(target, warn=True).copy()
        check_consistent_length(rows.index, target)
        values = as_covariates(covariates, len(rows))
        self.covariate_centre_, self.covariate_transform_ = covariate_scaling(values)
        fixed = self._fixed(values, len(rows))
        if len(rows) <= fixed.shape[1]:
            raise ValueError(
                f"{len(rows)} sample(s) are too few for an intercept and "
                f"{fixed.shape[1] - 1} covariate(s): n_samples = {len(rows)}"
            )
        self.size_, self.n_iter_, self.converged_ = rows.shape[1], 1, True
        self._fit(rows, target, fixed)
        return self

    def predict(
        self, X: ArrayLike | Rows, covariates: ArrayLike | None = None, return_std: bool = False
    ) -> Any:
        """Predicted phenotypes and, if asked, the standard deviation of a new phenotype.

        Without `covariates` this is the genetic part, at the training mean of the covariates.
        """
        check_is_fitted(self)
        if return_std and not self.probabilistic:
            raise ValueError(f"{type(self).__name__} gives no standard deviation")
        rows = self._rows(X)
        fixed = self._fixed(covariates, len(rows))
        mean = self._mean(rows, fixed)
        return (mean, np.sqrt(np.maximum(self._variance(rows, fixed), 0))) if return_std else mean

    def prepare(self, panel: Panel) -> None:
        """Compute the work that all fits of this model on `panel` share."""

    def parts(self, samples: int) -> list["Model"]:
        """The models to `prepare` for this one on a panel of `samples`, each on any worker."""
        return [self]

    def memory_bytes(self, samples: int, markers: int) -> float:
        """The rough peak of one process that prepares and fits this model on a panel."""
        return 2.0 * samples * markers

    def seconds(self, samples: int, markers: int) -> float:
        """The rough time of one fit."""
        return 2e-8 * samples * markers

    def details(self) -> Details:
        """What the fit found, for the result store."""
        return {"effect": (("marker",), self.coef_)} if hasattr(self, "coef_") else {}

    def state(self) -> State | None:
        """The fitted model as plain arrays, for `restore`."""
        state = {}
        for name, value in vars(self).items():
            if isinstance(value, Rows):
                state[f"{name}rows"] = value.index
            elif name.endswith("_") and name != "feature_names_in_":
                state[name] = np.asarray(value)
        return state

    def restore(self, state: State, panel: Panel) -> Self:
        """Become the model that gave `state`, which was fitted on rows of `panel`."""
        for name, stored in state.items():
            value = np.asarray(stored)
            if name.endswith("_rows"):
                setattr(self, name.removesuffix("rows"), panel.take(value))
            else:
                setattr(self, name, value if value.ndim else value.item())
        return self

    def _rows(self, X: ArrayLike | Rows, reset: bool = False) -> Rows:
        if isinstance(X, Rows):
            if reset:
                self.n_features_in_ = X.shape[1]
            elif X.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {X.shape[1]} markers, not the {self.n_features_in_} fitted"
                )
            return X
        rows = as_rows(X)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return rows

    def _fixed(self, covariates: ArrayLike | None, samples: int) -> np.ndarray:
        centre = self.covariate_centre_
        given = np.tile(centre, (samples, 1)) if covariates is None else covariates
        values = as_covariates(given, samples)
        if values.shape[1] != len(centre):
            raise ValueError(f"{values.shape[1]} covariates were given, but {len(centre)} fitted")
        return fixed_design(values, centre, self.covariate_transform_)
