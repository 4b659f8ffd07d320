"""scikit-learn's regressors, with covariates, a seed and checked settings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from gsdist.errors import UserError
from gsdist.models.base import Model
from gsdist.models.panel import Rows
from gsdist.models.settings import Whole
from gsdist.spans import blocks
from gsdist.variables import Details


@cache
def _regressor(path: str) -> tuple[type, ThreadpoolController]:
    """The class at an import path, and the thread pools that are loaded once it is imported."""
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"estimator = {path!r} cannot be imported ({error}). Install its package, and name it "
            'as in "sklearn.linear_model.Ridge"'
        ) from None
    methods = ("fit", "predict", "get_params")
    if not isinstance(found, type) or not all(hasattr(found, name) for name in methods):
        raise UserError(f"estimator = {path!r} is not a class with {', '.join(methods)}")
    return found, ThreadpoolController()


class Scikit(Model):
    """Any scikit-learn regressor, by its import path, with `settings` for its constructor.

    It is fitted to the trait less the covariates' least-squares effects. `set_params` takes the
    regressor's settings as if they were the wrapper's. The fitted regressor is `estimator_`.
    """

    def __init__(
        self,
        estimator: str = "sklearn.linear_model.Ridge",
        settings: dict[str, Any] | None = None,
        random_state: Whole | None = 0,
    ) -> None:
        self.estimator = estimator
        self.settings = settings
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        own = self.get_params(deep=False)
        super().set_params(**{name: params.pop(name) for name in own if name in params})
        if params:
            self.settings = (self.settings or {}) | params
        return self

    def regressor_settings(self) -> dict[str, Any]:
        """All that the regressor takes, with its own defaults."""
        return self._construct({}).get_params(deep=False)

    def problem_with(self, name: str, value: Any) -> str | None:
        """Why the regressor cannot take this value, as far as it can tell before a fit."""
        regressor = self._construct({name: value})
        try:
            if hasattr(regressor, "_parameter_constraints"):
                regressor._validate_params()
        except ValueError as error:
            return str(error)
        return None

    def are_choices(self, name: str, value: Any) -> bool:
        """Whether `value` lists values to tune, rather than being one value that is a list."""
        if not isinstance(value, list) or not value:
            return False
        if isinstance(self.regressor_settings()[name], list | tuple):
            return isinstance(value[0], list)
        return bool(self.problem_with(name, value)) or not self.problem_with(name, value[0])

    def memory_bytes(self, samples: int, markers: int) -> float:
        return 20.0 * samples * markers

    def seconds(self, samples: int, markers: int) -> float:
        return 1e-6 * samples * markers

    def details(self) -> Details:
        importance = getattr(self.estimator_, "feature_importances_", None)
        return {} if importance is None else {"importance": (("marker",), importance)}

    def state(self) -> None:
        """None: only a pickle could hold the regressor."""

    def _construct(self, settings: dict[str, Any]) -> Any:
        try:
            regressor = _regressor(self.estimator)[0](**settings)
        except TypeError as error:
            raise UserError(f"estimator = {self.estimator!r} cannot be made: {error}") from None
        if hasattr(regressor, "__sklearn_tags__") and not is_regressor(regressor):
            raise UserError(f"estimator = {self.estimator!r} is not a regressor")
        return regressor

    def _defaults(self, markers: int) -> dict[str, Any]:
        return {}

    def _settings(self, X: Rows, y: np.ndarray) -> dict[str, Any]:
        known, ours = self.regressor_settings(), {"random_state": self.random_state, "n_jobs": 1}
        ours = {name: value for name, value in ours.items() if name in known}
        return ours | self._defaults(X.shape[1]) | (self.settings or {})

    def _features(self, X: Rows) -> np.ndarray:
        return X.values.astype(np.float64)

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        with _regressor(self.estimator)[1].limit(limits=1):
            yield

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        self.covariate_effects_ = fixed[:, 1:].T @ y / len(y)
        y = y - fixed[:, 1:] @ self.covariate_effects_
        self.estimator_ = self._construct(self._settings(X, y))
        with self._one_thread(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            self.estimator_.fit(self._features(X), y)
        for warning in caught:
            if issubclass(warning.category, ConvergenceWarning):
                self.converged_ = False
            else:
                warnings.warn(warning.message, stacklevel=3)
        steps = getattr(self.estimator_, "n_iter_", None)
        self.n_iter_ = int(np.max(steps, initial=1)) if steps is not None else 1

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        with self._one_thread():
            features = (self._features(X.take(block)) for block in blocks(*X.shape))
            genetic = np.concatenate([self.estimator_.predict(f).ravel() for f in features])
        return genetic + fixed[:, 1:] @ self.covariate_effects_


class NamedScikit(Scikit):
    """One whose subclass sets `estimator`."""

    def __init__(
        self, settings: dict[str, Any] | None = None, random_state: Whole | None = 0
    ) -> None:
        self.settings = settings
        self.random_state = random_state
