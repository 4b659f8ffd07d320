"""Many members, each fitted to its own draw of the samples, and their out-of-bag predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gsdist.models.interactions import add_interactions
from gsdist.models.members import draw, fit_member
from gsdist.models.panel import Rows
from gsdist.models.solver import Solution
from gsdist.models.terms import distinct, orders, single_terms, term_sum
from gsdist.variables import Details

_MOST_INTERACTIONS_REPORTED = 100


@dataclass(frozen=True)
class Member:
    unseen: np.ndarray
    """The training samples that it was not drawn."""
    terms: np.ndarray
    solution: Solution
    fixed_effects: np.ndarray
    residuals: np.ndarray
    """Of all training samples."""


class Bag:
    def __init__(self, members: list[Member]) -> None:
        self.members = members
        self.terms, self._places = distinct(np.vstack([member.terms for member in members]))
        ends = np.cumsum([len(member.terms) for member in members])
        self.places = np.split(self._places, ends[:-1])
        """Of each member's terms, in `terms`."""
        self.weights = self.mean_by_term([member.solution.weights for member in members])
        self.frequencies = self.mean_by_term([np.ones(len(m.terms)) for m in members])
        self.fixed_effects = np.mean([member.fixed_effects for member in members], axis=0)

    def mean_by_term(self, values: list[np.ndarray]) -> np.ndarray:
        """The mean over members of a value for each of their terms, which is 0 where not chosen."""
        return np.bincount(self._places, np.concatenate(values), len(self.terms)) / len(values)

    def mean_unseen(self, values: list[np.ndarray]) -> np.ndarray:
        """For each sample, the mean of a value over the members that did not see it, else NaN."""
        unseen = np.concatenate([member.unseen for member in self.members])
        samples = len(self.members[0].residuals)
        counts = np.bincount(unseen, minlength=samples)
        return np.bincount(unseen, np.concatenate(values), samples) / np.where(
            counts, counts, np.nan
        )

    @cached_property
    def errors(self) -> np.ndarray:
        """Out of bag."""
        return self.mean_unseen([member.residuals[member.unseen] for member in self.members])


def _draws(
    samples: int, fraction: float, replace: bool, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Subsamples leave out stretches of one shuffle after another, so all are left out as often."""
    size = len(draw(samples, fraction, replace, random))
    queue = np.empty(0, np.intp)
    while True:
        if len(queue) < samples - size:
            shuffle = random.permutation(samples)  # those still queued go to its end
            queue = np.r_[queue, shuffle[np.isin(shuffle, queue).argsort(kind="stable")]]
        left_out, queue = np.split(queue, [samples - size])
        subsample = np.delete(np.arange(samples), left_out)
        yield draw(samples, fraction, replace, random) if replace else subsample


def grow_bags(
    X: Rows,
    y: np.ndarray,
    fixed: np.ndarray,
    *,
    members: int,
    seed: int | None,
    interactions: bool,
    fraction: float = 0.7,
    replace: bool = False,
    penalty: float | None = None,
    max_iter: int | None = None,
) -> list[Bag]:
    """The additive bag and, if asked, the same members once they have chosen among products."""

    def member(drawn: np.ndarray, terms: np.ndarray, found: Solution) -> Member:
        left = y - term_sum(X, terms, X.panel.means, found.weights)
        effects = np.linalg.lstsq(fixed[drawn], left[drawn])[0]
        unseen = np.delete(np.arange(len(y)), drawn)
        return Member(unseen, terms, found, effects, left - fixed @ effects)

    additive, interacting = [], []
    draws = _draws(len(y), fraction, replace, np.random.default_rng(seed))
    for _, drawn in zip(range(members), draws, strict=False):
        rows = X.take(drawn)
        design, found, used = fit_member(rows, y[drawn], fixed[drawn], penalty, max_iter)
        additive.append(member(drawn, single_terms(found.active), found))
        if interactions:
            interacting.append(member(drawn, *add_interactions(rows, design, found, used)))
    return [Bag(grown) for grown in (additive, interacting) if grown]


def by_marker(terms: np.ndarray, values: np.ndarray, markers: int) -> np.ndarray:
    """The values of the terms that are single markers, and 0 for all other markers."""
    single = orders(terms) == 1
    return np.bincount(terms[single, 0], values[single], markers).astype(np.float64)


def term_details(
    terms: np.ndarray, frequencies: np.ndarray, weights: np.ndarray, markers: int
) -> Details:
    """How often each marker was chosen, and the products chosen most, with their mean effects."""
    products = np.flatnonzero(orders(terms) > 1)
    ranked = products[np.lexsort([-np.abs(weights[products]), -frequencies[products]])]
    best = ranked[:_MOST_INTERACTIONS_REPORTED]
    details: Details = {"inclusion": (("marker",), by_marker(terms, frequencies, markers))}
    if len(best):
        details["interaction_markers"] = ("interaction", "factor"), terms[best]
        details["interaction_frequency"] = ("interaction",), frequencies[best]
        details["interaction_effect"] = ("interaction",), weights[best] / frequencies[best]
    return details
