"""The sections on markers: loci, what the models keep, and cleaning."""

import pandas as pd

from gsdist import analysis
from gsdist.report.blocks import Block, Chart, Section, Table, fixed, percent
from gsdist.report.findings import MOST_TRAIT_PAGES, Findings
from gsdist.report.genome_plots import plot_loci
from gsdist.report.model_plots import plot_allele_frequencies
from gsdist.wording import counted

_FOLDED_FROM = 16  # rows
INTERACTION_NOTE = (
    "Products of markers that the model's members chose. A positive effect means that the "
    "counted alleles together give more than their sum."
)


def loci(found: Findings) -> Section | None:
    if not found.ranked:
        return None
    results = found.results
    tables = {"markers": analysis.marker_ranking(results, top=0)}
    if not found.saturated:
        tables = {"loci": found.loci[found.loci["influential"]], **tables}
    blocks: list[Block] = []
    if len(tables[found.units]) and 1 < len(found.ranked) <= 2 * MOST_TRAIT_PAGES:
        title = f"Influential {found.units} of all traits"
        blocks.append(Chart("loci", title, lambda: plot_loci(results, found.qtl_given)))
    for name, table in tables.items():
        if len(table):
            title = "Influential loci" if name == "loci" else "Influential single markers"
            table = table.drop(columns="influential").dropna(how="all", axis=1)
            blocks.append(Table(name, title, table, shown=1000, folded=len(table) >= _FOLDED_FROM))
    if found.qtl is not None:
        blocks += _known_qtl(found.qtl, found.links, found.units)

    members = counted(results["markers"].sizes["bootstrap"], "member")
    lead = f"The ensemble's {members} each chose markers on a random part of the samples. "
    if found.saturated:
        lead += (
            "With this penalty they keep so many that whole loci are chosen by chance, so this "
            "page ranks single markers. The default penalty gives loci."
        )
    else:
        lead += "Linked markers split that vote, so they are merged into loci."
    lead += (
        " Influential means chosen by half of them. An effect is per copy of the counted allele."
    )
    if found.qtl is not None and found.qtl_given is not None:
        lead += f" Of the {len(found.qtl_given)} known QTL, {len(found.qtl)} are for these traits."
    return Section("loci", "Loci", blocks, lead)


def _known_qtl(qtl: pd.DataFrame, links: dict[str, str], units: str) -> list[Block]:
    by_trait = qtl.groupby("trait", sort=False).agg(
        known=("found", "size"), found=("found", "sum"), exact=("exact", "sum")
    )
    known, hit, exact = by_trait.sum()
    return [
        Table(
            "qtl_by_trait",
            f"Known QTL: {hit} of {known} found, {exact} at the very peak",
            by_trait,
            f"As many top {units} are taken as a trait has known QTL. One is found if its interval "
            "holds a lead marker or, with no interval, if its peak lies in a locus's interval.",
            links=links,
            folded=len(by_trait) >= _FOLDED_FROM,
        ),
        Table(
            "qtl",
            f"Each known QTL with the nearest of the top {units}",
            qtl.dropna(how="all", axis=1),
            shown=1000,
            folded=True,
        ),
    ]


def inside_models(found: Findings) -> Section | None:
    if not found.has("final"):
        return None
    blocks: list[Block] = []
    if found.interactions is not None and len(found.interactions):
        strongest = found.interactions.sort_values("frequency", ascending=False, kind="stable")
        title = "The strongest interactions"
        blocks.append(Table("interactions", title, strongest, INTERACTION_NOTE, shown=15))
    if len(counts := analysis.allele_frequency_counts(found.results)):
        blocks.append(
            Chart(
                "allele_frequencies",
                "Minor allele frequencies in and out of each sparse model",
                lambda: plot_allele_frequencies(counts),
                "A model that shuns rare alleles has its line below the grey area on the left. "
                "All traits are pooled.",
            )
        )
    taus = [found.agreement(trait) for trait in found.paged if len(found.candidates(trait))]
    if taus and len(tau := pd.concat(taus).groupby(level=0, sort=False).mean()) > 1:
        over = f", as a mean over {len(taus)} traits" if len(taus) > 1 else ""
        note = f"Kendall's τ between their rankings of all samples{over}. 1 is the same order."
        blocks.append(tau_table("rank_agreement", tau[tau.index], note))
    if found.has("details") and len(weights := analysis.stack_weights(found.results)):
        for number, (model, own) in enumerate(weights.groupby("model", sort=False), 1):
            if own["weight"].nunique() == 1:
                continue
            wide = own.pivot(index="trait", columns="member", values="weight")
            wide = wide.loc[own["trait"].unique(), own["member"].unique()]
            blocks.append(
                Table(
                    f"weights_{number}",
                    f"Weights of the members of {model}",
                    wide,
                    format=percent,
                    shade=wide,
                    folded=len(wide) >= _FOLDED_FROM,
                )
            )
    return Section("inside", "Inside the models", blocks) if blocks else None


def tau_table(name: str, tau: pd.DataFrame, note: str = "", folded: bool = False) -> Table:
    title = "How far the models agree"
    return Table(name, title, tau, note, format=fixed(2), shade=tau, folded=folded)


def cleaning(found: Findings) -> Section:
    qc, limits = found.results["qc"], found.results.attrs["experiment"]["qc"]
    lead = f"A marker may lack {limits['max_missing']:.0%} of its calls. "
    if imputed := int(qc["imputed_calls"]):
        how = (
            "from the two nearest samples" if limits["impute"] == "knn" else "by the marker's mean"
        )
        lead += f"{counted(imputed, 'missing call')} were imputed {how}."
        if qc["masked_calls"]:
            lead += (
                f" On {int(qc['masked_calls']):,} known calls, hidden as a test, the error "
                f"was {float(qc['imputation_error']):.1%}; the commonest call would give "
                f"{float(qc['commonest_call_error']):.1%}."
            )
    else:
        lead += "No call had to be imputed."
    table = Table("cleaning", "What went, and why", analysis.cleaning_table(found.results))
    return Section("cleaning", "Cleaning", [table], lead)
