"""Xᵀv, the inner loop of every model that scans the markers.

Linked neighbours differ in few samples, so a running sum over the differences gives the product.
Unlinked calls are packed several to a byte and summed by table look-up. Anything else is dense.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from gsdist.jit import jit
from gsdist.models.calls import Levels
from gsdist.models.panel import Panel, Rows
from gsdist.spans import blocks

Product = Callable[[np.ndarray], np.ndarray]

_GROUPS_AT_ONCE = 8  # whose tables fit the first-level cache


def _calls_per_byte(levels: Levels) -> int:
    return max(count for count in range(2, 9) if levels.size**count <= 256)


def _differences(panel: Panel) -> np.ndarray:
    """Rows (marker, sample, change from the last marker) by marker; none if there are too many."""
    dosage, levels = panel.dosage, panel.levels
    if levels is None:
        return np.empty((3, 0), np.int32)
    found, count = [], 0
    for block in blocks(len(dosage), dosage.shape[1], 2**19):
        change = np.diff(dosage[block], axis=1, prepend=np.int8(0))
        cells = np.flatnonzero(change != 0)
        count += len(cells)
        if count * _calls_per_byte(levels) > block.stop * dosage.shape[1]:
            return np.empty((3, 0), np.int32)
        sample, marker = np.divmod(cells, dosage.shape[1])
        found.append(np.array([marker, sample + block.start, change.flat[cells]], np.int32))
    table = np.concatenate(found, axis=1)
    return table[:, np.argsort(table[0], kind="stable")]


@partial(jit, reorder=False)  # the order below keeps the chain of dependent additions short
def _running_sum(
    entries: np.ndarray, ends: np.ndarray, v: np.ndarray, most: int, sums: np.ndarray
) -> np.ndarray:
    """`entries`, in fours, index the table of each change from -`most` to `most` times `v`."""
    table = np.empty((2 * most + 1) * len(v))
    for change in range(2 * most + 1):
        for i in range(len(v)):
            table[np.uint64(change * len(v) + i)] = (change - most) * v[i]
    total = sums[0] = 0.0
    for k in range(len(entries)):
        first, third = table[entries[k, 0]], table[entries[k, 2]]
        front, back = first + table[entries[k, 1]], third + table[entries[k, 3]]
        sums[4 * k + 1], sums[4 * k + 2] = total + first, total + front
        sums[4 * k + 3] = total + front + third
        total += front + back
        sums[4 * k + 4] = total
    out = np.empty(len(ends))
    for marker in range(len(ends)):
        out[marker] = sums[ends[marker]]
    return out


def _packed(dosage: np.ndarray, levels: Levels) -> np.ndarray:
    """(group of samples, marker): the group's calls as the digits of one byte."""
    per_byte = _calls_per_byte(levels)
    groups = -(-len(dosage) // (per_byte * _GROUPS_AT_ONCE)) * _GROUPS_AT_ONCE
    packed = np.zeros((groups, dosage.shape[1]), np.uint8)
    for digit in range(per_byte):
        calls = dosage[digit::per_byte]
        for block in blocks(len(calls), calls.shape[1], 2**19):
            level = (calls[block] - np.int8(levels.low)).view(np.uint8) // np.uint8(levels.step)
            packed[block] += level * np.uint8(levels.size**digit)
    return packed


@jit
def _look_up(packed: np.ndarray, v: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`v` is (group, digit), and `values` is what each level stands for."""
    out = np.zeros(packed.shape[1])
    tables = np.empty((_GROUPS_AT_ONCE, 256))
    for start in range(0, len(packed), _GROUPS_AT_ONCE):
        for group in range(_GROUPS_AT_ONCE):
            table, filled = tables[group], 1
            table[0] = 0.0
            for weight in v[start + group]:
                for level in range(len(values) - 1, -1, -1):
                    for code in range(filled):
                        table[np.uint64(level * filled + code)] = (
                            table[code] + values[level] * weight
                        )
                filled *= len(values)
        codes = packed[start : start + _GROUPS_AT_ONCE]
        for marker in range(len(out)):
            total = 0.0
            for group in range(_GROUPS_AT_ONCE):
                total += tables[group, codes[group, marker]]
            out[marker] += total
    return out


@jit
def _weigh_rows(dosage: np.ndarray, rows: np.ndarray, v: np.ndarray, squared: bool) -> np.ndarray:
    out = np.zeros(dosage.shape[1])
    for i in range(0, len(rows), 4):  # memory gives four streams twice as fast as one
        a, b, c, d = dosage[rows[i]], dosage[rows[i + 1]], dosage[rows[i + 2]], dosage[rows[i + 3]]
        p, q, r, s = v[i], v[i + 1], v[i + 2], v[i + 3]
        for j in range(len(out)):
            if squared:
                out[j] += p * a[j] * a[j] + q * b[j] * b[j] + r * c[j] * c[j] + s * d[j] * d[j]
            else:
                out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    return out


def _dense(rows: Rows, v: np.ndarray, squared: bool = False) -> np.ndarray:
    padding = np.zeros(-len(v) % 4, np.intp)
    index, v = np.append(rows.index, padding), np.append(v, padding)
    return _weigh_rows(rows.panel.dosage, index, v, squared)


class MarkerMatrix:
    """The genotypes of some samples, ready for many products with a vector."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.shape = rows.shape
        panel = rows.panel
        self._table = panel.shared("differences", lambda: _differences(panel))
        self._linked = self._table.shape[1] > 0
        self.product: Product = self._by_differences() if self._linked else self._by_calls
        """Xᵀv for a contiguous float64 vector."""

    @property
    def cost(self) -> float:
        """The work of one product, in table look-ups."""
        panel = self.rows.panel
        if self._linked:
            return self._table.shape[1] + self.shape[1]
        return panel.dosage.size / (_calls_per_byte(panel.levels) if panel.levels else 1)

    def column(self, marker: int) -> np.ndarray:
        return self.rows.panel.dosage[:, marker][self.rows.index].astype(np.float64)

    def columns(self, markers: np.ndarray) -> np.ndarray:
        return self.rows.columns(markers)

    @cached_property
    def squares(self) -> np.ndarray:
        """Each marker's sum of squares."""
        ones, levels = np.ones(len(self.rows)), self.rows.panel.levels
        if levels and levels.size == 2:  # x² is linear in x when x has two values
            return (levels.low + levels.high) * self.product(ones) - (
                levels.low * levels.high * len(ones)
            )
        if levels:
            return self.product_of(np.square, ones)
        return _dense(self.rows, ones, squared=True)

    def product_of(self, function: Callable[[np.ndarray], np.ndarray], v: np.ndarray) -> np.ndarray:
        """function(X)ᵀv, for a function of each dosage alone."""
        panel, levels = self.rows.panel, self.rows.panel.levels
        if levels is None:
            parts = blocks(*self.shape, 2**18)
            terms = (v[p] @ function(self.rows.take(p).values) for p in parts)
            return sum(terms, np.zeros(self.shape[1]))
        packed = panel.shared("packed", lambda: _packed(panel.dosage, levels))
        spread = np.bincount(self.rows.index, v, len(packed) * _calls_per_byte(levels))
        values = function(levels.low + levels.step * np.arange(levels.size, dtype=np.float64))
        return _look_up(packed, spread.reshape(len(packed), -1), values)

    def _by_calls(self, v: np.ndarray) -> np.ndarray:
        if self.rows.panel.levels:
            return self.product_of(np.positive, v)
        return _dense(self.rows, v)

    def _by_differences(self) -> Product:
        markers, samples, changes = self._table
        index, panel_size = self.rows.index, len(self.rows.panel.dosage)
        place = np.full(panel_size, -1, np.int32)
        place[index] = np.arange(len(index))
        repeated = np.count_nonzero(place >= 0) < len(index)
        places = place[samples]
        kept = np.flatnonzero(places >= 0)
        most = max(int(changes.max()), -int(changes.min()))
        entries = np.zeros((-(-len(kept) // 4), 4), np.uint32)
        entries.ravel()[: len(kept)] = (changes[kept] + most) * len(index) + places[kept]
        ends = np.bincount(markers[kept], minlength=self.shape[1]).cumsum().astype(np.uint32)
        sums = np.empty(entries.size + 1)
        if repeated:  # a bootstrap: all copies of a sample count at the place of one
            one = place[index]
            return lambda v: _running_sum(entries, ends, np.bincount(one, v, len(v)), most, sums)
        return lambda v: _running_sum(entries, ends, v, most, sums)


def prepare_products(panel: Panel) -> None:
    """Compute the panel's shared encodings."""
    MarkerMatrix(panel.take()).squares  # noqa: B018
