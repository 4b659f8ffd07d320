"""Sparse Bayesian learning, one basis at a time (Tipping & Faul 2003), with the noise profiled out.

Weight m has prior variance σ²g_m, so cov(t) = σ²B with B = I + Σ g_m φ_m φ_mᵀ. The solver keeps
S = φᵀB⁻¹φ and Q = φᵀB⁻¹t for every candidate, r = tᵀB⁻¹t, and for the bases in the model the
posterior mean μ and covariance σ²Σ. None of these depends on σ², whose best value is r/df. So
every step is a rank-one update, and nothing is factorised again when the noise changes.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import lambertw

from gsdist.models import solver_steps as steps
from gsdist.models.designs import Design
from gsdist.models.solver_steps import FLOOR, MU, G, Q, S

_LEAST_NOISE = 1e-6  # of the phenotypic variance; with no penalty the noise heads for zero
_LEAST_NOVELTY = 1e-9  # a candidate with less of itself left in S is lost in rounding
_STEPS_BETWEEN_REFRESHES = 2000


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
    """Maximise the restricted likelihood less `penalty` for each basis, from (active, g) or nothing.

    Each step adds, re-estimates or removes the basis that gains most, until none gains `tol`.
    """
    state = _State(design)
    if start is not None:
        state.load(*start)
    z_needed, taken, converged = z_for_penalty(penalty), 0, state.r == 0
    while not converged:
        noise = state.noise
        slot, g, gain = steps.best_change(
            state.bases, state.sigma, state.size, noise, penalty, z_needed
        )
        # The margin makes a re-estimate win over adding the same marker's duplicate.
        gain_by_adding = 0.9999 * gain_for_z(state.best_ratio / noise) - penalty
        converged = max(gain, gain_by_adding) <= tol
        if converged or taken == max_iter:
            break
        if gain_by_adding > gain:
            state.add_best(z_needed)
        else:
            state.change(slot, g)
        taken += 1
        if taken % _STEPS_BETWEEN_REFRESHES == 0:
            state.refresh()
    size = state.size
    g_final, weights = state.bases[G, :size].copy(), state.bases[MU, :size].copy()
    return Solution(state.active[:size].copy(), g_final, weights, state.noise, taken, converged)


class _State:
    def __init__(self, design: Design) -> None:
        if len(design.squares) > steps.MOST_CANDIDATES:
            raise ValueError(f"the solver takes at most {steps.MOST_CANDIDATES:,} candidate bases")
        self.design = design
        self.total = self.r = float(design.t @ design.t)
        self.floors = np.where(design.squares > 0, _LEAST_NOVELTY * design.squares, np.inf)
        self.candidates = np.array([design.squares, design.targets, self.floors])
        self.direction = np.empty(design.row_length)
        self.size = 0
        self.active, self.bases = np.empty(0, np.intp), np.empty((3, 0))
        self.sigma, self.rows = np.empty((0, 0)), np.empty((0, design.row_length))
        self._rescan()

    @property
    def noise(self) -> float:
        return max(self.r, _LEAST_NOISE * self.total) / max(self.design.degrees_of_freedom, 1)

    def add_best(self, z_needed: float) -> None:
        design, m, size = self.design, self.best, self.size
        self._reserve(size + 1)
        row = self.rows[size] = design.row(m)
        overlaps = design.overlaps(row, self.rows[:size], self.active[:size])
        s, q = steps.examine(self.bases, self.sigma, overlaps, design.squares[m], design.targets[m])
        z = q * q / (self.noise * s) if s > self.floors[m] else 0.0
        self.candidates[S, m], self.candidates[Q, m] = s, q
        if z <= z_needed:  # its running statistics had drifted
            self._rescan()
            return
        self.active[size], self.candidates[FLOOR, m] = m, np.inf
        self.size += 1
        g = (z - 1) / s
        self._spread(*steps.add(self.bases, self.sigma, self.rows, size, g, s, q, self.direction))

    def change(self, slot: int, g: float) -> None:
        c, a = steps.change(self.bases, self.sigma, self.rows, self.size, slot, g, self.direction)
        if g == 0:
            self.size -= 1
            m = self.active[slot]
            self.active[slot], self.candidates[FLOOR, m] = self.active[self.size], self.floors[m]
        self._spread(c, a)

    def load(self, active: np.ndarray, g: np.ndarray) -> None:
        self._reserve(len(active))
        self.size = size = len(active)
        self.active[:size], self.bases[G, :size], self.candidates[FLOOR, active] = active, g, np.inf
        for slot, candidate in enumerate(active):
            self.rows[slot] = self.design.row(candidate)
        self.refresh()

    def refresh(self) -> None:
        """Compute everything anew from g, which clears the rounding errors of the updates."""
        design, size = self.design, self.size
        if size == 0:
            return
        rows, active = self.rows[:size], self.active[:size]
        root = inverse_root(design.overlaps(rows, rows, active), self.bases[G, :size])
        whitened = root @ design.targets[active]
        self.sigma[:size, :size], self.bases[MU, :size] = root.T @ root, root.T @ whitened
        self.r = self.total
        self.candidates[S], self.candidates[Q] = design.squares, design.targets
        for self.direction, part in zip(root @ rows, whitened, strict=True):  # noqa: B020
            self._spread(-1.0, part)

    def _spread(self, c: float, a: float) -> None:
        self.r += c * a * a
        u = self.design.spread(self.direction)
        self.best, self.best_ratio = steps.spread(self.candidates, u, c, a)

    def _rescan(self) -> None:
        nothing = np.zeros(len(self.floors))
        self.best, self.best_ratio = steps.spread(self.candidates, nothing, 0.0, 0.0)

    def _reserve(self, size: int) -> None:
        held = len(self.active)
        if size > held:
            # An odd multiple of 8 keeps a column of Σ from falling on one set of the cache.
            room = max(2 * size, 128) // 16 * 16 + 8
            old = self.active, self.bases, self.sigma, self.rows
            self.active, self.bases = np.empty(room, np.intp), np.empty((3, room))
            self.sigma, self.rows = np.empty((room, room)), np.empty((room, self.rows.shape[1]))
            self.active[:held], self.bases[:, :held], self.sigma[:held, :held] = old[:3]
            self.rows[:held] = old[3]


def inverse_root(products: np.ndarray, g: np.ndarray) -> np.ndarray:
    """The lower triangular R with RᵀR = Σ = (ΦᵀΦ + diag(1/g))⁻¹."""
    if len(g) == 0:
        return np.empty((0, 0))
    ridge = np.maximum(1 / g, 1e-13 * products.diagonal())
    return lapack.dtrtri(np.linalg.cholesky(products + np.diag(ridge)), lower=1)[0]
