"""Choose among settings by cross-validation within the training samples."""

from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from gsdist.models.base import Model, State, as_rows
from gsdist.models.fixed import as_covariates
from gsdist.models.panel import Panel, Rows
from gsdist.variables import Details

INNER_FOLDS = 5


def inner_folds(samples: int, seed: int | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """Places (train, test) among the training samples, for tuning."""
    fold = np.random.default_rng(seed).permutation(samples) % INNER_FOLDS
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


class Tuned:
    """Tries every combination in `grid`, then stands for the best model, refitted on all rows."""

    def __init__(self, model: Model, grid: dict[str, list[Any]], seed: int) -> None:
        self.grid, self.seed, self.probabilistic = grid, seed, model.probabilistic
        self.choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        self.models: list[Model] = [clone(model).set_params(**choice) for choice in self.choices]

    def __getattr__(self, name: str) -> Any:
        if "best_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.models[self.best_], name)

    def fit(self, X: ArrayLike | Rows, y: ArrayLike, covariates: ArrayLike | None = None) -> Self:
        rows = as_rows(X)
        target, values = np.asarray(y, dtype=np.float64), as_covariates(covariates, len(rows))
        errors = np.zeros(len(self.models))
        for train, test in inner_folds(len(rows), self.seed):
            for place, model in enumerate(self.models):
                fitted = clone(model).fit(rows.take(train), target[train], values[train])
                predicted = fitted.predict(rows.take(test), values[test])
                errors[place] += np.square(predicted - target[test]).sum()
        self.best_ = int(errors.argmin())
        self.models[self.best_].fit(rows, target, values)
        return self

    def parts(self, samples: int) -> list[Model]:
        return [part for model in self.models for part in model.parts(samples)]

    def memory_bytes(self, samples: int, markers: int) -> float:
        return max(model.memory_bytes(samples, markers) for model in self.models)

    def seconds(self, samples: int, markers: int) -> float:
        return INNER_FOLDS * sum(model.seconds(samples, markers) for model in self.models)

    def details(self) -> Details:
        chosen = self.choices[self.best_].items()
        scalars = {name: value if np.isscalar(value) else str(value) for name, value in chosen}
        tuned: Details = {f"tuned_{name}": ((), np.array(value)) for name, value in scalars.items()}
        return self.models[self.best_].details() | tuned

    def state(self) -> State | None:
        state = self.models[self.best_].state()
        return None if state is None else state | {"choice": np.array(self.best_)}

    def restore(self, state: State, panel: Panel) -> Self:
        rest = dict(state)
        self.best_ = int(rest.pop("choice"))
        self.models[self.best_].restore(rest, panel)
        return self
