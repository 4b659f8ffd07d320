"""What the models with one effect for each marker share, tuning along a path included."""

from collections.abc import Iterable, Iterator

import numpy as np

from gsdist.models.base import Model
from gsdist.models.designs import ScanDesign
from gsdist.models.fixed import project_out, whitening
from gsdist.models.panel import Panel, Rows
from gsdist.models.products import MarkerMatrix, prepare_products
from gsdist.models.tuning import inner_folds
from gsdist.spans import blocks

Sparse = tuple[np.ndarray, np.ndarray]
"""Some markers, and their effects."""

_PATIENCE = 6
_CLEARLY_WORSE = 0.01
_CLEARLY_WORSE_SAMPLES = 10  # with many samples, a smaller rise is clear: the error of this many


class MarkerDesign(ScanDesign):
    """Markers and trait less their fixed effects. The trait `t` is in units of `scale`."""

    def __init__(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        self.X, self._transform = X, whitening(fixed)
        super().__init__(MarkerMatrix(X), y, fixed @ self._transform)
        self.scale = float(np.sqrt(np.mean(self.t**2))) or 1.0
        self.t /= self.scale
        self.targets /= self.scale
        self._y_on_fixed = y @ self.fixed_basis

    def by_marker(self, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (marker, sample) dosages, and what the fixed basis holds of them.

        Hard calls stay bytes. Other dosages are projected first, so that single precision will do.
        """
        calls = self.X.panel.dosage.dtype == np.int8
        out = np.empty((len(markers), len(self.X)), np.int8 if calls else np.float32)
        for block in blocks(*out.shape, 2**19):
            columns = self.X.columns(markers[block])
            out[block] = (columns if calls else project_out(self.fixed_basis, columns)).T
        return out, self.on_fixed[markers] * calls

    def fixed_effects(self, markers: np.ndarray | slice, effects: np.ndarray) -> np.ndarray:
        """Least squares, given the effects of these markers in the trait's own units."""
        return self._transform @ (self._y_on_fixed - effects @ self.on_fixed[markers])


class InnerFold:
    """A design on some training samples, and the rest of them to score it on."""

    def __init__(
        self, X: Rows, y: np.ndarray, fixed: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> None:
        self.design = MarkerDesign(X.take(train), y[train], fixed[train])
        self._X, self._y, self._fixed = X.take(test), y[test], fixed[test]

    def errors(self, path: Iterable[Sparse]) -> Iterator[float]:
        """The held-out sum of squared errors at each step."""
        for markers, effects in path:
            predicted = self._fixed @ self.design.fixed_effects(markers, effects)
            predicted += self._X.columns(markers) @ effects
            yield float(np.square(self._y - predicted).sum())


def split(X: Rows, y: np.ndarray, fixed: np.ndarray, seed: int | None) -> list[InnerFold]:
    return [InnerFold(X, y, fixed, *places) for places in inner_folds(len(y), seed)]


def best_step(
    errors: Iterable[float], samples: int, patience: int = _PATIENCE
) -> tuple[int, float]:
    """The step of least error, and that error.

    Paths run from simple models to dear ones, so one is left once it has clearly turned upwards.
    """
    best, least = 0, np.inf
    worse = 1 + min(_CLEARLY_WORSE, _CLEARLY_WORSE_SAMPLES / samples)
    for step, error in enumerate(errors):
        if error < least:
            best, least = step, error
        elif step - best >= patience and error >= worse * least:
            break
    return best, least


def summed(errors: Iterable[Iterable[float]]) -> Iterator[float]:
    """Walk the folds' paths in step."""
    return map(sum, zip(*errors, strict=True))


class Additive(Model):
    """Predicts `intercept_ + X @ coef_`, plus the covariates' effects."""

    def prepare(self, panel: Panel) -> None:
        prepare_products(panel)

    @property
    def intercept_(self) -> float:
        return float(self.fixed_effects_[0])

    def _set_effects(self, design: MarkerDesign, effects: np.ndarray) -> None:
        self.coef_ = effects
        self.fixed_effects_ = design.fixed_effects(slice(None), effects)

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return fixed @ self.fixed_effects_ + X.times(self.coef_)
