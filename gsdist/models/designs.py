"""The candidate bases Φ as the solver sees them, with the fixed effects projected out."""

from typing import Protocol

import numpy as np

from gsdist.models.distances import column_products
from gsdist.models.fixed import project_out

# A basis of which the fixed effects leave less than this share is constant but for rounding.
_CONSTANT = 1e-11


class Bases(Protocol):
    """Candidate bases that are too many to hold as one matrix of floats."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def squares(self) -> np.ndarray: ...
    @property
    def cost(self) -> float: ...
    def product(self, v: np.ndarray, /) -> np.ndarray: ...
    def columns(self, which: np.ndarray, /) -> np.ndarray: ...
    def column(self, which: int, /) -> np.ndarray: ...


class Design:
    """Each basis in the model keeps a row. Rows combine linearly, and `spread` maps them to Φᵀφ."""

    row_length: int
    targets: np.ndarray
    """Φᵀt."""
    squares: np.ndarray
    """φᵀφ, and exactly 0 for a constant basis."""

    def __init__(self, y: np.ndarray, fixed_basis: np.ndarray) -> None:
        self.fixed_basis = fixed_basis
        self.degrees_of_freedom = len(y) - fixed_basis.shape[1]
        self.t = project_out(fixed_basis, y)
        if self.t @ self.t <= 1e-24 * (y @ y):
            self.t[:] = 0

    def row(self, candidate: int) -> np.ndarray:
        raise NotImplementedError

    def overlaps(self, row: np.ndarray, rows: np.ndarray, active: np.ndarray) -> np.ndarray:
        """The products of one basis (or several) with those in the model."""
        raise NotImplementedError

    def spread(self, row: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class GramDesign(Design):
    """Few candidates: a row is one of ΦᵀΦ."""

    def __init__(self, columns: np.ndarray, y: np.ndarray, fixed_basis: np.ndarray) -> None:
        super().__init__(y, fixed_basis)
        explained = fixed_basis.T @ columns
        if columns.dtype == np.int8:  # whole numbers: exact, so the projection can come afterwards
            self._gram = column_products(columns) - explained.T @ explained
        else:
            self._gram = column_products(columns - np.dot(fixed_basis, explained))
        left = self._gram.diagonal()
        self.squares = np.where(left > _CONSTANT * np.square(explained).sum(axis=0), left, 0)
        self.targets = self.t @ columns
        self.row_length = columns.shape[1]

    def row(self, candidate: int) -> np.ndarray:
        return self._gram[candidate]

    def overlaps(self, row: np.ndarray, rows: np.ndarray, active: np.ndarray) -> np.ndarray:
        return row.take(active, axis=-1)

    def spread(self, row: np.ndarray) -> np.ndarray:
        return row


class ScanDesign(Design):
    """Many candidates: a row is the basis itself, and each step scans them all."""

    def __init__(self, bases: Bases, y: np.ndarray, fixed_basis: np.ndarray) -> None:
        super().__init__(y, fixed_basis)
        self.bases = bases
        left = bases.squares - sum(bases.product(f.copy()) ** 2 for f in fixed_basis.T)
        # A running sum carries its neighbours' rounding errors into a marker that is all zero.
        self.squares = np.where(left > _CONSTANT * np.maximum(bases.squares, 1e-9), left, 0)
        self.targets = bases.product(self.t)
        self.row_length = len(y)

    def row(self, candidate: int) -> np.ndarray:
        return project_out(self.fixed_basis, self.bases.column(candidate))

    def overlaps(self, row: np.ndarray, rows: np.ndarray, active: np.ndarray) -> np.ndarray:
        return row @ rows.T

    def spread(self, row: np.ndarray) -> np.ndarray:
        return self.bases.product(row)
