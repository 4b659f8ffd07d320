"""The top of the page: which model to use, which loci matter, which candidates to keep."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gsdist import analysis
from gsdist.report.blocks import Table, fixed, position
from gsdist.report.findings import Findings
from gsdist.wording import counted, listed

_LEAST_USEFUL = 0.1  # a correlation below this hardly changes which candidates are kept


class Answer(NamedTuple):
    question: str
    headline: str
    details: list[str]
    target: str  # the id of the section with the evidence


def answers(found: Findings) -> list[Answer]:
    given = _which_model(found), _which_loci(found), _which_candidates(found)
    return [answer for answer in given if answer]


def _unpredictable(found: Findings) -> list[str]:
    """The traits whose held-out predictions are, for every model, no clear sign of the truth."""
    if found.accuracy.empty:
        return []
    best = analysis.accuracy_table(found.results, "pearson").max(axis=1).loc[found.accuracy.index]
    chance = 2 / np.sqrt(found.heritability["n_observed"].reindex(best.index))
    return list(best.index[~(best > np.maximum(chance, _LEAST_USEFUL))])


def verdict(comparison: pd.DataFrame) -> str:
    """How sure the lead of the first model of `analysis.compare_models` is."""
    if len(comparison) == 1:
        return "No other model was scored."
    others = comparison.iloc[1:]
    rivals = others[others["contender"]]
    nearest = (rivals if len(rivals) else others).iloc[0]
    gap = f"{nearest['behind']:.3f}\u00a0±\u00a0{nearest['margin']:.3f}"
    if rivals.empty:
        return f"Its lead is clear: {nearest.name} is next, {gap} behind."
    return f"Its lead is not clear: {listed(rivals.index)} may be as good (nearest gap {gap})."


def _which_model(found: Findings) -> Answer | None:
    if found.comparison.empty:
        return None
    best = found.comparison.iloc[0]
    n_traits = len(analysis.comparable(found.accuracy))
    score = f"{found.score_name} {fixed(3)(best['score'])}"
    if n_traits > 1:
        details = [
            f"Mean {score} over {n_traits} traits; the best on {best['traits_won']} of them."
        ]
    else:
        details = [f"{score} in cross-validation."]
    details.append(verdict(found.comparison))
    headline = found.best_model
    if len(_unpredictable(found)) == len(found.accuracy):
        headline = "None predicts well enough"
        details = [f"The best is {found.best_model}, with {score}."]
    elif found.score == "r2" and best["score"] <= 0:
        details.append("Its values are no closer than the mean is: rely on their order only.")
    return Answer("Which model?", headline, details, "models")


def _place(locus: pd.Series) -> str:
    if pd.isna(locus["position"]) or pd.isna(locus["chromosome"]):
        return locus["marker"]
    chromosome, where = locus["chromosome"], position(locus["position"])
    return f"{'chr' * chromosome.isdigit()}{chromosome} at {where}".replace(" ", "\u00a0")


def _which_loci(found: Findings) -> Answer | None:
    if not found.ranked:
        return None
    loci = found.loci[found.loci["influential"]]
    headline = counted(len(loci), f"influential {found.unit}", f"influential {found.units}")
    if loci.empty:
        headline, details = f"No influential {found.unit}", ["Half of the members agree on none."]
    elif len(found.ranked) == 1:
        details = [
            f"{_place(locus)} {'raises' if locus['effect'] > 0 else 'lowers'} the trait; "
            f"chosen by {locus['frequency']:.0%}."
            for _, locus in loci.head(3).iterrows()
        ]
    elif len(found.ranked) <= 3:
        details = [
            f"{trait}: {listed((_place(locus) for _, locus in own.iterrows()), 2)}."
            for trait, own in loci.groupby("trait", sort=False)
        ]
    else:
        per_trait = loci["trait"].value_counts()
        details = [
            f"In {len(per_trait)} of {len(found.ranked)} traits; {per_trait.index[0]} has the "
            f"most, {per_trait.iloc[0]}. Each was chosen by at least half of the members."
        ]
    if found.qtl is not None:
        details.append(
            f"The top {found.units} find {found.qtl['found'].sum()} of {len(found.qtl)} known QTL."
        )
    return Answer("Which loci matter?", headline, details, "loci")


def _best_samples(found: Findings, trait: str, number: int) -> list[str]:
    table = found.candidates(trait)
    return [] if table.empty else list(table.iloc[:number, 0])


def _which_candidates(found: Findings) -> Answer | None:
    traits = [trait for trait in found.paged if len(found.candidates(trait))]
    if not traits:
        return None
    table = found.candidates(traits[0])
    doubtful = [trait for trait in _unpredictable(found) if trait in traits]
    if len(found.traits) == 1:
        headline, *followers = _best_samples(found, traits[0], 4)
        end = "lowest" if traits[0] in found.lowest else "highest"
        details = [f"The {end} of {len(table):,} by aggregated rank, then {listed(followers)}."]
        if better := found.better_than_aggregate(traits[0]):
            own = analysis.candidate_table(found.results, traits[0], end == "lowest", better)
            details.append(f"By the best model alone: {listed(own.iloc[:3, 0])}.")
        if len(new := table[table.iloc[:, 1].isna()]):
            details.append(f"Of {len(new):,} without a phenotype: {listed(new.iloc[:3, 0])}.")
    else:
        headline = "The best for each trait"
        details = [f"{t}: {', '.join(_best_samples(found, t, 3))}." for t in traits[:3]]
        if len(traits) > 3:
            details.append("The table below has the other traits.")
    if doubtful:
        details.append(f"No model predicts {listed(doubtful)}: do not select on that ranking.")
    elif found.accuracy.empty:
        details.append("No cross-validation says how good this ranking is.")
    return Answer("Which candidates?", headline, details, found.links[traits[0]])


def answers_by_trait(found: Findings) -> Table:
    doubtful, rows = _unpredictable(found), {}
    for trait in found.traits:
        row: dict[str, object] = {}
        if trait in found.accuracy.index:
            scores = found.accuracy.loc[trait]
            row |= {"best model": scores.idxmax(), found.score: scores.max()}
        if trait in found.ranked:
            loci = found.influential(trait)
            row[f"influential_{found.units}"] = len(loci)
            row[f"first {found.unit}"] = _place(loci.iloc[0]) if len(loci) else None
        if best := _best_samples(found, trait, 3):
            lowest = " (lowest)" if trait in found.lowest else ""
            row["top candidates"] = (
                "not predictable" if trait in doubtful else ", ".join(best) + lowest
            )
        rows[trait] = row
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="trait"))
    note = "A trait's name leads to its own plots and rankings."
    return Table("answers", "By trait", frame, note, links=found.links, shown=len(frame))
