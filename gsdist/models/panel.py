"""A study's genotypes, with the work that all fits on them share."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gsdist.jit import jit
from gsdist.models.calls import Levels, compact, find_levels, frozen
from gsdist.models.distances import squared_distances, squared_norms
from gsdist.spans import blocks, spans

_MOST_DISTANCES_KEPT = 2**25
_MARKERS_PER_TILE = 1024

Keep = Callable[[str, Callable[[], np.ndarray]], np.ndarray]


class Panel:
    """A complete (sample, marker) matrix. Models take any of its rows in place of an array.

    Work that reads no phenotype is done once for the whole panel. `keep(name, compute)` may
    stand in for `compute()`, to share that work among processes.

    >>> from gsdist.models import GBLUP
    >>> panel = Panel(np.array([[0, 1], [2, 1], [1, 0], [2, 2]]))
    >>> GBLUP().fit(panel.take([0, 1, 2]), [0.5, 2.0, 1.0]).predict(panel.take([3])).shape
    (1,)
    """

    def __init__(self, dosage: ArrayLike, keep: Keep | None = None) -> None:
        self.dosage = compact(np.asarray(dosage))
        self._keep = keep
        self._shared: dict[str, np.ndarray] = {}
        self._last_distances: tuple[Panel, np.ndarray] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dosage.shape

    def take(self, rows: ArrayLike | slice = slice(None)) -> "Rows":
        return Rows(self, np.arange(len(self.dosage))[rows])  # type: ignore[index]

    def shared(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The read-only array called `name`, which is computed only once."""
        if name not in self._shared:
            self._shared[name] = frozen(self._keep(name, compute) if self._keep else compute())
        return self._shared[name]

    @cached_property
    def levels(self) -> Levels | None:
        found = self.shared("levels", lambda: np.array(find_levels(self.dosage) or []))
        return Levels(*found.tolist()) if len(found) else None

    @property
    def distances(self) -> np.ndarray:
        """Squared distances between all samples."""
        return self.shared("distances", lambda: squared_distances(self.dosage, self.dosage))

    def distances_to(self, other: "Panel") -> np.ndarray:
        """The last are kept, since many models are asked about the same candidates."""
        if self._last_distances is None or self._last_distances[0] is not other:
            self._last_distances = other, squared_distances(self.dosage, other.dosage)
        return self._last_distances[1]

    @property
    def norms(self) -> np.ndarray:
        return self.shared("norms", lambda: squared_norms(self.dosage))

    @property
    def means(self) -> np.ndarray:
        return self.shared("means", lambda: self.dosage.mean(axis=0, dtype=np.float64))


class Rows:
    """Some samples of a panel, in a given order."""

    def __init__(self, panel: Panel, index: np.ndarray) -> None:
        self.panel = panel
        self.index = index

    def __len__(self) -> int:
        return len(self.index)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), self.panel.shape[1]

    @property
    def is_whole(self) -> bool:
        return np.array_equal(self.index, np.arange(len(self.panel.dosage)))

    @property
    def values(self) -> np.ndarray:
        """The dosages, in the panel's own type."""
        return self.panel.dosage if self.is_whole else frozen(self.panel.dosage[self.index])

    def take(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.panel, self.index[rows])

    def columns(self, markers: np.ndarray) -> np.ndarray:
        """The dosages at some markers, in the panel's own type."""
        return gather(self.panel.dosage, self.index, markers)

    def times(self, effects: np.ndarray) -> np.ndarray:
        """X @ effects, in bounded memory. Markers without an effect are not read."""
        used = np.flatnonzero(effects.reshape(len(effects), -1).any(axis=1))
        if effects.ndim == 1 and len(used) >= len(effects) / 4:
            return _row_sums(self.panel.dosage, frozen(self.index), frozen(effects))
        out = np.zeros((len(self), *effects.shape[1:]))
        for span in spans(len(used), _MARKERS_PER_TILE):  # whose effects stay in the cache
            markers, own = used[span], effects[used[span]]
            for block in blocks(len(self), len(markers), 2**17):
                out[block] += self.take(block).columns(markers) @ own
        return out

    def distances(self, other: "Rows") -> np.ndarray:
        """A new array of the squared distances to each of `other`."""
        if self.panel is other.panel:
            return gather(self.panel.distances, self.index, other.index)
        if self.panel.shape[0] * other.panel.shape[0] > _MOST_DISTANCES_KEPT:
            return squared_distances(self.values, other.values)
        return gather(self.panel.distances_to(other.panel), self.index, other.index)


@jit
def _row_sums(matrix: np.ndarray, rows: np.ndarray, effects: np.ndarray) -> np.ndarray:
    out = np.empty(len(rows))
    for i in range(len(rows)):
        row, total = matrix[rows[i]], 0.0
        for j in range(len(row)):
            total += row[j] * effects[j]
        out[i] = total
    return out


@jit
def _gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[columns[j]]


def gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[np.ix_(rows, columns)]`, several times faster."""
    if len(columns) and not 0 <= np.min(columns) <= np.max(columns) < matrix.shape[1]:
        raise IndexError(f"a column lies outside the matrix's {matrix.shape[1]}")
    out = np.empty((len(rows), len(columns)), matrix.dtype)
    _gather(frozen(matrix), np.array(rows, np.uint64), np.array(columns, np.uint64), out)
    return out
