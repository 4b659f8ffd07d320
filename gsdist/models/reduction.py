"""K = QBQᵀ with Q orthogonal, so that I + λK is cheap to solve for every λ.

B is diagonal, or for a large K block tridiagonal. That form takes only matrix products, and under
half the time of an eigendecomposition, but each λ then costs a little more.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, lapack

from gsdist.spans import spans

_BLOCK = 64
_BLOCKS_PER_MOVE = 4
_LARGEST_DIAGONALISED = {True: 6000, False: 1000}  # by whether many fits share the result


def reduce(kernel: np.ndarray, *, shared: bool) -> np.ndarray:
    """What `Reduced` takes: the rows of Q, below those that hold B. Overwrites `kernel`."""
    if len(kernel) > _LARGEST_DIAGONALISED[shared]:
        band, vectors = _block_tridiagonal(kernel.T)
        return np.vstack([_positive(band), vectors])
    values, vectors = eigh(kernel.T, overwrite_a=True, check_finite=False, driver="evd")
    return np.vstack([np.maximum(values, 0), vectors])


def _block_tridiagonal(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """B's diagonal blocks above the blocks below them, and Q. `matrix` is in column order."""
    size = len(matrix)
    band, scales = np.zeros((2 * _BLOCK, size)), np.zeros(size)
    reflectors, rest, at = np.zeros((size, size), order="F"), matrix, 0
    for block in spans(size, _BLOCK):
        if at == _BLOCK * _BLOCKS_PER_MOVE:
            rest, at = _trailing(rest, at), 0
        own, at = slice(at, at + _BLOCK), at + _BLOCK
        lower = np.tril(rest[own, own])
        band[: len(lower), block] = lower + np.tril(lower, -1).T
        if block.stop == size:
            break
        count = min(_BLOCK, size - block.stop)
        panel, T, _ = lapack.dgeqrt(count, rest[at:, own])
        band[_BLOCK : _BLOCK + count, block] = np.triu(panel[:count])
        V = np.zeros((len(rest), count), order="F")
        V[at:] = np.tril(panel[:, :count], -1) + np.eye(len(panel), count)
        W = blas.dsymm(1, rest, V @ T, lower=1)
        W -= V @ (T.T @ (V.T @ W)) / 2
        rest = blas.dsyr2k(-1, V, W, 1, rest, lower=1, overwrite_c=1)
        reflected = slice(block.stop, block.stop + count)
        reflectors[block.stop :, reflected], scales[reflected] = V[at:], T.diagonal()
    return band, lapack.dorgqr(reflectors, scales, lwork=_BLOCK * size, overwrite_a=1)[0]


def _trailing(matrix: np.ndarray, start: int) -> np.ndarray:
    """The lower triangle from `start` on, moved to the front: SciPy's BLAS takes whole arrays."""
    size = len(matrix) - start
    moved = matrix.ravel("F")[: size * size].reshape(size, size, order="F")
    for block in spans(size, _BLOCK):
        moved[block.start :, block] = matrix[start:, start:][block.start :, block]
    return moved


def _positive(band: np.ndarray) -> np.ndarray:
    """Raise B's diagonal by the little that rounding may have taken its eigenvalues below zero."""
    columns = np.arange(band.shape[1])
    diagonal = columns % _BLOCK, columns
    for shift in np.geomspace(1e-12, 1, 13) * (np.abs(band[diagonal]).max() or 1):
        with suppress(np.linalg.LinAlgError):
            BlockRoot(band, 1 / shift)
            break
    band[diagonal] += shift
    return band


class _Step(NamedTuple):
    """One block row of L."""

    block: slice
    left: np.ndarray
    inverse: np.ndarray
    """Of the block on the diagonal."""


class DiagonalRoot:
    """L, with LLᵀ = I + λB."""

    def __init__(self, band: np.ndarray, ratio: float) -> None:
        self._scales = 1 / np.sqrt(1 + ratio * band[0])
        self.log_determinant = -2 * float(np.log(self._scales).sum())
        """Of I + λB."""

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """L⁻¹v for each row v."""
        return rows * self._scales

    def unwhiten(self, vector: np.ndarray) -> np.ndarray:
        """L⁻ᵀv, so that after `whiten` it solves I + λB."""
        return vector * self._scales


class BlockRoot:
    """The same for a block tridiagonal B."""

    def __init__(self, band: np.ndarray, ratio: float) -> None:
        self._steps, self.log_determinant = [], 0.0
        left = np.zeros((_BLOCK, 0))
        for block in spans(band.shape[1], _BLOCK):
            size = block.stop - block.start
            own = np.eye(size) + ratio * band[:size, block] - left[:size] @ left[:size].T
            inverse = lapack.dtrtri(np.linalg.cholesky(own), lower=1)[0]
            self.log_determinant -= 2 * np.log(inverse.diagonal()).sum()
            self._steps.append(_Step(block, left[:size], inverse))
            left = ratio * band[_BLOCK:, block] @ inverse.T

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(rows.T)
        out, last = np.empty(columns.shape), columns[:0]
        for block, left, inverse in self._steps:
            last = np.matmul(inverse, columns[block] - left @ last, out=out[block])
        return out.T

    def unwhiten(self, vector: np.ndarray) -> np.ndarray:
        out, carried = np.empty(len(vector)), 0.0
        for block, left, inverse in reversed(self._steps):
            out[block] = (vector[block] - carried) @ inverse
            carried = out[block] @ left
        return out


Root = DiagonalRoot | BlockRoot


class Reduced:
    def __init__(self, system: np.ndarray) -> None:
        self.size = system.shape[1]
        self._band, self.vectors = system[: -self.size], system[-self.size :]

    def root(self, ratio: float) -> Root:
        return (DiagonalRoot if len(self._band) == 1 else BlockRoot)(self._band, ratio)

    def rotated_rows(self, rows: np.ndarray) -> np.ndarray:
        """These rows of KQ, which is QB."""
        vectors = self.vectors[rows]
        if len(self._band) == 1:
            return vectors * self._band
        out = np.zeros(vectors.shape)
        for block in spans(self.size, _BLOCK):
            both = slice(block.start, min(block.stop + _BLOCK, self.size))
            column = self._band[: both.stop - both.start, block]
            out[:, block] += vectors[:, both] @ column
            out[:, block.stop : both.stop] += vectors[:, block] @ column[_BLOCK:].T
        return out
