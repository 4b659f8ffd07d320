"""Squared Euclidean distances between rows, from which every kernel is derived."""

import numpy as np

from gsdist.jit import jit, popcount
from gsdist.models.calls import Levels, blocks, find_levels


def _bit_planes(calls: np.ndarray, levels: Levels) -> np.ndarray:
    """(row, plane, word): plane k has a bit for each call above level k."""
    rows, columns = calls.shape
    planes = np.zeros((rows, levels.size - 1, -(-columns // 2048) * 256), np.uint8)
    for block in blocks(rows, columns, 2**19):
        for plane in range(levels.size - 1):
            bits = np.packbits(calls[block] > levels.low + plane * levels.step, axis=1)
            planes[block, plane, : bits.shape[1]] = bits
    return planes.view(np.uint64)


@jit
def _count_differences(left: np.ndarray, right: np.ndarray, same: bool, out: np.ndarray) -> None:
    planes, words = left.shape[1:]
    tile = max(8, 2**15 // (planes * words))  # rows of `right` that stay in the cache
    for start in range(0, len(right), tile):
        for i in range(start if same else 0, len(left)):
            for j in range(start, min(start + tile, i + 1 if same else len(right))):
                total = np.uint64(0)
                if planes == 1:
                    for w in range(words):
                        total += popcount(left[i, 0, w] ^ right[j, 0, w])
                else:
                    for w in range(words):
                        low = left[i, 0, w] ^ right[j, 0, w]
                        high = left[i, 1, w] ^ right[j, 1, w]
                        total += popcount(low | high) + np.uint64(3) * popcount(low & high)
                out[i, j] = total
                if same:
                    out[j, i] = total


def _distances_by_blas(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    # Single precision is exact for a block of calls, once they are centred on whole numbers.
    precision = np.result_type(left.dtype, right.dtype, np.float32)
    out = np.zeros((len(left), len(right)))
    for block in blocks(left.shape[1], max(len(left), len(right), 2**12)):
        centre = right[:, block].mean(axis=0)
        centre = (centre.round() if right.dtype == np.int8 else centre).astype(precision)
        b = right[:, block] - centre
        a = b if left is right else left[:, block] - centre
        out += a @ b.T
        out -= squared_norms(a)[:, None] / 2
        out -= squared_norms(b) / 2
    out *= -2
    return np.maximum(out, 0, out=out)


def squared_norms(matrix: np.ndarray) -> np.ndarray:
    if matrix.dtype == np.int8:
        return _sum_squared_calls(matrix)
    return np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)


@jit
def _sum_squared_calls(calls: np.ndarray) -> np.ndarray:
    out = np.empty(len(calls))
    for i in range(len(calls)):
        total = 0
        for j in range(calls.shape[1]):
            total += calls[i, j] * calls[i, j]
        out[i] = total
    return out


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """|a - b|² for each row a of `left` and b of `right`; by counting bits for diploid calls."""
    same = left is right
    levels = find_levels(left) if same else find_levels(left, right)
    if levels is None or levels.size > 3:
        return _distances_by_blas(left, right)
    planes = _bit_planes(right, levels)
    out = np.empty((len(left), len(right)))
    _count_differences(planes if same else _bit_planes(left, levels), planes, same, out)
    if levels.step > 1:
        out *= levels.step**2
    return out


def to_inner_products(distances: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Turn squared distances into inner products, in place, given the rows' squared norms."""
    distances -= left[:, None]
    distances -= right
    distances *= -0.5
    return distances


def column_products(matrix: np.ndarray) -> np.ndarray:
    """XᵀX."""
    if matrix.dtype == np.float64:
        return matrix.T @ matrix
    columns = np.ascontiguousarray(matrix.T)
    norms = squared_norms(columns)
    return to_inner_products(squared_distances(columns, columns), norms, norms)
