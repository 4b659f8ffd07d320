"""From an ensemble's choices of markers to loci.

Linked markers split the vote: each member takes one of them, and none looks important. So the
most chosen marker leads a locus of all the markers correlated with it, the locus gets the vote of
every member that chose any of them, and the same is done with the markers that are left.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

INFLUENTIAL = 0.5  # Ayat & Domaratzki's rule: chosen by half of the members
MAX_LOCI = 1000
_MAX_SAMPLES = 4000  # enough to know a correlation to 0.01
_LEADS_AT_ONCE = 64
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
    members: Members, dosage: np.ndarray, markers: pd.DataFrame, *, correlation: float = 0.7
) -> pd.DataFrame:
    """One trait's loci, the most often chosen first.

    `members` holds each member's chosen columns of `dosage` (sample, marker) and their effects.
    `markers` is indexed by name, and may have `chromosome` and `position`.

    A locus has its lead `marker`; the interval from `start` to `end` with 95% of its votes; the
    `frequency` with which members chose any of its `n_markers`; and in those members its mean
    `effect`, per unit of the lead marker's dosage. It is `influential` at a frequency of a half.
    """
    voter, columns, effects = _choices(members)
    chosen, choice, votes = np.unique(columns, return_inverse=True, return_counts=True)
    known = markers.iloc[chosen].reindex(columns=["chromosome", "position"])
    chromosomes = known["chromosome"].to_numpy(object)
    positions = known["position"].to_numpy(float)
    groups, _ = pd.factorize(known["chromosome"].replace("", None))
    totals = np.bincount(choice, effects, len(chosen))
    voters_of = np.split(voter[np.argsort(choice, kind="stable")], np.cumsum(votes)[:-1])

    rows = []
    # Among equal votes, as in a small ensemble, the larger effect leads.
    precedence = np.lexsort((-np.abs(totals), -votes))
    for lead, linked, slopes in _clumps(dosage, chosen, precedence, groups, correlation):
        n_voters = len(np.unique(np.concatenate([voters_of[marker] for marker in linked])))
        placed = linked[(groups[linked] == groups[lead]) & np.isfinite(positions[linked])]
        rows.append(
            (
                known.index[lead],
                chromosomes[lead],
                positions[lead],
                *_interval(np.repeat(positions[placed], votes[placed]), positions[lead]),
                n_voters / len(members),
                totals[linked] @ slopes / n_voters,
                votes[lead] / len(members),
                len(linked),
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
    dosage: np.ndarray,
    chosen: np.ndarray,
    precedence: np.ndarray,
    groups: np.ndarray,
    correlation: float,
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each lead, its markers, and their regressions on it. Group -1, unplaced, may join any."""
    stride = max(1, -(-len(dosage) // _MAX_SAMPLES))
    centred = np.take(dosage[::stride], chosen, axis=1).astype(np.float32)
    centred -= centred.mean(axis=0)
    squares = np.einsum("ij,ij->j", centred, centred)
    free = np.ones(len(chosen), bool)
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
            slopes = products[linked] / squares[lead] if squares[lead] else np.ones(1)
            yield lead, np.flatnonzero(linked), slopes


def _interval(votes: np.ndarray, lead: float) -> tuple[float, float]:
    """The stretch with all but the outermost of the votes' positions, and with the lead."""
    if np.isnan(lead):
        return np.nan, np.nan
    votes = np.sort(votes)
    outside = int(_TAIL * len(votes))
    return min(votes[outside], lead), max(votes[-1 - outside], lead)
