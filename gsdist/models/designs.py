"""The candidate bases Φ as the solver sees them, with the fixed effects projected out."""

from typing import Protocol

import numpy as np
from scipy.linalg.blas import dgemm

from gsdist.models.distances import column_products
from gsdist.models.fixed import project_out
from gsdist.models.pivots import ActiveBlock, Pivots, WholeMatrix
from gsdist.spans import blocks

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

    def pivots(self) -> Pivots:
        raise NotImplementedError


class GramDesign(Design):
    """Few candidates, so that ΦᵀΦ can be held."""

    def __init__(self, columns: np.ndarray, y: np.ndarray, fixed_basis: np.ndarray) -> None:
        super().__init__(y, fixed_basis)
        weights = np.vstack([self.t, fixed_basis.T])
        # In blocks, since NumPy turns all the calls that it is given into floats first.
        parts = blocks(len(columns), columns.shape[1], 2**17)
        products = np.sum([weights[:, rows] @ columns[rows] for rows in parts], axis=0)
        self.targets, explained = products[0], products[1:]
        if columns.dtype == np.int8:  # whole numbers: exact, so the projection can come afterwards
            self._gram = column_products(columns) - explained.T @ explained
        else:
            centred = dgemm(-1, explained.T, fixed_basis.T, 1, columns.T).T
            self._gram = column_products(centred)
        left = self._gram.diagonal()
        self.squares = np.where(left > _CONSTANT * np.square(explained).sum(axis=0), left, 0)

    def pivots(self) -> Pivots:
        return WholeMatrix(self._gram)


class ScanDesign(Design):
    """Many candidates, which each step scans."""

    def __init__(self, bases: Bases, y: np.ndarray, fixed_basis: np.ndarray) -> None:
        super().__init__(y, fixed_basis)
        self.bases = bases
        self.on_fixed = np.column_stack([bases.product(f.copy()) for f in fixed_basis.T])
        left = bases.squares - np.square(self.on_fixed).sum(axis=1)
        # A running sum carries its neighbours' rounding errors into a marker that is all zero.
        self.squares = np.where(left > _CONSTANT * np.maximum(bases.squares, 1e-9), left, 0)
        self.targets = bases.product(self.t)

    def pivots(self) -> Pivots:
        return ActiveBlock(len(self.t), self._column, self.bases.product)

    def _column(self, candidate: int) -> np.ndarray:
        return project_out(self.fixed_basis, self.bases.column(candidate))
