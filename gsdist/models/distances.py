"""Squared Euclidean distances between rows, from which every kernel is derived."""

import numpy as np

from gsdist.jit import jit, popcount
from gsdist.models.calls import Levels, find_levels
from gsdist.spans import blocks, transposed


def _bit_planes(calls: np.ndarray, levels: Levels) -> np.ndarray:
    """(row, plane, word): plane k has a bit for each call above level k. Padded for speed."""
    rows, columns = calls.shape
    planes = np.zeros((rows + rows % 2, levels.size - 1, -(-columns // 2048) * 256), np.uint8)
    for block in blocks(rows, columns, 2**19):
        for plane in range(levels.size - 1):
            bits = np.packbits(calls[block] > levels.low + plane * levels.step, axis=1)
            planes[block, plane, : bits.shape[1]] = bits
    return planes.view(np.uint64)


@jit
def _three_level_distance(a: np.ndarray, b: np.ndarray, word: int) -> np.uint64:
    low, high = a[0, word] ^ b[0, word], a[1, word] ^ b[1, word]
    return popcount(low | high) + np.uint64(3) * popcount(low & high)


@jit
def _count_differences(left: np.ndarray, right: np.ndarray, same: bool, out: np.ndarray) -> None:
    """Takes two rows of each side at a time, which halves the loads."""
    planes, words = left.shape[1:]
    tile = 2 * max(4, 2**15 // (planes * words))  # rows of `right` that stay in the cache
    for start in range(0, len(right), tile):
        for i in range(start if same else 0, len(left), 2):
            a, b = left[i], left[i + 1]
            for j in range(start, min(start + tile, i + 1 if same else len(right)), 2):
                c, d = right[j], right[j + 1]
                ac = ad = bc = bd = np.uint64(0)
                if planes == 1:
                    for w in range(words):
                        ac += popcount(a[0, w] ^ c[0, w])
                        ad += popcount(a[0, w] ^ d[0, w])
                        bc += popcount(b[0, w] ^ c[0, w])
                        bd += popcount(b[0, w] ^ d[0, w])
                else:
                    for w in range(words):
                        ac += _three_level_distance(a, c, w)
                        ad += _three_level_distance(a, d, w)
                        bc += _three_level_distance(b, c, w)
                        bd += _three_level_distance(b, d, w)
                out[i, j], out[i, j + 1], out[i + 1, j], out[i + 1, j + 1] = ac, ad, bc, bd
                if same:
                    out[j, i], out[j + 1, i], out[j, i + 1], out[j + 1, i + 1] = ac, ad, bc, bd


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
    other = planes if same else _bit_planes(left, levels)
    out = np.empty((len(other), len(planes)))
    _count_differences(other, planes, same, out)
    if levels.step > 1:
        out *= levels.step**2
    return np.ascontiguousarray(out[: len(left), : len(right)])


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
    columns = transposed(matrix)
    norms = squared_norms(columns)
    return to_inner_products(squared_distances(columns, columns), norms, norms)
