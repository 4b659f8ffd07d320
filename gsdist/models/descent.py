"""Coordinate descent for the elastic net (Friedman, Hastie & Tibshirani 2010).

The descent runs on a working set. One product with all markers then checks the optimality
conditions, and those that fail them join the set.
"""

import numpy as np

from gsdist.jit import jit
from gsdist.models.additive import MarkerDesign, Sparse
from gsdist.models.fixed import project_out

_LONGEST_STRIDE = 0.7  # a penalty far below the last is reached by way of others
_FEWEST_TO_JOIN = 64
_ROUGH = 1e-6


@jit
def _descend(
    columns: np.ndarray,
    on_fixed: np.ndarray,
    squares: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    effects: np.ndarray,
    residual: np.ndarray,
    least_gain: float,
    most_sweeps: int,
) -> int:
    """Update `effects`, and `residual` up to its fixed effects. Returns the sweeps made."""
    residual_on_fixed = np.zeros(on_fixed.shape[1])
    whole_set = True
    for sweep in range(most_sweeps):
        gain = 0.0
        for j in range(len(effects)):
            if effects[j] == 0 and not whole_set:
                continue
            product = np.float32(0)
            for i in range(len(residual)):
                product += np.float32(columns[j, i]) * residual[i]
            target = product + squares[j] * effects[j]
            for f in range(len(residual_on_fixed)):
                target -= on_fixed[j, f] * residual_on_fixed[f]
            excess = abs(target) - l1[j]
            effect = np.copysign(excess, target) / (squares[j] + l2[j]) if excess > 0 else 0.0
            change = effect - effects[j]
            if change != 0:
                effects[j] = effect
                for i in range(len(residual)):
                    residual[i] -= np.float32(change) * np.float32(columns[j, i])
                for f in range(len(residual_on_fixed)):
                    residual_on_fixed[f] -= change * on_fixed[j, f]
                if change * change * squares[j] > gain:
                    gain = change * change * squares[j]
        if whole_set and gain <= least_gain:
            return sweep + 1
        whole_set = gain <= least_gain
    return most_sweeps


class Descent:
    """Solves for one penalty after another, each from the last solution."""

    def __init__(
        self, design: MarkerDesign, l1_ratio: float, standardize: bool, max_iter: int
    ) -> None:
        self.design, self.l1_ratio, self.max_iter = design, l1_ratio, max_iter
        self._markers, self._effects = np.empty(0, np.intp), np.empty(0)
        self._columns, self._on_fixed = design.by_marker(self._markers)
        self._residual, self._gradient = design.t, design.targets
        self._outside = design.squares > 0
        self._weights = np.ones(len(design.squares))
        samples = len(design.t)
        if standardize:
            means = design.bases.product(np.full(samples, 1 / samples))
            np.sqrt(design.bases.squares / samples - means**2, self._weights, where=self._outside)
        pull = np.max(np.abs(design.targets) / self._weights, where=self._outside, initial=0)
        self.alpha = float(pull * design.scale / samples / l1_ratio)
        """The last penalty: at first, the least that keeps every marker out."""
        self.sweeps = 0

    def solve(self, alpha: float, tol: float = _ROUGH) -> Sparse:
        while alpha < _LONGEST_STRIDE * self.alpha:
            self._settle(_LONGEST_STRIDE * self.alpha, max(tol, _ROUGH))
        if alpha < self.alpha:
            self._settle(alpha, tol)
        active = np.flatnonzero(self._effects)
        return self._markers[active], self._effects[active] * self.design.scale

    def _settle(self, alpha: float, tol: float) -> None:
        design, self.alpha = self.design, alpha
        penalty, least_gain = len(design.t) * alpha / design.scale, len(design.t) * tol
        l1 = penalty * self.l1_ratio * self._weights
        self._admit(l1, least_gain)
        while self.sweeps < self.max_iter:
            residual = self._residual.astype(np.float32)
            self.sweeps += _descend(
                self._columns,
                self._on_fixed,
                design.squares[self._markers],
                l1[self._markers],
                penalty * (1 - self.l1_ratio) * self._weights[self._markers] ** 2,
                self._effects,
                residual,
                least_gain,
                self.max_iter - self.sweeps,
            )
            self._residual = project_out(design.fixed_basis, residual)
            self._gradient = design.bases.product(self._residual)
            if not self._admit(l1, least_gain):
                break

    def _admit(self, l1: np.ndarray, least_gain: float) -> bool:
        """Take the markers that would gain most into the working set, if any would gain enough."""
        excess = np.abs(self._gradient) - l1
        new = np.flatnonzero((excess > 0) & self._outside)
        gains = excess[new] ** 2 / self.design.squares[new]
        if not (gains > least_gain).any():
            return False
        new = new[np.argsort(-gains)[: max(_FEWEST_TO_JOIN, len(self._markers) // 2)]]
        self._outside[new] = False
        columns, on_fixed = self.design.by_marker(new)
        self._markers = np.concatenate([self._markers, new])
        self._effects = np.concatenate([self._effects, np.zeros(len(new))])
        self._columns = np.concatenate([self._columns, columns])
        self._on_fixed = np.concatenate([self._on_fixed, on_fixed])
        return True
