"""Drop one of each pair of highly correlated markers, wherever in the genome the two lie."""

import numpy as np

from gsdist.progress import progress
from gsdist.spans import spans, transposed

_RUN = 1024
_MARGIN = 6.0  # standard errors of Fisher's z: the screen misses one pair in a billion


def find_twins(matrix: np.ndarray, threshold: float, rng: np.random.Generator) -> np.ndarray:
    """For each marker, an earlier kept one with |r| above `threshold`, or -1 if it is kept.

    All pairs are screened in a random projection of the samples, and the few that pass are
    checked on the data.
    """
    samples, markers = matrix.shape
    columns = transposed(matrix)
    z = np.arctanh(min(threshold, 0.9999))
    size = int(np.clip((2 * _MARGIN / z) ** 2, 64, samples + 64))
    if size < samples:
        projection = rng.standard_normal((samples, size), np.float32)
        screen = np.tanh(z - _MARGIN / np.sqrt(size - 3))
    else:
        projection, size, screen = None, samples, threshold - 1e-4

    twin = np.full(markers, -1)
    kept = np.empty(markers, np.intp)
    sketches = np.empty((markers, size), np.float32)
    total = 0
    with progress("Pruning correlated markers", markers) as bar:
        for run in spans(markers, _RUN):
            sketch = _centred(columns[run], np.float32)
            sketch = _unit(sketch if projection is None else sketch @ projection)
            width = len(sketch)
            kept[total : total + width] = np.arange(run.start, run.stop)
            sketches[total : total + width] = sketch
            likeness = np.empty((64, total + width), np.float32)
            for rows in spans(width, len(likeness)):
                scores = likeness[: rows.stop - rows.start]
                np.abs(np.matmul(sketch[rows], sketches[: total + width].T, out=scores), out=scores)
                for row, score in enumerate(scores, rows.start):
                    near = np.flatnonzero(score[: total + row] > screen)
                    near = kept[near[np.argsort(-score[near], kind="stable")]]
                    marker = run.start + row
                    twin[marker] = _confirm(columns, marker, near[twin[near] < 0], threshold)
            stay = np.flatnonzero(twin[run] < 0)
            kept[total : total + len(stay)] = run.start + stay
            sketches[total : total + len(stay)] = sketch[stay]
            total += len(stay)
            bar.advance(width)
    return twin


def _centred(rows: np.ndarray, dtype: type) -> np.ndarray:
    rows = rows.astype(dtype)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows


def _unit(rows: np.ndarray) -> np.ndarray:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _confirm(columns: np.ndarray, marker: int, suspects: np.ndarray, threshold: float) -> int:
    """The likeliest suspect is tried alone, as it is nearly always guilty."""
    for group in (suspects[:1], suspects[1:]):
        if len(group):
            rows = _unit(_centred(columns[np.append(group, marker)], np.float64))
            above = np.abs(rows[:-1] @ rows[-1]) > min(threshold, 1 - 1e-12)
            if above.any():
                return int(group[above.argmax()])
    return -1
