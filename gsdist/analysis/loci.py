"""From an ensemble's choices of markers to loci.

Linked markers split the vote: each member takes one of them, and none looks important. So the
most chosen marker starts a locus of all the markers correlated with it, the locus gets the vote of
every member that chose any of them, and the same is done with the markers that are left.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

INFLUENTIAL = 0.5  # Ayat & Domaratzki's rule: chosen by half of the members
MAX_LOCI = 1000
_MAX_SAMPLES = 4000  # enough to know a correlation to 0.01
_LEADS_AT_ONCE = 64
_MAX_FITTED = 100  # loci whose lead is chosen by its fit
_BACKGROUND = 0.25  # the frequency from which a locus is held fixed while another is placed
_TAIL = 0.025  # the share of a locus's votes that may lie beyond each end of its interval

Members = Sequence[tuple[np.ndarray, np.ndarray]]

_COLUMNS = {
    "marker": object,
    "chromosome": object,
    "position": float,
    "start": float,
    "end": float,
    "frequency": float,
    "effect": float,
    "lead_frequency": float,
    "n_markers": int,
}


def marker_votes(members: Members, n_markers: int) -> tuple[np.ndarray, np.ndarray]:
    """Per marker, the share of members that chose it and its mean effect in those (else 0)."""
    _, columns, effects = _choices(members)
    votes = np.bincount(columns, minlength=n_markers)
    totals = np.bincount(columns, effects, n_markers)
    return votes / max(len(members), 1), totals / np.maximum(votes, 1)


def merge_loci(
    members: Members,
    dosage: np.ndarray,
    markers: pd.DataFrame,
    *,
    phenotype: np.ndarray | None = None,
    covariates: np.ndarray | None = None,
    correlation: float = 0.7,
) -> pd.DataFrame:
    """One trait's loci, the most often chosen first.

    `members` holds each member's chosen columns of `dosage` (sample, marker) and their effects.
    `markers` is indexed by name, and may have `chromosome` and `position`.

    A locus has its lead `marker`; the interval from `start` to `end` with 95% of its votes; the
    `frequency` with which members chose any of its `n_markers`; and in those members its mean
    `effect`, per unit of the lead marker's dosage. It is `influential` at a frequency of a half.

    The lead is the most chosen marker. Given the `phenotype` of every sample (NaN for none), it is
    the one that fits best beside the other loci and the `covariates`: each member saw only part
    of the samples, and all of them place a locus more precisely.
    """
    voter, columns, effects = _choices(members)
    chosen, choice, votes = np.unique(columns, return_inverse=True, return_counts=True)
    known = markers.iloc[chosen].reindex(columns=["chromosome", "position"])
    chromosomes = known["chromosome"].to_numpy(object)
    positions = known["position"].to_numpy(float)
    groups, _ = pd.factorize(known["chromosome"].replace("", None))
    totals = np.bincount(choice, effects, len(chosen))
    voters_of = np.split(voter[np.argsort(choice, kind="stable")], np.cumsum(votes)[:-1])
    stride = max(1, -(-len(dosage) // _MAX_SAMPLES))
    centred = np.take(dosage[::stride], chosen, axis=1).astype(np.float32)
    centred -= centred.mean(axis=0)

    # Among equal votes, as in a small ensemble, the larger effect goes first.
    clumps = list(_clumps(centred, np.lexsort((-np.abs(totals), -votes)), groups, correlation))
    support = [len(np.unique(np.concatenate([voters_of[m] for m in clump]))) for clump in clumps]
    order = np.argsort(-np.array(support), kind="stable")
    clumps, n_voters = [clumps[i] for i in order], np.array(support, int)[order]
    places = np.zeros(len(clumps), int)
    if phenotype is not None and clumps:
        candidates = [chosen[clump] for clump in clumps[:_MAX_FITTED]]
        n_strong = int(np.sum(n_voters >= _BACKGROUND * len(members)))
        places[:_MAX_FITTED] = _best_fits(dosage, candidates, n_strong, phenotype, covariates)

    rows = []
    for clump, place, voters in zip(clumps, places, n_voters, strict=True):
        lead = clump[place]
        products = centred[:, lead] @ centred[:, clump]
        slopes = products / products[place] if products[place] else np.ones(1)
        placed = clump[(groups[clump] == groups[lead]) & np.isfinite(positions[clump])]
        rows.append(
            (
                known.index[lead],
                chromosomes[lead],
                positions[lead],
                *_interval(np.repeat(positions[placed], votes[placed]), positions[lead]),
                voters / len(members),
                totals[clump] @ slopes / voters,
                votes[lead] / len(members),
                len(clump),
            )
        )
    loci = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    loci = loci.iloc[np.lexsort((-loci["effect"].abs(), -loci["frequency"]))]
    loci.insert(0, "rank", np.arange(1, len(loci) + 1))
    return loci.assign(influential=loci["frequency"] >= INFLUENTIAL).reset_index(drop=True)


def _choices(members: Members) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The member, column and effect of every choice."""
    voter = np.repeat(np.arange(len(members)), [len(columns) for columns, _ in members])
    columns = np.concatenate([[], *(columns for columns, _ in members)]).astype(np.int64)
    return voter, columns, np.concatenate([[], *(effects for _, effects in members)])


def _clumps(
    centred: np.ndarray, precedence: np.ndarray, groups: np.ndarray, correlation: float
) -> Iterator[np.ndarray]:
    """The markers of each locus in order of precedence. Group -1, unplaced, may join any group."""
    squares = np.einsum("ij,ij->j", centred, centred)
    free = np.ones(len(precedence), bool)
    found = 0
    while found < MAX_LOCI and free.any():
        leads = precedence[free[precedence]][: min(_LEADS_AT_ONCE, MAX_LOCI - found)]
        for lead, products in zip(leads, centred[:, leads].T @ centred, strict=True):
            if not free[lead]:
                continue
            linked = free & (products**2 > correlation**2 * squares[lead] * squares)
            if groups[lead] >= 0:
                linked &= (groups == groups[lead]) | (groups < 0)
            linked[lead] = True
            free &= ~linked
            found += 1
            yield precedence[linked[precedence]]


def _best_fits(
    dosage: np.ndarray,
    candidates: list[np.ndarray],
    n_strong: int,
    phenotype: np.ndarray,
    covariates: np.ndarray | None,
) -> list[int]:
    """For each locus, which of its columns explains most beside the first `n_strong` loci."""
    rows = np.flatnonzero(np.isfinite(phenotype))
    fixed = [np.ones(len(rows)), *([] if covariates is None else covariates[rows].T)]
    y = phenotype[rows] - phenotype[rows].mean()
    leads = [columns[0] for columns in candidates[: min(n_strong, len(rows) // 10)]]
    places = []
    for number, columns in enumerate(candidates):
        place = 0
        if len(columns) > 1:
            others = dosage[np.ix_(rows, np.array(leads[:number] + leads[number + 1 :], int))]
            design = np.column_stack([*fixed, others])
            design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)
            calls = dosage[np.ix_(rows, columns)].astype(float)
            inverse = np.linalg.pinv(design.T @ design, 1e-12, hermitian=True)
            calls -= design @ (inverse @ (design.T @ calls))
            fits = (y @ calls) ** 2 / (np.einsum("ij,ij->j", calls, calls) + 1e-6)
            place = int(np.argmax(fits >= fits.max() * (1 - 1e-9)))  # of equals, the most chosen
        if number < len(leads):
            leads[number] = columns[place]
        places.append(place)
    return places


def _interval(votes: np.ndarray, lead: float) -> tuple[float, float]:
    """The stretch with all but the outermost of the votes' positions, and with the lead."""
    if np.isnan(lead):
        return np.nan, np.nan
    votes = np.sort(votes)
    outside = int(_TAIL * len(votes))
    return min(votes[outside], lead), max(votes[-1 - outside], lead)
