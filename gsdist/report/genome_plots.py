"""Chromosome maps of loci and markers, beside known QTL."""

import re

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from gsdist import analysis
from gsdist.names import natural
from gsdist.report.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    RED,
    WIDTH,
    Plot,
    legend_above,
    name_rows,
    short,
    styled,
)

_LEAST_DRAWN = 0.05  # rarer choices would only thicken the axis
_MOST_OUTLINED = 30
_MOST_STEMS = 1500
_SIGNS = ((1, "^", BLUE, "raises the trait"), (-1, "v", RED, "lowers the trait"))
_UNPLACED = "unplaced"


class Genome:
    """The chromosomes end to end on an axis from 0 to 1, then the unplaced markers in order."""

    def __init__(self, results: xr.DataTree) -> None:
        markers = analysis.marker_map(results)
        placed = markers[["chromosome", "position"]].notna().all(axis=1).to_numpy()
        spans = markers[placed].groupby("chromosome")["position"].agg(["min", "max", "size"])
        spans = spans.loc[sorted(spans.index, key=_genome_order)]
        lengths = spans["max"] - spans["min"]
        # A chromosome with one marker still needs some width.
        widths = lengths.clip(lower=lengths.max() / 100) if lengths.any() else spans["size"]
        widths = widths / widths.sum() * placed.mean()
        self._spans = spans.assign(
            start=widths.cumsum() - widths, scale=widths / lengths.where(lengths > 0, 1)
        )
        self._blocks = list(zip(spans.index, self._spans["start"], widths, strict=True))
        self.mapped = placed.any()

        x = self.place(markers["chromosome"], markers["position"])
        x[~placed] = placed.mean() + (np.arange((~placed).sum()) + 0.5) / len(placed)
        self.markers = pd.Series(x, markers.index)
        if self.mapped and not placed.all():
            self._blocks.append((_UNPLACED, placed.mean(), 1 - placed.mean()))

    def place(self, chromosomes: pd.Series, positions: pd.Series) -> np.ndarray:
        spans = self._spans.reindex(chromosomes).to_numpy(float).T
        low, high, _, start, scale = spans
        return start + (np.clip(positions.to_numpy(float), low, high) - low) * scale

    def place_qtl(self, qtl: pd.DataFrame) -> tuple[np.ndarray, ...]:
        """The peaks, left ends and right ends."""
        peak, left, right = (
            self.place(qtl["chromosome"], qtl[name]) for name in ("peak", "left", "right")
        )
        return np.where(np.isnan(peak), self.markers.reindex(qtl["marker"]), peak), left, right

    def draw(self, axes: Axes) -> None:
        bands = [
            [(start, 0), (start, 1), (start + width, 1), (start + width, 0)]
            for _, start, width in self._blocks[::2]
        ]
        along_x = axes.get_xaxis_transform()
        shading = PolyCollection(bands, facecolor=FAINT, transform=along_x, zorder=0)
        axes.add_collection(shading, autolim=False)
        axes.set(xlim=(-0.008, 1.008), xticks=[])
        below = axes.get_xaxis_text1_transform(4)[0]
        room = -1.0  # where the last label ended
        for name, start, width in self._blocks:
            label = short(re.sub(r"(?i)^chr(om(osome)?)?[_ ]?0*(?=[\dIVXYMZW])", "", name), 12)
            middle, half = start + width / 2, 0.005 * len(label) + 0.002
            if middle - half > room and middle + half < 1.02:
                axes.text(middle, 0, label, transform=below, ha="center", va="top")
                room = middle + half
        title = "Chromosome" if self.mapped else "Markers in the study's order (it has no map)"
        axes.set_xlabel(title, labelpad=18)


def _genome_order(name: str) -> list[str | int]:
    """Sorts 2 before 10, and chrV before chrIX."""
    if roman := re.fullmatch(r"(?i:chr)?(?=.*[IV])(X*)(IX|IV|V?I{0,3})", name):
        units = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"].index(roman[2])
        name = name[: roman.start(1)] + str(10 * len(roman[1]) + units)
    return natural(name)


def _draw_qtl(axes: Axes, genome: Genome, qtl: pd.DataFrame, y: np.ndarray, size: float) -> Line2D:
    peak, left, right = genome.place_qtl(qtl)
    axes.hlines(y, left, right, color=GREEN, linewidth=size, alpha=0.35)
    return axes.plot(peak, y, "|", color=GREEN, markersize=size + 2, markeredgewidth=1.2)[0]


def draw_trait(
    genome: Genome, trait: str, votes: xr.Dataset, loci: pd.DataFrame, qtl: pd.DataFrame | None
) -> Plot:
    """`plot_chromosome_map`, from parts that a page prepares once for all traits."""
    # Fixed margins: a page has one of these for each trait, and a layout doubles the time.
    plot = Plot(WIDTH, 3.7, layout=None)
    axes = plot.add_axes((0.08, 0.13, 0.905, 0.71))
    genome.draw(axes)
    axes.hlines([-0.5, 0.5], -1, 2, color=GREY, linewidth=0.8, linestyle=":")
    axes.axhline(0, color=GREY, linewidth=0.8)

    signed = votes["frequency"].to_numpy() * np.sign(votes["effect"].to_numpy())
    drawn = np.flatnonzero(np.abs(signed) >= _LEAST_DRAWN)
    drawn = drawn[np.argsort(-np.abs(signed[drawn]))[:_MOST_STEMS]]
    # All stems are one line with gaps, which is many times smaller and quicker than a line each.
    stems = np.repeat(genome.markers.to_numpy()[drawn], 3), np.outer(signed[drawn], [0, 1, np.nan])
    handles = axes.plot(stems[0], stems[1].ravel(), color=INK, linewidth=0.7, alpha=0.6)
    names = ["a single marker"]

    leading = loci["rank"] <= max(_MOST_OUTLINED, 0 if qtl is None else len(qtl))
    loci = loci[loci["influential"] | (leading & (loci["frequency"] >= _LEAST_DRAWN))]
    for sign, shape, colour, meaning in _SIGNS:
        some = loci[np.sign(loci["effect"]) == sign]
        x, y = genome.markers[some["marker"]].to_numpy(), sign * some["frequency"].to_numpy()
        strong = some["influential"].to_numpy(bool)
        if "start" in some:  # single markers have no interval
            ends = (genome.place(some["chromosome"], some[end])[strong] for end in ("start", "end"))
            axes.hlines(y[strong], *ends, color=colour, linewidth=1.2)
        axes.plot(x[~strong], y[~strong], shape, color=colour, markersize=4.5, fillstyle="none")
        handles += axes.plot(x[strong], y[strong], shape, color=colour, markersize=7)
        names.append(meaning)

    top, ticks, labels = 1.12, [-1, -0.5, 0, 0.5, 1], ["100%", "50%", "0", "50%", "100%"]
    if qtl is not None and len(qtl):
        handles.append(_draw_qtl(axes, genome, qtl, np.full(len(qtl), 1.22), 8))
        axes.vlines(genome.place_qtl(qtl)[0], -1.12, 1.15, color=GREEN, linewidth=0.5, alpha=0.35)
        names.append("known QTL")
        top, ticks, labels = 1.34, [*ticks, 1.22], [*labels, "QTL"]
    axes.set_yticks(ticks, labels)
    axes.set(ylim=(-1.12, top), ylabel="Members that chose it")
    plot.text(0.08, 0.95, short(trait, 80), fontsize=10)
    plot.legend(handles, names, loc=(0.07, 0.85), ncols=4, handletextpad=0.4)
    return plot


@styled()
def plot_chromosome_map(results: xr.DataTree, trait: str, qtl: pd.DataFrame | None = None) -> Plot:
    """One trait's loci and markers: upwards if the counted allele raises it, else downwards.

    `qtl` is a table of known QTL, as `analysis.known_qtl` takes it.
    """
    loci, known = _loci_and_qtl(results, qtl)
    votes = analysis.part(results, "markers")[["frequency", "effect"]].sel(trait=trait)
    known = None if known is None else known[known["trait"] == trait]
    return draw_trait(Genome(results), trait, votes, loci[loci["trait"] == trait], known)


@styled()
def plot_loci(results: xr.DataTree, qtl: pd.DataFrame | None = None) -> Plot:
    """The influential loci of all traits on one map, which shows the loci that traits share."""
    loci, known = _loci_and_qtl(results, qtl)
    loci = loci[loci["influential"]]
    traits, genome = analysis.part(results, "markers").indexes["trait"], Genome(results)
    plot = Plot(WIDTH, 1.1 + 0.2 * len(traits))
    axes = plot.subplots()
    genome.draw(axes)
    handles, names = [], []
    for sign, shape, colour, meaning in _SIGNS:
        some = loci[np.sign(loci["effect"]) == sign]
        x, y = genome.markers[some["marker"]], traits.get_indexer(some["trait"])
        handles += axes.plot(x, y, shape, color=colour, markersize=5, zorder=3)
        names.append(meaning)
    if known is not None:
        handles.append(_draw_qtl(axes, genome, known, traits.get_indexer(known["trait"]), 8))
        names.append("known QTL")
    name_rows(axes, traits)
    axes.grid(axis="y", color=GREY, alpha=0.2)
    legend_above(plot, handles, names)
    return plot


def _loci_and_qtl(
    results: xr.DataTree, qtl: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    if qtl is not None:
        traits = analysis.part(results, "markers").indexes["trait"]
        qtl = analysis.known_qtl(qtl, traits, analysis.marker_map(results))
    saturated = analysis.loci_are_saturated(results)
    return (analysis.marker_ranking if saturated else analysis.loci_table)(results), qtl
