"""The plot of a scaling experiment."""

from itertools import product

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter, ScalarFormatter

from gsdist.report.style import BLUE, GREEN, GREY, ORANGE, WIDTH, Plot, styled, symbol

_PART_COLOURS = (BLUE, GREEN, ORANGE, GREY)


def plot_scaling(cube: xr.Dataset) -> Plot:
    """Speed-up, efficiency and where the time went, in a row for each mode of `gsdist.scaling`."""
    sizes = {
        f"{samples:,} × {markers:,}": cube.sel(samples=samples, markers=markers)
        for samples, markers in product(cube["samples"].values, cube["markers"].values)
    }
    bars = len(sizes) * cube.sizes["workers"]
    with styled():
        plot = Plot(WIDTH, 0.4 + cube.sizes["mode"] * max(2.9, 0.9 + 0.17 * bars))
        grid = plot.subplots(cube.sizes["mode"], 3, squeeze=False, width_ratios=[1, 1, 1.2])
        for mode, (speedup, efficiency, parts) in zip(cube["mode"].values, grid, strict=True):
            runs = {label: size.sel(mode=mode) for label, size in sizes.items()}
            workers = cube["workers"].values
            _against_workers(speedup, runs, "speedup", workers / workers[0])
            speedup.set_yscale("log", base=2)
            speedup.yaxis.set_major_formatter(ScalarFormatter())
            speedup.set_title(f"Speed-up, {mode} scaling")
            _against_workers(efficiency, runs, "efficiency", np.ones(len(workers)))
            efficiency.set_ylim(0, 1.08 * max(1, efficiency.get_ylim()[1]))
            efficiency.yaxis.set_major_formatter(PercentFormatter(1))
            efficiency.set_title("Efficiency")
            _time_parts(parts, runs)
        grid[0, 1].legend(title="samples × markers", loc="lower left")
        handles, names = grid[0, 2].get_legend_handles_labels()
        plot.legend(handles, names, loc="outside upper right", ncols=len(names))
    return plot


def _against_workers(axes: Axes, runs: dict[str, xr.Dataset], name: str, ideal: np.ndarray) -> None:
    for number, (label, run) in enumerate(runs.items()):
        workers, values = run["workers"].values, run[name]
        axes.plot(workers, values.mean("trial"), label=label, **symbol(number))
        colour = symbol(number)["color"]
        axes.vlines(workers, values.min("trial"), values.max("trial"), color=colour)
    axes.plot(workers, ideal, color=GREY, linestyle="--", zorder=0, label="ideal")
    axes.set_xscale("log", base=2)
    axes.set_xticks(workers, [str(count) for count in workers])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("workers")


def _time_parts(axes: Axes, runs: dict[str, xr.Dataset]) -> None:
    names = [f"{label} on {n}" for label, run in runs.items() for n in run["workers"].values]
    means = [run["part_seconds"].mean("trial").reset_coords(drop=True) for run in runs.values()]
    seconds = xr.concat(means, "workers")
    totals = seconds.sum("part", skipna=False).values
    left = np.zeros(len(names))
    for part, colour in zip(seconds["part"].values, _PART_COLOURS, strict=True):
        share = seconds.sel(part=part).values / totals
        bars = axes.barh(names, share, left=left, color=colour, label=part)
        left += share
    axes.bar_label(bars, [f"{total:,.1f} s" for total in totals], padding=3)
    axes.invert_yaxis()
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title("Where the time went")
