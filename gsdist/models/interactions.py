"""Let a member that has chosen its markers also choose among their products."""

from dataclasses import replace

import numpy as np

from gsdist.models.basis_rvm import step_limit
from gsdist.models.designs import GramDesign, ScanDesign
from gsdist.models.fixed import project_out
from gsdist.models.members import TOLERANCE
from gsdist.models.panel import Rows
from gsdist.models.screening import independent_tests, peaks, squared_scores, z_for_chance
from gsdist.models.solver import Solution, solve
from gsdist.models.terms import distinct, extended, orders, single_terms, term_bases

_PARTNERS = 25  # the largest markers, which may join a product
_PARENTS = {1: 25, 2: 6}  # the largest terms of each order, which may be extended
_SCANNED = 3  # the largest parents, which are also tried with the whole genome
_CHANCE_PRODUCTS_PER_SAMPLE = 0.002  # of the largest parent's scan
_PEAKS = 30


def add_interactions(
    X: Rows, design: ScanDesign, found: Solution, penalty: float
) -> tuple[np.ndarray, Solution]:
    """Refit with pairs, then with triples. Gives the terms, and the solution in their order."""
    terms, means = single_terms(found.active), X.panel.means
    bases = term_bases(X, terms, means)
    for order, most in _PARENTS.items():
        ranked = np.argsort(-np.einsum("ij,ij->j", bases, bases) * found.weights**2)
        partners = ranked[orders(terms[ranked]) == 1][:_PARTNERS]
        parents = ranked[orders(terms[ranked]) == order][:most]
        if len(parents) == 0:
            break
        residual = design.t - project_out(design.fixed_basis, bases @ found.weights)
        residual /= np.sqrt(found.noise)
        parent, partner = _among_own(bases[:, parents], bases[:, partners], residual)
        new = [extended(terms[parents[parent]], terms[partners[partner], 0])]
        for rank, parent in enumerate(parents[:_SCANNED], 1):
            markers = _across_genome(X, design, bases[:, parent], residual, rank)
            new.append(extended(terms[[parent] * len(markers)], markers))
        candidates, places = distinct(np.vstack([terms, *new]))
        columns = term_bases(X, candidates, means)
        latest = solve(
            GramDesign(columns, design.t, design.fixed_basis),
            penalty=penalty,
            max_iter=step_limit(None, len(X)),
            tol=TOLERANCE,
            start=(places[: len(terms)], found.g),
        )
        found = replace(latest, steps=found.steps + latest.steps)
        terms, bases = candidates[found.active], columns[:, found.active]
    return terms, found


def _among_own(
    parents: np.ndarray, partners: np.ndarray, residual: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Promising products of ranked bases. Those of smaller effects need more evidence."""
    squares = np.maximum(np.square(parents).T @ np.square(partners), 1e-300)
    z = ((parents.T * residual) @ partners) ** 2 / squares
    ranks = np.outer(np.arange(1, z.shape[0] + 1), np.arange(1, z.shape[1] + 1))
    return np.nonzero(z > np.log(ranks))


def _across_genome(
    X: Rows, design: ScanDesign, parent: np.ndarray, residual: np.ndarray, rank: int
) -> np.ndarray:
    """Markers that may act only through `parent`. One Xᵀv scores them all."""
    weighted = parent * residual
    products = design.bases.product(weighted) - X.panel.means * weighted.sum()
    z = squared_scores(products, design.squares * np.square(parent).mean())
    chance = _CHANCE_PRODUCTS_PER_SAMPLE * len(X) / rank**2
    best = peaks(z, _PEAKS)
    return best[z[best] > z_for_chance(chance, independent_tests(X.panel))]
