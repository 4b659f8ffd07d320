"""A section for each trait: its best model, its candidates and its loci."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gsdist import analysis
from gsdist.report.accuracy_plots import plot_observed_predicted
from gsdist.report.answers import verdict
from gsdist.report.blocks import Block, Chart, Section, Table, fixed, to_tell_apart
from gsdist.report.findings import Findings
from gsdist.report.genome_plots import Genome, draw_trait
from gsdist.report.marker_sections import INTERACTION_NOTE, tau_table

_ENDS = 20  # candidates at the top and at the bottom, as in Scutari's listing
_FEWEST_LOCI = 5


def trait_sections(found: Findings) -> Iterator[Section]:
    genome = Genome(found.results) if found.ranked else None
    for trait, anchor in found.links.items():
        comparison = found.comparison_for(trait)
        blocks, lead = list(_candidates(found, trait)), ""
        if len(comparison):
            best, score = comparison.index[0], fixed(3)(comparison["score"].iloc[0])
            lead = (
                f"The best model is {best}, with {found.score_name} {score}. {verdict(comparison)}"
            )
            draw = partial(plot_observed_predicted, found.results, trait, best)
            note = "Held-out predictions of one repeat. On the line, they equal the observations."
            blocks.append(Chart("observed_predicted", "Observed against predicted", draw, note))
        if genome and trait in found.ranked:
            blocks += _loci(found, genome, trait)
        if found.interactions is not None and len(found.traits) > 1:
            own = found.interactions[found.interactions["trait"] == trait].drop(columns="trait")
            if len(own):
                blocks.append(
                    Table("interactions", "Interactions", own, INTERACTION_NOTE, folded=True)
                )
        yield Section(anchor, trait, blocks, lead or ("" if blocks else "Nothing is computed yet."))


def _candidates(found: Findings, trait: str) -> Iterator[Block]:
    table = found.candidates(trait)
    if table.empty:
        return
    write = to_tell_apart(table.iloc[:, 2:].to_numpy(float))
    aggregated = analysis.consensus_label(found.results) in table.columns[2:]
    order = "the consensus" if aggregated else "the models' mean rank"
    note = (
        f"{'Lowest' if trait in found.lowest else 'Highest'} first, by {order}. The values are "
        "from fits on all data, which include a sample's own phenotype if it has one."
    )
    title = f"Top {min(_ENDS, len(table))} of {len(table):,} candidates"
    yield Table("candidates", title, table, note, format=write, shown=_ENDS, counted=False)
    if better := found.better_than_aggregate(trait):
        own = analysis.candidate_table(found.results, trait, trait in found.lowest, better)
        title = f"Top {min(_ENDS, len(own))} by {better} alone"
        note = f"A model that is clearly behind {better} has a say in the ranking above."
        yield Table("", title, own.head(_ENDS), note, format=write, folded=True)
    if len(new := table[table.iloc[:, 1].isna()]) > 0:
        title = f"Top {min(_ENDS, len(new))} of the {len(new):,} without a phenotype"
        yield Table("", title, new.head(_ENDS), format=write, folded=True)
    if len(bottom := table.iloc[_ENDS:][::-1].head(_ENDS)):
        yield Table(
            "", f"Bottom {len(bottom)}, from the last up", bottom, format=write, folded=True
        )
    if len(found.traits) > 1 and len(tau := found.agreement(trait)) > 1:
        yield tau_table("rank_agreement", tau, "Kendall's τ between their rankings.", folded=True)


def _loci(found: Findings, genome: Genome, trait: str) -> Iterator[Block]:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["trait"] == trait]

    loci, qtl = own(found.loci), None if found.qtl is None else own(found.qtl)
    votes = analysis.part(found.results, "markers")[["frequency", "effect"]].sel(trait=trait)
    yield Chart(
        "chromosome_map",
        "Chromosome map",
        partial(draw_trait, genome, trait, votes, loci, qtl),
        "Upwards, the counted allele raises the trait; downwards, it lowers it. Filled triangles, "
        "from the dotted lines on, are influential.",
    )
    if len(loci):
        shown = max(loci["influential"].sum(), _FEWEST_LOCI, 0 if qtl is None else len(qtl))
        table = loci.drop(columns="trait").dropna(how="all", axis=1)
        yield Table("loci", f"Top {found.units}", table, shown=min(shown, 50), counted=False)
