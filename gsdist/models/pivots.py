"""Two ways to get the column u of the swept matrix that `solver.py` describes."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg.blas import dsyrk

from gsdist.jit import jit

_HELD_BACK = 64


class Pivots(Protocol):
    def step(
        self, active: np.ndarray, size: int, slot: int, m: int, c: float, removed: bool
    ) -> np.ndarray:
        """Give column m, but for its own entry, and take the step. `slot` is `size` for an add."""


class WholeMatrix:
    """Keeps the lower triangle. Updates are held back, and applied together by BLAS 3."""

    def __init__(self, gram: np.ndarray) -> None:
        self.matrix, self.u = gram.copy(), np.empty(len(gram))
        # √|c| u of the steps with positive c from the top down, and of the rest from the bottom up.
        self.held, self.positive, self.negative = np.empty((_HELD_BACK, len(gram))), 0, 0

    def step(
        self, active: np.ndarray, size: int, slot: int, m: int, c: float, removed: bool
    ) -> np.ndarray:
        if self.positive + self.negative == _HELD_BACK:
            for sign, part in (1, self.held[: self.positive]), (-1, self.held[self.positive :]):
                if len(part):
                    dsyrk(sign, part.T, 1, self.matrix.T, overwrite_c=1)
            self.positive = self.negative = 0
        swept = removed or slot == size
        self.positive, self.negative = _held_step(
            self.matrix, self.held, self.positive, self.negative, m, c, swept, self.u
        )
        return self.u


@jit
def _held_step(
    matrix: np.ndarray,
    held: np.ndarray,
    positive: int,
    negative: int,
    m: int,
    c: float,
    swept: bool,
    u: np.ndarray,
) -> tuple[int, int]:
    for j in range(len(u)):
        u[j] = matrix[max(j, m), min(j, m)]
    for k in range(len(held)):
        if k < positive or k >= len(held) - negative:
            weight = held[k, m] if k < positive else -held[k, m]
            for j in range(len(u)):
                u[j] += weight * held[k, j]
    place, root = positive if c > 0 else len(held) - 1 - negative, np.sqrt(abs(c))
    for j in range(len(u)):
        held[place, j] = root * u[j]
    if swept:  # a basis that comes or goes gets a new row and column
        for j in range(len(u)):
            matrix[max(j, m), min(j, m)] = abs(c) * u[j]
        matrix[m, m] = c
        for k in range(len(held)):
            held[k, m] = 0.0
    return (positive + 1, negative) if c > 0 else (positive, negative + 1)


class ActiveBlock:
    """Keeps only the bases in the model and the lower triangle of their Σ. u costs one Φᵀv."""

    def __init__(
        self,
        samples: int,
        column: Callable[[int], np.ndarray],
        product: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.column, self.product, self.v = column, product, np.empty(samples)
        self.bases, self.sigma, self.w = np.empty((0, samples)), np.empty((0, 0)), np.empty(0)

    def step(
        self, active: np.ndarray, size: int, slot: int, m: int, c: float, removed: bool
    ) -> np.ndarray:
        if slot == size:
            if size == len(self.w):
                self._grow()
            self.bases[size] = self.column(m)
        _active_step(self.bases, self.sigma, self.w, size, slot, c, removed, self.v)
        u = self.product(self.v)
        u[active[:size]] = self.w[:size]
        return u

    def _grow(self) -> None:
        size, bases, sigma = len(self.w), self.bases, self.sigma
        room = 2 * size + 72  # never a power of two, which would crowd one set of the cache
        self.bases, self.sigma = np.empty((room, len(self.v))), np.empty((room, room))
        self.bases[:size], self.sigma[:size, :size], self.w = bases, sigma, np.empty(room)


@jit
def _active_step(
    bases: np.ndarray,
    sigma: np.ndarray,
    w: np.ndarray,
    size: int,
    slot: int,
    c: float,
    removed: bool,
    v: np.ndarray,
) -> None:
    """Leaves the model's part of u in `w`, and in `v` the vector whose product gives the rest."""
    if slot == size:  # w = ΣΦᵀφ
        for i in range(size):
            overlap = 0.0
            for j in range(len(v)):
                overlap += bases[i, j] * bases[size, j]
            total = sigma[i, i] * overlap
            for j in range(i):
                total += sigma[i, j] * sigma[size, j]
                w[j] += sigma[i, j] * overlap
            w[i], sigma[size, i] = total, overlap
        for j in range(size + 1):
            sigma[size, j] = 0.0
        w[size] = -1.0
        size += 1
    else:
        for i in range(size):
            w[i] = -sigma[max(i, slot), min(i, slot)]
    for j in range(len(v)):
        v[j] = 0.0
    for i in range(size):
        weight = w[i]
        for j in range(i + 1):
            sigma[i, j] -= c * weight * w[j]
        for j in range(len(v)):
            v[j] -= weight * bases[i, j]
    if removed:
        last = size - 1
        for i in range(last):
            sigma[max(i, slot), min(i, slot)] = sigma[last, last if i == slot else i]
        for j in range(len(v)):
            bases[slot, j] = bases[last, j]
