"""Plots of what the models keep, how far they agree, and what they cost."""

import numpy as np
import pandas as pd
import xarray as xr

from gsdist import analysis
from gsdist.errors import UserError
from gsdist.report.style import (
    BLUE,
    GREY,
    INK,
    WIDTH,
    Plot,
    legend_above,
    name_rows,
    panels,
    short,
    styled,
)

_MOST_NAMED_WORKERS = 24


@styled()
def plot_allele_frequencies(counts: pd.DataFrame) -> Plot:
    """Markers in and out of each sparse model, from `analysis.allele_frequency_counts`."""
    if counts.empty:
        raise UserError("these results have no sparse model, such as lasso or basis_rvm")
    by_model = counts.groupby("model", sort=False)
    plot, grid = panels(by_model.ngroups, 3, 2.0, sharey=True)
    for axes, (model, bins) in zip(grid, by_model, strict=True):
        edges = [*bins["low"], bins["high"].iloc[-1]]
        inside, outside = (100 * bins[side] / bins[side].sum() for side in ("inside", "outside"))
        handles = [
            axes.stairs(inside, edges, color=BLUE, linewidth=2, zorder=2),
            axes.stairs(outside, edges, color=GREY, alpha=0.4, fill=True),
        ]
        axes.set_title(short(model, 30))
    plot.supxlabel("Minor allele frequency", fontsize=9)
    plot.supylabel("Markers (%)", fontsize=9)
    legend_above(plot, handles, ["in the model", "not in it"])
    return plot


@styled()
def plot_rank_agreement(results: xr.DataTree, trait: str) -> Plot:
    """Kendall's τ between the models' rankings of the samples."""
    tau = analysis.rank_agreement(results, trait)
    side = 2.6 + 0.42 * len(tau)
    plot = Plot(side, side)
    axes = plot.subplots()
    axes.imshow(tau, cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(tau.to_numpy()):
        colour = "white" if value > 0.6 else INK
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, fontsize=8)
    name_rows(axes, tau.index)
    axes.set_xticks(range(len(tau)), [short(model) for model in tau], rotation=45, ha="right")
    axes.set_title(f"Kendall's τ: {short(trait, 24)}")
    return plot


@styled()
def plot_time(fits: pd.DataFrame) -> Plot:
    """Time in fits by model and by worker, from `analysis.fit_table`."""
    tables = analysis.time_by_model(fits), analysis.time_by_worker(fits)
    rows = max(len(tables[0]), min(len(tables[1]), _MOST_NAMED_WORKERS))
    plot = Plot(WIDTH, 1.0 + 0.24 * rows)
    for axes, table in zip(plot.subplots(1, 2), tables, strict=True):
        kind = table.index.name
        if kind == "model" or len(table) <= _MOST_NAMED_WORKERS:
            axes.barh(range(len(table)), table["seconds"], 0.7, color=BLUE)
            name_rows(axes, [short(name, 28) for name in table.index])
            axes.set_ylim(rows - 0.5, -0.5)
        else:
            axes.stairs(table["seconds"], orientation="horizontal", color=BLUE, fill=True)
            axes.set(ylim=(len(table), 0), ylabel="Workers, busiest first")
        axes.set(title=f"By {kind}", xlabel="Seconds in fits")
        axes.locator_params(axis="x", nbins=5)
    return plot
