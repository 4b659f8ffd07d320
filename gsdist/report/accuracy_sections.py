"""The sections on how well the models predict."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gsdist import analysis
from gsdist.report import accuracy_plots as plots
from gsdist.report.blocks import Block, Chart, Section, Table, fixed, p_value
from gsdist.report.findings import MOST_TRAIT_PAGES, Findings
from gsdist.wording import counted

_FEWEST_RANKED_TRAITS = 3


def models(found: Findings) -> Section | None:
    if found.comparison.empty:
        return None
    results, cv = found.results, found.results["cv"]
    summary = analysis.model_summary(results).reindex(found.comparison.index)
    n_traits = len(analysis.comparable(found.accuracy))
    columns = ["r2", "pearson", "pearson_squared", "in_sample_pearson", "kendall", "rmse", "slope"]
    summary = summary[[*columns, "top_overlap", "coverage"]].dropna(how="all", axis=1)
    if n_traits > 1:  # traits have units of their own
        summary = summary.drop(columns="rmse").join(found.comparison["traits_won"])

    blocks: list[Block] = []
    if len(summary) > 1:
        blocks.append(
            Chart(
                "model_comparison",
                "How sure is the lead?",
                lambda: plots.plot_model_comparison(results, found.score),
                "A bar is the 95% margin of the gap to the best model, had other samples of the "
                "same population been scored. A model whose bar reaches the line may be as good.",
            )
        )
    blocks += [
        Table(
            "model_summary",
            f"All scores, as means over {n_traits} traits" if n_traits > 1 else "All scores",
            summary,
            "R² is 1 − SSE/SST, r is Pearson's correlation and τ Kendall's. A slope of observed on "
            "predicted below 1 means that predictions are too spread out.",
        ),
        Chart(
            "in_sample",
            "In-sample and cross-validated correlation",
            lambda: plots.plot_in_sample(results),
            "Only the cross-validated one says how well new candidates will be predicted.",
        ),
    ]
    lead = f"Validation: {cv.attrs['scheme']}. Scores are pooled over the folds."
    if cv.attrs["scored"] != "phenotype":
        lead += " Scores and rankings are of the genetic part, without the covariates' effects."
    if left_out := [model for model in cv.indexes["model"] if model not in summary.index]:
        lead += f" Left out for lack of scores: {', '.join(left_out)}."
    return Section("models", "Models", blocks, lead)


def accuracy(found: Findings) -> Section | None:
    if found.accuracy.empty:
        return None
    order = found.accuracy.mean().dropna().sort_values(ascending=False).index
    means = found.accuracy[order]
    spreads = analysis.accuracy_spread(found.results, found.score).reindex_like(means)
    repeats = found.results["cv"].sizes["repeat"]
    note = f"Mean ± standard deviation over {repeats} repeats. " if repeats > 1 else ""
    if len(means) == 1:  # the scores are in the section above, but not their spread
        table = Table("accuracy", found.score_name, means.T, note, fixed(3), spread=spreads.T)
        return Section("accuracy", "Repeats", [table]) if repeats > 1 else None
    blocks: list[Block] = [
        Table(
            "accuracy",
            f"{found.score_name} by trait and model",
            means,
            f"{note}The best of each trait is bold.",
            format=fixed(3),
            shade=means,
            bold=means.eq(means.max(axis=1), axis=0),
            spread=spreads if repeats > 1 else None,
            links=found.links,
        )
    ]
    if len(means) <= 2 * MOST_TRAIT_PAGES:
        title = "Traits from the best predicted to the worst"
        blocks.append(
            Chart("accuracy", title, lambda: plots.plot_accuracy(found.results, found.score))
        )
    return Section("accuracy", "Accuracy", [*blocks, *_rank_tests("models", means)])


def _rank_tests(name: str, scores: pd.DataFrame, note: str = "") -> Iterator[Block]:
    n_traits, n_models = analysis.comparable(scores).shape
    if n_traits < _FEWEST_RANKED_TRAITS or n_models < 2:
        return
    test = analysis.friedman_nemenyi(scores)
    outcome = "differ" if test.p_value < 0.05 else "are not shown to differ"
    yield Chart(
        f"critical_difference_{name}",
        "Friedman and Nemenyi tests",
        lambda: plots.plot_critical_difference(test),
        f"The ranks {outcome} (Friedman's χ² = {test.statistic:.1f}, p = {test.p_value:.2g}). "
        "A thick bar joins those that Nemenyi's test cannot tell apart at the 5% level. "
        f"Both tests take the traits to be independent. {note}",
    )
    pairs = test.nemenyi.mask(np.eye(n_models, dtype=bool)).rename_axis("model")
    yield Table(
        f"nemenyi_{name}",
        "Nemenyi p-values",
        pairs,
        "Pairs that differ at the 5% level are bold.",
        format=p_value,
        bold=pairs < 0.05,
        folded=n_models > 6,
    )


def published(found: Findings) -> Section | None:
    if found.published is None or found.comparison.empty:
        return None
    ours = found.accuracy[found.best_model].dropna()
    theirs = found.published[found.published.index.isin(ours.index)].dropna(how="all", axis=1)
    if theirs.empty:
        return None
    starred, star = theirs.add_suffix("*"), "A star marks a published column."
    both = pd.concat([ours[theirs.index], starred], axis=1).rename_axis("trait")
    spreads = analysis.accuracy_spread(found.results, found.score)[[found.best_model]]
    blocks: list[Block] = [
        Table(
            "published_summary",
            f"{found.best_model} against each published column",
            analysis.compare_published(ours, theirs),
            "Means, the number of traits on which ours is ahead, and ours less theirs at its "
            "worst and best.",
        ),
        Chart(
            "published",
            "Trait against trait",
            lambda: plots.plot_published(ours, theirs),
            "Each point is a trait. Above the line, ours is ahead.",
        ),
        Table(
            "published",
            "Scores by trait",
            both,
            f"The best of each trait is bold. {star}",
            format=fixed(3),
            bold=both.eq(both.max(axis=1), axis=0),
            spread=spreads.reindex_like(both),
            links=found.links,
            folded=len(both) > 12,
        ),
    ]
    if len(found.comparison) > 1:
        blocks.append(
            Table(
                "published_summary_best",
                "Our best model of each trait against each published column",
                analysis.compare_published(found.accuracy.max(axis=1), theirs),
                "Picking a model for each trait after the fact flatters it a little.",
                folded=True,
            )
        )
    blocks += _rank_tests("published", found.accuracy.join(starred, how="inner"), star)
    lead = (
        f"Your table has {len(theirs)} of the {counted(len(ours), 'scored trait')}. Ours is the "
        f"{found.score_name} of {found.best_model}, the best model overall; check that the "
        "published figures are the same kind of score."
    )
    return Section("published", "Published", blocks, lead)


def heritability(found: Findings) -> Section | None:
    table = found.heritability.dropna(how="all", axis=1)
    if not {"narrow_h2", "broad_h2"} & set(table):
        return None
    if {"narrow_h2", "broad_h2"} <= set(table):
        table = table.assign(difference=table["broad_h2"] - table["narrow_h2"])
    blocks: list[Block] = []
    correlations = analysis.heritability_correlations(found.accuracy, table)
    if not correlations.empty:
        ordered = correlations.reindex(found.comparison.index).dropna(how="all")
        blocks += [
            Chart(
                "heritability_correlations",
                "Does accuracy follow heritability?",
                lambda: plots.plot_heritability_correlations(ordered),
                f"Pearson's correlation over traits of each model's {found.score_name}.",
            ),
            Chart(
                "heritability",
                f"{found.score_name} of {found.best_model} against heritability",
                lambda: plots.plot_heritability(found.accuracy[found.best_model], table),
                "Each point is a trait.",
            ),
        ]
    blocks.append(
        Table(
            "heritability",
            "Heritability by trait",
            table,
            links=found.links,
            folded=len(table) > 12,
        )
    )
    lead = (
        "Narrow-sense heritability is the additive share of the variance, by REML on the markers."
    )
    if "broad_h2" in table:
        lead += (
            " Broad-sense heritability, from replicates or your table, is the whole genetic share; "
            "what it adds points to interactions."
        )
    return Section("heritability", "Heritability", blocks, lead)
