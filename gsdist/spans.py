"""Walk a long axis in slices, so that memory stays bounded."""

from collections.abc import Iterator

import numpy as np


def spans(length: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def blocks(length: int, cells_each: int, cells: int = 2**24) -> Iterator[slice]:
    """Cut `length` rows of `cells_each` cells into slices of about `cells` cells."""
    return spans(length, cells // max(1, cells_each))


def transposed(matrix: np.ndarray) -> np.ndarray:
    """A C-ordered copy of the transpose. A few rows at a time stay in the cache."""
    out = np.empty(matrix.shape[::-1], matrix.dtype)
    for rows in spans(len(matrix), 128):
        out[:, rows] = matrix[rows].T
    return out
