"""Recognise hard calls, which every fast path needs."""

from typing import NamedTuple

import numpy as np

from gsdist.jit import jit
from gsdist.spans import blocks


class Levels(NamedTuple):
    """Hard calls take the values `low + step * k` for k below `size`."""

    low: int
    step: int
    size: int

    @property
    def high(self) -> int:
        return self.low + self.step * (self.size - 1)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only C-ordered view, so that Numba compiles once for arrays and memory maps."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@jit
def _narrow(values: np.ndarray, calls: np.ndarray) -> bool:
    for i in range(len(values)):
        source, target = values[i], calls[i]
        unlike = 0
        for j in range(len(source)):
            call = np.int8(np.int32(source[j] if abs(source[j]) < 128 else 0))
            target[j] = call
            unlike += call != source[j]
        if unlike:
            return False
    return True


def compact(values: np.ndarray) -> np.ndarray:
    """The same numbers as int8 where they all fit, else as floats."""
    if values.dtype == np.int8:
        return frozen(values)
    if values.dtype not in (np.float32, np.float64):
        small = np.abs(values).max() < 128 and values.dtype.kind != "f"
        return frozen(values.astype(np.int8 if small else np.float64))
    # Data frames give column-major arrays, which are cheaper to turn round once they are bytes.
    turned = values.flags.f_contiguous
    source = frozen(values.T if turned else values)
    calls = np.empty(source.shape, np.int8)
    if _narrow(source, calls):
        return frozen(calls.T if turned else calls)
    return frozen(values)


def find_levels(*matrices: np.ndarray) -> Levels | None:
    """The coding that the matrices share, or None unless they are hard calls of few levels."""
    if any(matrix.dtype != np.int8 for matrix in matrices):
        return None
    low = min(int(matrix.min()) for matrix in matrices)
    span = max(int(matrix.max()) for matrix in matrices) - low
    if span > 15:
        return None
    heterozygous = span == 2 and any(
        (matrix[block] == low + 1).any() for matrix in matrices for block in blocks(*matrix.shape)
    )
    return Levels(low, 2, 2) if span == 2 and not heterozygous else Levels(low, 1, max(span, 1) + 1)
