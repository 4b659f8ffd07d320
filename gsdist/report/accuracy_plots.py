"""Plots of how well the models predict."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.lines import Line2D

from gsdist import analysis
from gsdist.report.blocks import fixed
from gsdist.report.style import (
    BLUE,
    FAINT,
    GREY,
    INK,
    ORANGE,
    WIDTH,
    Plot,
    legend_above,
    name_rows,
    panels,
    short,
    styled,
    symbol,
)

_MOST_DODGED = 72  # points that get a height of their own within their trait's row
_MOST_COLOURED = 4  # models, where the points of a trait share one line


@styled()
def plot_model_comparison(results: xr.DataTree, score: str = "r2") -> Plot:
    """Each model's mean score. A bar that reaches the line belongs to a possible best model."""
    table = analysis.compare_models(results, score)
    plot = Plot(WIDTH, 1.1 + 0.27 * len(table))
    axes = plot.subplots()
    axes.axvline(table["score"].max(), color=GREY, linewidth=1, linestyle="--")
    handles = []
    for contender, look in (
        (True, {"color": BLUE, "marker": "o"}),
        (False, {"color": ORANGE, "marker": "s"}),
    ):
        rows = np.flatnonzero(table["contender"] == contender)
        some = table.iloc[rows]
        axes.errorbar(some["score"], rows, xerr=some["margin"], linestyle="", **look)  # type: ignore[arg-type]
        handles.append(Line2D([], [], **look))  # type: ignore[arg-type]
    name_rows(axes, table.index)
    axes.set_xlabel(f"Cross-validated {analysis.CHOICE_SCORES[score]}")
    axes.grid(axis="y")
    legend_above(plot, handles, ["may be the best", "clearly behind"])
    return plot


@styled()
def plot_accuracy(results: xr.DataTree, score: str = "r2") -> Plot:
    """A score by trait and model, with its standard deviation over repeats."""
    means = analysis.accuracy_table(results, score).dropna(how="all").dropna(how="all", axis=1)
    means = means.loc[means.max(axis=1).sort_values(ascending=False).index]
    means = means[means.mean().sort_values(ascending=False).index]
    spreads = analysis.accuracy_spread(results, score).reindex_like(means).fillna(0)
    n_traits, n_models = means.shape
    dodged = means.size <= _MOST_DODGED
    offsets = np.linspace(-0.5, 0.5, n_models + 2)[1:-1] * dodged
    row_height = max(0.21, 0.1 * (n_models + 1) * dodged)

    plot = Plot(WIDTH, 1.2 + 0.04 * n_models * dodged + row_height * n_traits)
    axes = plot.subplots()
    for row in range(0, n_traits, 2):
        axes.axhspan(row - 0.5, row + 0.5, color=FAINT, linewidth=0, zorder=0)
    named = list(means.columns if dodged else means.columns[:_MOST_COLOURED])
    handles = []
    for number, (model, offset) in enumerate(zip(named, offsets, strict=False)):
        rows, look = np.arange(n_traits) + offset, symbol(number)
        mean, spread = means[model], spreads[model]
        axes.hlines(rows, mean - spread, mean + spread, color=look["color"], linewidth=1)
        depth = 3 - number / n_models  # better models lie on top
        handles += axes.plot(mean, rows, linestyle="", markersize=5, zorder=depth, **look)
    if others := n_models - len(named):
        rest, rows = means.iloc[:, len(named) :], np.repeat(np.arange(n_traits), others)
        handles += axes.plot(rest.to_numpy().ravel(), rows, "|", color=GREY, zorder=1)
        named.append(rest.columns[0] if others == 1 else f"the other {others} models")
    name_rows(axes, means.index)
    axes.set_xlabel(f"Cross-validated {analysis.CHOICE_SCORES.get(score, score)}")
    legend_above(plot, handles, named)
    return plot


@styled()
def plot_in_sample(results: xr.DataTree) -> Plot:
    """Each model's correlation on its training data beside the cross-validated one."""
    table = analysis.model_summary(results).sort_values("pearson", ascending=False)
    plot = Plot(WIDTH, 1.1 + 0.27 * len(table))
    axes = plot.subplots()
    rows = np.arange(len(table))
    axes.hlines(rows, table["pearson"], table["in_sample_pearson"], color=GREY, linewidth=1)
    handles = axes.plot(table["pearson"], rows, linestyle="", **symbol(0))
    handles += axes.plot(table["in_sample_pearson"], rows, linestyle="", **symbol(1))
    name_rows(axes, table.index)
    axes.set_xlabel("Correlation of predicted with observed")
    axes.grid(axis="y")
    legend_above(plot, handles, ["cross-validated", "in-sample"])
    return plot


@styled()
def plot_critical_difference(test: analysis.RankTest) -> Plot:
    """Demšar's diagram: models by mean rank, with bars that join those that do not differ."""
    ranks, groups = test.mean_ranks, test.groups()
    k, left = len(ranks), (len(ranks) + 1) // 2
    first_label = 0.9 + 0.45 * len(groups)
    bottom = first_label + left - 0.4
    plot = Plot(WIDTH, 0.9 + 0.24 * bottom)
    axes = plot.subplots()
    axes.set(xlim=(0.8, k + 0.2), ylim=(bottom, 0), xticks=range(1, k + 1, -(-k // 20)), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.set_title(
        f"Mean rank over {test.n_traits} traits (1 is best); "
        f"critical difference {test.critical_difference:.2f}"
    )
    for place, (model, rank) in enumerate(ranks.items()):
        on_left = place < left
        depth = first_label + (place if on_left else k - 1 - place)
        edge = 0.8 if on_left else k + 0.2
        axes.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=1)
        axes.annotate(
            f"{short(model, 28)} ({rank:.2f})",
            (edge, depth),
            (-4 if on_left else 4, 0),
            textcoords="offset points",
            ha="right" if on_left else "left",
            va="center",
        )
    for number, (first, last) in enumerate(groups):
        ends = ranks.iloc[[first, last]]
        axes.plot(ends, [0.5 + 0.45 * number] * 2, color=BLUE, linewidth=3.5)
    return plot


@styled()
def plot_published(ours: pd.Series, published: pd.DataFrame) -> Plot:
    """One model's scores by trait against each published column. Above the line, ours is ahead."""
    plot, grid = panels(published.shape[1], 3, 2.7, sharex=True, sharey=True)
    for axes, (method, theirs) in zip(grid, published.items(), strict=True):
        start = published.min(axis=None)
        axes.axline((start, start), slope=1, color=GREY, linewidth=1)
        axes.plot(theirs, ours.reindex(theirs.index), "o", color=BLUE, markersize=4, alpha=0.8)
        axes.set_xlabel(short(method, 32))
        axes.tick_params(labelbottom=True)
    plot.supylabel(short(ours.name, 30), fontsize=9)
    return plot


@styled()
def plot_heritability_correlations(correlations: pd.DataFrame) -> Plot:
    """The bars of Ayat & Domaratzki's Figure 1, from `analysis.heritability_correlations`."""
    names = {"narrow_h2": "narrow-sense", "broad_h2": "broad-sense", "difference": "broad − narrow"}
    n_models, n_kinds = correlations.shape
    plot = Plot(WIDTH, 1.1 + (0.08 + 0.14 * n_kinds) * n_models)
    axes = plot.subplots()
    height, handles = 0.8 / n_kinds, []
    for number, (_, values) in enumerate(correlations.items()):
        rows = np.arange(n_models) + height * (number - (n_kinds - 1) / 2)
        look = {"color": symbol(number)["color"], "hatch": ("", "////", "....")[number]}
        handles.append(axes.barh(rows, values, height, edgecolor="white", linewidth=0, **look))
        axes.bar_label(handles[-1], fmt=fixed(2), padding=3, fontsize=8)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlim(min(0, 1.15 * correlations.min(axis=None) - 0.08), 1.08)
    axes.set_xlabel("Correlation over traits of accuracy with heritability")
    name_rows(axes, correlations.index)
    legend_above(plot, handles, [names[kind] for kind in correlations])
    return plot


@styled()
def plot_heritability(accuracy: pd.Series, heritability: pd.DataFrame) -> Plot:
    """One model's accuracy by trait against each kind of heritability."""
    names = {"narrow_h2": "Narrow-sense heritability", "broad_h2": "Broad-sense heritability"}
    kinds = heritability.reindex(index=accuracy.index, columns=list(names))
    kinds = kinds.dropna(how="all", axis=1)
    plot, grid = panels(kinds.shape[1], 2, 2.8, sharey=True)
    for number, (axes, (kind, values)) in enumerate(zip(grid, kinds.items(), strict=True)):
        axes.plot(values, accuracy, linestyle="", markersize=4, alpha=0.85, **symbol(number))
        axes.set(xlabel=names[str(kind)], xlim=(-0.02, 1.02))
        axes.grid()
    grid[0].set_ylabel(f"Accuracy of {short(accuracy.name, 24)}")
    return plot


@styled()
def plot_observed_predicted(
    results: xr.DataTree, trait: str, model: str | None = None, repeat: int | None = None
) -> Plot:
    """Held-out predictions against observations: by default the best model's first full repeat."""
    cv = analysis.part(results, "cv")[["r2", "adjusted", "predicted"]].sel(trait=trait)
    if model is None:
        model = str(cv["r2"].to_pandas().mean(axis=1).idxmax())
    cv = cv.sel(model=model)
    cv = cv.isel(repeat=int(cv["r2"].notnull().to_numpy().argmax()) if repeat is None else repeat)
    observed, predicted = cv["adjusted"].to_numpy(), cv["predicted"].to_numpy()
    result = analysis.scores(observed, predicted)

    # Fixed margins: a page has one of these for each trait, and a layout doubles the time.
    plot = Plot(4.7, 4.1, layout=None)
    axes = plot.add_axes((0.19, 0.12, 0.76, 0.76))
    middle = np.nanmean(predicted)
    axes.axline((middle, middle), slope=1, color=GREY, linewidth=1)
    size = np.clip(130 / np.sqrt(len(observed)), 2, 5.5)
    look = {"markersize": size, "markeredgewidth": 0, "alpha": 0.45, "rasterized": True}
    axes.plot(predicted, observed, "o", color=BLUE, **look)
    axes.locator_params(nbins=4)
    adjusted = "" if cv.attrs["scored"] == "phenotype" else ", less the covariates' effects"
    axes.set(xlabel=f"Predicted by {short(model, 30)}", ylabel=f"Observed{adjusted}")
    axes.set_title(
        f"{short(trait)}\nR² {result['r2']:.3f}, r {result['pearson']:.3f}, "
        f"slope {result['slope']:.2f}",
        y=1,
    )
    return plot
