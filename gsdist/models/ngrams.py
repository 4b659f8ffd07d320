"""The n-gram (spectrum) kernel, which reads a genotype as a string of calls."""

import numpy as np
from scipy import sparse

from gsdist.models.panel import Rows
from gsdist.spans import blocks

_RADIX = np.uint64(67)  # more than any ploidy, and 67¹⁰ fits 64 bits


def _spectrum(dosage: np.ndarray, length: int) -> np.ndarray:
    """Rows (sample, n-gram's code, count). Fractional dosages are rounded."""
    found = []
    windows = max(dosage.shape[1] - length + 1, 0)
    for block in blocks(len(dosage), dosage.shape[1], 2**17):
        calls = np.rint(dosage[block]).astype(np.int64).view(np.uint64)
        codes = np.zeros((len(calls), windows), np.uint64)
        for offset in range(length):
            codes *= _RADIX
            codes += calls[:, offset : offset + windows]
        for sample, row in enumerate(codes.view(np.int64), block.start):
            grams, counts = np.unique(row, return_counts=True)
            found.append([np.full(len(grams), sample), grams, counts])
    return np.concatenate(found, axis=1)


def ngram_kernel(left: Rows, right: Rows, length: int) -> np.ndarray:
    """The sum, over all runs of `length` calls, of the product of the two samples' counts."""
    if left.panel is right.panel:
        panel = left.panel
        whole = panel.shared(f"ngram-{length}", lambda: _kernel(panel.dosage, panel.dosage, length))
        return whole[np.ix_(left.index, right.index)]
    return _kernel(left.values, right.values, length)


def _kernel(left: np.ndarray, right: np.ndarray, length: int) -> np.ndarray:
    a = _spectrum(left, length)
    b = a if right is left else _spectrum(right, length)
    grams = np.union1d(a[1], b[1])
    first, second = (
        sparse.csr_array(
            (counts.astype(float), (samples, np.searchsorted(grams, codes))), (size, len(grams))
        )
        for (samples, codes, counts), size in ((a, len(left)), (b, len(right)))
    )
    return (first @ second.T).toarray()
