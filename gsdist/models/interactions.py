"""Products of markers, as further bases for a member that has chosen its markers.

A term is a row of up to three markers, sorted and padded with -1. Its basis is the product of
their dosages, each less its mean. A marker times itself stands for dominance.
"""

from dataclasses import replace

import numpy as np

from gsdist.models.designs import GramDesign, ScanDesign
from gsdist.models.fixed import project_out
from gsdist.models.members import TOLERANCE
from gsdist.models.panel import Rows
from gsdist.models.screening import independent_tests, peaks, squared_scores, z_for_chance
from gsdist.models.solver import Solution, solve, z_for_penalty

ORDER = 3
P = dict(partners=25, parents=25, scanned=3, rounds=2, own=0.005, far=0.002, triples=6, dz=1.0)


def single_terms(markers: np.ndarray) -> np.ndarray:
    terms = np.full((len(markers), ORDER), -1)
    terms[:, 0] = markers
    return terms


def term_bases(X: Rows, terms: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(sample, term)."""
    markers, places = np.unique(terms, return_inverse=True)
    factors = X.columns(np.maximum(markers, 0)).T - means[markers, None]
    factors[markers < 0] = 1
    places = places.reshape(terms.shape)
    bases = factors[places[:, 0]]
    for place, factor in zip(places.T[1:], terms.T[1:], strict=True):
        bases[factor >= 0] *= factors[place[factor >= 0]]
    return bases.T


def _extended(terms: np.ndarray, markers: np.ndarray) -> np.ndarray:
    longer = np.column_stack([terms[:, : ORDER - 1], markers])
    return -np.sort(-longer, axis=1)


def add_interactions(
    X: Rows, design: ScanDesign, found: Solution, penalty: float, means: np.ndarray
) -> tuple[np.ndarray, Solution]:
    terms, samples = single_terms(found.active), len(X)
    bases = term_bases(X, terms, means)
    tests = independent_tests(X.panel)
    for round_ in range(P["rounds"]):
        if len(terms) == 0:
            break
        residual = design.t - project_out(design.fixed_basis, bases @ found.weights)
        squares = np.einsum("ij,ij->j", bases, bases)
        ranked = np.argsort(-squares * found.weights**2)
        order = (terms[ranked] >= 0).sum(axis=1)
        partners = ranked[order == 1][: P["partners"]]
        parents = partners if round_ == 0 else ranked[order == 2][: P["triples"]]
        if len(parents) == 0 or len(partners) == 0:
            break
        a, b = bases[:, parents], bases[:, partners]
        z = ((a.T * residual) @ b) ** 2 / np.maximum((a * a).T @ (b * b), 1e-300) / found.noise
        rank = np.outer(np.arange(1, len(parents) + 1), np.arange(1, len(partners) + 1))
        i, j = np.nonzero(z > P["dz"] * np.log(rank) + P.get("z0", 0))
        new = [_extended(terms[parents[i]], terms[partners[j], 0])]
        for place, parent in enumerate(parents[: P["scanned"]]):
            weighted = bases[:, parent] * residual
            products = design.bases.product(weighted) - means * weighted.sum()
            z = squared_scores(products, design.squares * squares[parent] / samples) / found.noise
            best = peaks(z, P.get("peaks", 30))
            best = best[z[best] > z_for_chance(P["far"] * samples / (place + 1) ** 2, tests)]
            new.append(_extended(terms[[parent] * len(best)], best))
        every, places = np.unique(np.vstack([terms, *new]), axis=0, return_inverse=True)
        columns = term_bases(X, every, means)
        latest = solve(
            GramDesign(columns, design.t, design.fixed_basis),
            penalty=penalty,
            max_iter=max(1000, samples),
            tol=TOLERANCE,
            start=(places.ravel()[: len(terms)], found.g),
        )
        found = replace(latest, steps=found.steps + latest.steps)
        terms, bases = every[found.active], columns[:, found.active]
    return terms, found
