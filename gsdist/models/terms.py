"""Markers and their products as the terms of a linear model.

A term is a row of up to three markers, in falling order and padded with -1. Its basis is the
product of their dosages, each less its mean. A marker times itself stands for dominance.
"""

import numpy as np

from gsdist.models.panel import Rows
from gsdist.spans import blocks

ORDER = 3


def single_terms(markers: np.ndarray) -> np.ndarray:
    terms = np.full((len(markers), ORDER), -1)
    terms[:, 0] = markers
    return terms


def extended(terms: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Each term, which must have room, times one more marker."""
    return -np.sort(-np.column_stack([terms[:, : ORDER - 1], markers]), axis=1)


def orders(terms: np.ndarray) -> np.ndarray:
    return (terms >= 0).sum(axis=1)


def distinct(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct terms, and each given term's place among them."""
    ranked = np.lexsort(terms.T)
    first = np.ones(len(terms), bool)
    first[1:] = (terms[ranked[1:]] != terms[ranked[:-1]]).any(axis=1)
    places = np.empty(len(terms), np.intp)
    places[ranked] = first.cumsum() - 1
    return terms[ranked[first]], places


def term_bases(X: Rows, terms: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(sample, term)."""
    markers, places = np.unique(terms, return_inverse=True)
    places = places.reshape(terms.shape)
    factors = np.subtract(X.columns(np.maximum(markers, 0)).T, means[markers, None], order="C")
    bases = factors[places[:, 0]]
    for place, marker in zip(places.T[1:], terms.T[1:], strict=True):
        bases[marker >= 0] *= factors[place[marker >= 0]]
    return bases.T


def term_sum(X: Rows, terms: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The bases times `weights`, in bounded memory."""
    parts = blocks(len(X), len(terms), 2**21)
    return np.concatenate([term_bases(X.take(part), terms, means) @ weights for part in parts])
