"""Sparse Bayesian learning, one basis at a time (Tipping & Faul 2003), with the noise profiled out.

Weight m has prior variance σ²g_m, so cov(t) = σ²B with B = I + Σ g_m φ_m φ_mᵀ. Think of the matrix
[Φ t]ᵀ[Φ t] with 1/g added to, and then swept on, the diagonal of each basis in the model. Its
diagonal holds S = φᵀB⁻¹φ for a candidate, and -Σ_mm for a basis in the model, where σ²Σ is the
posterior covariance. Its last column holds Q = φᵀB⁻¹t or the posterior mean μ, and r = tᵀB⁻¹t.

Adding, re-estimating or removing basis m adds c·uuᵀ to the matrix, where u is its column m. None of
it depends on σ², whose best value is r/df, so nothing is factorised again when the noise changes.
The solver keeps the diagonal and the last column, and asks a `Pivots` for u.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import lambertw

from gsdist.jit import jit
from gsdist.models.designs import Design

_LEAST_NOISE = 1e-6  # of the phenotypic variance; with no penalty the noise heads for zero
_LEAST_NOVELTY = 1e-9  # a candidate with less of itself left in S is lost in rounding
_STEPS_BETWEEN_REFRESHES = 2000
_INDEX_BITS = 2**26 - 1

# Rows of the table of candidates. S must exceed FLOOR, which is infinite for a basis in the model.
_DIAGONAL, _LAST, _G, _FLOOR, _OWN_FLOOR = range(5)


@dataclass(frozen=True)
class Solution:
    active: np.ndarray
    g: np.ndarray
    weights: np.ndarray
    noise: float
    steps: int
    converged: bool


def z_for_penalty(penalty: float) -> float:
    """The z = q²/(σ²s) at which a basis gains ½(z - 1 - ln z) = `penalty`."""
    if penalty > 300:
        return 1 + 2 * penalty + math.log(1 + 2 * penalty)
    return 1.0 if penalty < 1e-12 else -lambertw(-math.exp(-1 - 2 * penalty), -1).real


@jit
def gain_for_z(z: float) -> float:
    return 0.5 * (z - 1 - math.log(z)) if z > 1 else 0.0


def solve(
    design: Design,
    *,
    penalty: float,
    max_iter: int,
    tol: float,
    start: tuple[np.ndarray, np.ndarray] | None = None,
) -> Solution:
    """Maximise the restricted likelihood less `penalty` a basis, from `start` = (active, g).

    Each step adds, re-estimates or removes the basis that gains most, until none gains `tol`.
    """
    if len(design.squares) > _INDEX_BITS:
        raise ValueError(f"the solver takes at most {_INDEX_BITS:,} candidate bases")
    state = _State(design, *(start or ((), ())))
    least_r, df = _LEAST_NOISE * float(design.t @ design.t), max(design.degrees_of_freedom, 1)
    z_needed, steps = z_for_penalty(penalty), 0
    while True:
        noise = max(state.r, least_r) / df
        slot, m, g, gain = _best_step(
            state.table, state.active, state.size, state.best, noise, penalty, z_needed
        )
        if gain <= tol or steps == max_iter:
            active, g_final, weights = state.model()
            return Solution(active, g_final, weights, noise, steps, gain <= tol)
        state.step(slot, m, g)
        steps += 1
        if steps % _STEPS_BETWEEN_REFRESHES == 0:  # sheds the updates' rounding errors
            state = _State(design, *state.model()[:2])


class _State:
    def __init__(self, design: Design, active: np.ndarray | tuple, g: np.ndarray | tuple) -> None:
        nothing = np.zeros(len(design.squares))
        floors = np.where(design.squares > 0, _LEAST_NOVELTY * design.squares, np.inf)
        self.table = np.array([design.squares, design.targets, nothing, floors, floors])
        self.active, self.size = np.empty(len(floors), np.intp), 0
        self.pivots, self.r = design.pivots(), float(design.t @ design.t)
        self.best = _update_all(self.table, nothing, 0.0, 0.0)
        for m, g_m in zip(active, g, strict=True):
            self.step(self.size, int(m), float(g_m))

    def step(self, slot: int, m: int, g: float) -> None:
        """Give basis m a new g. It is in `slot`, which for a new basis is the first free one."""
        c = _scale(self.table, m, g)
        u = self.pivots.step(self.active, self.size, slot, m, c, g == 0)
        self.size, self.r, self.best = _apply(
            self.table, self.active, self.size, self.r, slot, m, g, c, u
        )

    def model(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        active = self.active[: self.size].copy()
        return active, self.table[_G, active], self.table[_LAST, active]


@jit
def _best_step(
    table: np.ndarray,
    active: np.ndarray,
    size: int,
    candidate: int,
    noise: float,
    penalty: float,
    z_needed: float,
) -> tuple[int, int, float, float]:
    """The step that gains most: its slot, basis, new g, and gain."""
    best, best_g, best_gain = size, 0.0, 0.0
    if noise == 0:
        return best, candidate, best_g, best_gain
    s = table[_DIAGONAL, candidate]
    if s > table[_FLOOR, candidate]:
        z = table[_LAST, candidate] ** 2 / (noise * s)
        # The margin lets a re-estimate win over adding the same marker's duplicate.
        best_g, best_gain = (z - 1) / s, max(0.9999 * gain_for_z(z) - penalty, 0.0)
    for slot in range(size):
        m = active[slot]
        variance, old = -table[_DIAGONAL, m], table[_G, m]
        x = old / variance  # 1 + gs, with s and q those of the model without this basis
        s = (x - 1) / old
        z = (table[_LAST, m] / variance) ** 2 / (noise * s) if s > 0 else 0.0
        if z > z_needed:
            ratio = z / x
            if (ratio - 1) ** 2 <= 4 * best_gain * min(ratio, 1.0):  # bounds the gain without a log
                continue
            g, gain = (z - 1) / s, 0.5 * (ratio - 1 - math.log(ratio))
        else:
            g, gain = 0.0, penalty + 0.5 * (math.log(x) - z * (1 - 1 / x))
        if gain > best_gain:
            best, best_g, best_gain = slot, g, gain
    return best, candidate if best == size else active[best], best_g, best_gain


@jit
def _scale(table: np.ndarray, m: int, g: float) -> float:
    """c."""
    old, pivot = table[_G, m], table[_DIAGONAL, m]
    return -g / (1 + g * pivot) if old == 0 else (old - g) / (old * g - pivot * (old - g))


@jit
def _update_all(table: np.ndarray, u: np.ndarray, c: float, a: float) -> int:
    """Update the diagonal and the last column, and find the candidate with the largest Q²/S."""
    s, q, floor = table[_DIAGONAL], table[_LAST], table[_FLOOR]
    best = np.int64(0)
    for m in range(len(u)):
        s[m] += c * u[m] * u[m]
        q[m] += c * a * u[m]
        ratio = np.float64(q[m] * q[m] / s[m] if s[m] > floor[m] else 0.0)
        # Positive floats sort as integers. With the index in the last bits, one vectorised
        # maximum finds the place too, and duplicate markers lose to the first of them.
        best = max(best, (ratio.view(np.int64) | _INDEX_BITS) - m)
    return int(_INDEX_BITS - (best & _INDEX_BITS))


@jit
def _apply(
    table: np.ndarray,
    active: np.ndarray,
    size: int,
    r: float,
    slot: int,
    m: int,
    g: float,
    c: float,
    u: np.ndarray,
) -> tuple[int, float, int]:
    """Take a step. Gives the new size, r, and best candidate."""
    a, old = table[_LAST, m], table[_G, m]
    u[m] = table[_DIAGONAL, m] if old and g else 0.0
    if old == 0:
        table[_DIAGONAL, m], table[_LAST, m], table[_FLOOR, m] = c, -c * a, np.inf
        active[slot] = m
        size += 1
    elif g == 0:
        table[_DIAGONAL, m], table[_LAST, m] = c - 1 / old, c * a
        table[_FLOOR, m] = table[_OWN_FLOOR, m]
        size -= 1
        active[slot] = active[size]
    table[_G, m] = g
    return size, r + c * a * a, _update_all(table, u, c, a)
