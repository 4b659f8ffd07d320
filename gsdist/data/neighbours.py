"""Imputation of missing calls from the nearest samples.

The distance between two samples is their mean absolute difference in dosage, over the markers
called in both. With a bit for each of "dosage ≥ 1", "dosage ≥ 2", ..., that is a population count.
"""

import numpy as np

from gsdist.data import calls
from gsdist.jit import jit, popcount
from gsdist.spans import spans

# Beyond these sizes the neighbours hardly improve, while the cost would grow quadratically.
MAX_DONORS = 10_000
MAX_DISTANCE_MARKERS = 16_384
_SHORTLIST = 32  # neighbours asked for a call before the marker's commonest call is taken
_FAR = 2.0  # a second neighbour this many times as far as the first has no say
_ROWS = 128
_TILE = 24  # donors that stay in the cache while a block of rows passes


@jit
def _compare(one: tuple[int, int], other: tuple[int, int]) -> int:
    """The number of bits that differ, and 32 places above it, of those known on both sides."""
    both = one[1] & other[1]
    return popcount((one[0] ^ other[0]) & both) + (popcount(both) << 32)


@jit
def _share(counts: int) -> float:
    """Shrunk towards a half, so that agreeing on a few markers makes no neighbour."""
    return ((counts & 0xFFFFFFFF) + 1) / ((counts >> 32) + 2)


@jit
def _distances(
    bits: np.ndarray, known: np.ndarray, donor_bits: np.ndarray, donor_known: np.ndarray
) -> np.ndarray:
    distances = np.empty((len(bits), len(donor_bits)), np.float32)
    for first in range(0, len(donor_bits), _TILE):
        for a in range(0, len(bits), 2):  # two rows against two donors, to halve the loads
            b = min(a + 1, len(bits) - 1)
            for x in range(first, min(first + _TILE, len(donor_bits)), 2):
                y = min(x + 1, len(donor_bits) - 1)
                ax = ay = bx = by = 0
                for word in range(bits.shape[1]):
                    row_a, row_b = (bits[a, word], known[a, word]), (bits[b, word], known[b, word])
                    donor_x = donor_bits[x, word], donor_known[x, word]
                    donor_y = donor_bits[y, word], donor_known[y, word]
                    ax += _compare(row_a, donor_x)
                    ay += _compare(row_a, donor_y)
                    bx += _compare(row_b, donor_x)
                    by += _compare(row_b, donor_y)
                distances[a, x], distances[a, y] = _share(ax), _share(ay)
                distances[b, x], distances[b, y] = _share(bx), _share(by)
    return distances


@jit
def _fill(
    block: np.ndarray,
    holes: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    matrix: np.ndarray,
    matrix_holes: np.ndarray,
    typical: np.ndarray,
    whole: bool,
) -> None:
    for row in range(len(block)):
        for marker in np.flatnonzero(holes[row]):
            first = second = typical[marker]
            nearest = np.inf
            for donor, distance in zip(neighbours[row], distances[row]):  # noqa: B905
                if len(matrix_holes) and matrix_holes[donor, marker >> 3] & (128 >> (marker & 7)):
                    continue
                if nearest == np.inf:
                    first = second = matrix[donor, marker]
                    nearest = distance
                    continue
                if distance <= _FAR * nearest:
                    second = matrix[donor, marker]
                break
            if not whole:
                block[row, marker] = (first + second) / 2
            else:  # the marker's commonest call settles a disagreement, or else the nearer donor
                block[row, marker] = second if second == typical[marker] else first


def _evenly(items: np.ndarray, most: int) -> np.ndarray:
    return items[np.arange(most) * len(items) // most] if len(items) > most else items


class Donors:
    """The rows of `matrix` as a source of calls for the gaps in other rows, or in its own.

    `holes` are the gaps of `matrix` as packed bits: what is filled in there is never passed on.
    `typical` is each marker's commonest call, and `markers` are those to measure distances on.
    """

    def __init__(
        self,
        matrix: np.ndarray,
        ploidy: int,
        typical: np.ndarray,
        *,
        holes: np.ndarray | None = None,
        markers: np.ndarray | None = None,
    ) -> None:
        self._matrix = np.asarray(matrix)
        self._holes = np.empty((0, 0), np.uint8) if holes is None else holes
        self._typical = typical.astype(matrix.dtype)
        self._whole = matrix.dtype.kind != "f"
        levels = ploidy if self._whole else max(ploidy, 2)
        self._steps = (np.arange(levels) + 0.5) * ploidy / levels
        self._rows = _evenly(np.arange(len(matrix)), MAX_DONORS)
        self._markers = _evenly(
            np.arange(matrix.shape[1]) if markers is None else markers, MAX_DISTANCE_MARKERS
        )
        runs = spans(len(self._rows), _ROWS)
        parts = [self._encode(self._matrix[self._rows[run]]) for run in runs]
        self._bits, self._known = (np.concatenate(part) for part in zip(*parts, strict=True))

    def _encode(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def pack(planes: list[np.ndarray]) -> np.ndarray:
            packed = np.hstack([np.packbits(plane, axis=1) for plane in planes])
            return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 256))).view(np.int64)

        block = block.take(self._markers, axis=1)
        known = ~calls.gaps(block)
        planes = [block > step for step in self._steps.astype(block.dtype)]
        return pack(planes), pack([known] * len(planes))

    def fill(self, block: np.ndarray, own_rows: np.ndarray | None = None) -> None:
        """Fill the gaps of `block` in place. A row is no donor to itself: see `own_rows`."""
        others = len(self._rows) - (own_rows is not None)
        shortlist = min(_SHORTLIST if len(self._holes) else 2, others)
        for run in spans(len(block), _ROWS):
            holes = calls.gaps(block[run])
            rows = np.flatnonzero(holes.any(axis=1))
            if not len(rows):
                continue
            part = block[run][rows]
            distances = _distances(*self._encode(part), self._bits, self._known)
            if own_rows is not None:
                distances[own_rows[run][rows, None] == self._rows] = np.inf
            # A positive float sorts as its bits do. The donor's number below them settles ties.
            keys = distances.view(np.int32).astype(np.int64) << 32 | self._rows
            keys.partition(shortlist - 1, axis=1)
            keys = np.sort(keys[:, :shortlist], axis=1)
            nearest = keys & 0xFFFFFFFF, (keys >> 32).astype(np.int32).view(np.float32)
            _fill(
                part, holes[rows], *nearest, self._matrix, self._holes, self._typical, self._whole
            )
            block[run][rows] = part
