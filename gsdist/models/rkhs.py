"""Kernel regression with its variance components by REML."""

from typing import ClassVar

import numpy as np

from gsdist.models.base import Model
from gsdist.models.panel import Panel, Rows
from gsdist.models.reduction import Reduced, reduce
from gsdist.models.reml import Estimates, MixedModel, SampleSide
from gsdist.models.settings import Positive
from gsdist.spans import blocks
from gsdist.variables import Details

# Absorbing the rest of the panel costs more than a new reduction below this share.
_LEAST_SHARE_OF_PANEL = 0.65


class KernelMixedModel(Model):
    """y = Fβ + u + e with cov(u) = `genetic_variance_` K and cov(e) = `noise_variance_` I."""

    probabilistic: ClassVar[bool] = True
    _built: MixedModel | None = None

    @property
    def _kernel_name(self) -> str:
        raise NotImplementedError

    def _kernel(self, X: Rows, training: Rows) -> np.ndarray:
        raise NotImplementedError

    def _own_kernel(self, X: Rows) -> np.ndarray:
        """K(x, x)."""
        raise NotImplementedError

    def prepare(self, panel: Panel) -> None:
        self._panel_kernel(panel)

    def memory_bytes(self, samples: int, markers: int) -> float:
        return 1.5 * samples * markers + 32.0 * samples**2

    def seconds(self, samples: int, markers: int) -> float:
        return 0.003 + 1.2e-11 * samples**3

    def details(self) -> Details:
        names = ("genetic_variance", "noise_variance")
        return super().details() | {n: ((), np.array(getattr(self, f"{n}_"))) for n in names}

    @property
    def genetic_variance_(self) -> float:
        return self.ratio_ * self.noise_variance_

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each training sample's error when predicted from the others, and its variance."""
        precisions = np.maximum(self._mixed_model().precisions(self.ratio_), 1e-12)
        return self.residuals_ / precisions, self.noise_variance_ / precisions

    def release(self) -> None:
        """Free the large matrices that only standard deviations need. They come back when asked."""
        self._built = None

    def _fit(self, X: Rows, y: np.ndarray, fixed: np.ndarray) -> None:
        self.training_, self.y_, self.fixed_, self._built = X, y, fixed, None
        model = self._mixed_model()
        self.ratio_ = model.best_ratio()
        found: Estimates = model.estimates(self.ratio_)
        self.fixed_effects_, self.residuals_ = found.fixed_effects, found.residuals
        self.fixed_effects_[0] += y.mean()
        self.noise_variance_, self.size_ = found.noise, len(y)

    def _mean(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        parts = blocks(len(X), len(self.y_))
        genetic = [self._kernel(X.take(part), self.training_) @ self.residuals_ for part in parts]
        return fixed @ self.fixed_effects_ + self.ratio_ * np.concatenate(genetic)

    def _variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        return self.noise_variance_ * (1 + self._error_variance(X, fixed))

    def _error_variance(self, X: Rows, fixed: np.ndarray) -> np.ndarray:
        """The posterior variance of Fβ + u, over σ²."""
        model, panel, shared = self._mixed_model(), self.training_.panel, self._shares_system
        assert isinstance(model, SampleSide)
        out = self.ratio_ * self._own_kernel(X)
        for part in blocks(len(X), model.kernel.size):
            rows = X.take(part)
            if shared and X.panel is panel:
                rotated = model.kernel.rotated_rows(rows.index)
            else:
                rotated = self._kernel(rows, panel.take() if shared else self.training_)
                rotated = rotated @ model.kernel.vectors
            out[part] -= model.explained(self.ratio_, self.ratio_ * rotated, fixed[part])
        return out

    @property
    def _shares_system(self) -> bool:
        X = self.training_
        return len(np.unique(X.index)) == len(X) >= _LEAST_SHARE_OF_PANEL * X.panel.shape[0]

    def _panel_kernel(self, panel: Panel) -> Reduced:
        def compute() -> np.ndarray:
            return reduce(self._kernel(panel.take(), panel.take()), shared=True)

        return Reduced(panel.shared(f"reduced-{self._kernel_name}", compute))

    def _mixed_model(self) -> MixedModel:
        """Too large to store, so a restored model builds it when a variance is first asked for."""
        self._built = self._built or self._build(self.y_ - self.y_.mean())
        return self._built

    def _build(self, y: np.ndarray) -> MixedModel:
        X = self.training_
        if self._shares_system:
            return SampleSide(self._panel_kernel(X.panel), X.index, y, self.fixed_)
        own = Reduced(reduce(self._kernel(X, X), shared=False))
        return SampleSide(own, np.arange(len(X)), y, self.fixed_)


def mean_distance(panel: Panel) -> float:
    """The mean of |x - x'|² over all pairs of the panel's samples; 1 if they are all alike."""

    def compute() -> np.ndarray:
        mean = 2 * (panel.norms.mean() - panel.means @ panel.means)
        return np.array([mean if mean > 1e-12 * panel.norms.mean() else 1.0])

    return float(panel.shared("mean-distance", compute)[0])


class RKHS(KernelMixedModel):
    """Reproducing kernel Hilbert space regression, with K = exp(-bandwidth d²/mean d²)."""

    def __init__(self, bandwidth: Positive = 1.0) -> None:
        self.bandwidth = bandwidth

    @property
    def _kernel_name(self) -> str:
        return f"gaussian-{float(self.bandwidth)}"

    def _kernel(self, X: Rows, training: Rows) -> np.ndarray:
        values = X.distances(training)
        values *= -self.bandwidth / mean_distance(training.panel)
        return np.exp(values, out=values)

    def _own_kernel(self, X: Rows) -> np.ndarray:
        return np.ones(len(X))
