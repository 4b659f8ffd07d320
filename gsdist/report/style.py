"""What all plots share: colours, fonts, and labels that are never read as formulas."""

import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe & Ito's colours, which readers with any colour vision tell apart. Shapes repeat each code.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
INK, GREY, FAINT = "#1f2933", "#8793a1", "#eef1f4"
_COLOURS = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#000000")
_SHAPES = "os^DvPX<>p*h"

WIDTH = 10.0  # inches; the page shows a plot of this width at full size

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gsdist",
}


def styled() -> Any:
    """A decorator or context with the plots' settings. The user's own are left as they were."""
    return matplotlib.rc_context(_SETTINGS)


class Plot(Figure):
    """A Matplotlib figure that shows in a notebook without pyplot and keeps SVG text as text."""

    def __init__(self, width: float, height: float, layout: Any = "constrained") -> None:
        super().__init__(figsize=(width, height), layout=layout)

    def savefig(self, fname: Any, **options: Any) -> None:
        with styled(), warnings.catch_warnings():
            if options.get("format") == "svg" or str(fname).lower().endswith(".svg"):
                # The viewer draws an SVG's text, with fonts for more scripts than Matplotlib's.
                warnings.filterwarnings("ignore", "Glyph .* missing from")
            super().savefig(fname, **{"dpi": 200, **options})

    def _repr_svg_(self) -> str:
        text = io.StringIO()
        self.savefig(text, format="svg", dpi=120, metadata=dict.fromkeys(_SVG_METADATA))
        return text.getvalue()


_SVG_METADATA = ("Creator", "Date", "Format", "Type")


def symbol(number: int) -> dict[str, Any]:
    """The colour and shape of the `number`-th series."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _SHAPES[number % len(_SHAPES)]}


def short(name: object, limit: int = 36) -> str:
    """A name on one line. A long one loses its middle, since names often differ at the end."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def name_rows(axes: Axes, names: Sequence[object] | Any) -> None:
    """Label the rows 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def legend_above(plot: Figure, handles: Sequence[Any], names: Iterable[object]) -> None:
    """A legend in as many columns as its longest name allows."""
    labels = [short(name) for name in names]
    column = 0.6 + 0.085 * max(map(len, labels))
    columns = max(1, int(plot.get_figwidth() / column))
    legend = plot.legend(
        handles, [" "] * len(labels), loc="outside upper center", ncols=columns, handletextpad=0.4
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # set afterwards, since legends may drop a name that starts with _


def panels(count: int, columns: int, height: float, **sharing: Any) -> tuple[Plot, list[Axes]]:
    """`count` small plots in rows of `columns`."""
    rows, used = -(-count // columns), min(count, columns)
    plot = Plot(WIDTH * max(used / columns, 0.45), 0.6 + height * rows)
    grid = list(plot.subplots(rows, used, squeeze=False, **sharing).flat)
    for unused in grid[count:]:
        unused.remove()
    return plot, grid[:count]
