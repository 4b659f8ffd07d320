"""The pieces of a page: tables and plots with their captions, and how their values are written."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from gsdist.report.style import Plot, styled

Format = Callable[[Any], str]
MISSING = "–"
_LETTERS_ACROSS = 105


def fixed(digits: int, sign: str = "") -> Format:
    return lambda value: f"{value:{sign}z,.{digits}f}".replace("-", "−")


def percent(value: float) -> str:
    return f"{value:.0%}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def position(value: float) -> str:
    """Base pairs or centimorgans."""
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def significant(value: float, sign: str = "") -> str:
    """Three digits, for columns whose rows are in different units."""
    text = f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}#.3g}"
    return text.replace("-", "−")


def to_tell_apart(values: np.ndarray) -> Format:
    """Enough digits to show the differences among `values`, whatever their unit."""
    spread = np.nanstd(values) or np.nanmax(np.abs(values)) or 1
    return fixed(int(np.clip(2 - np.floor(np.log10(spread)), 0, 12)))


# The heading and format of the columns that analysis gives. Others are named as they are.
_COLUMNS: dict[str, tuple[str, Format | None]] = {
    "r2": ("R²", None),
    "pearson": ("r", None),
    "pearson_squared": ("r²", None),
    "in_sample_pearson": ("in-sample r", None),
    "kendall": ("τ", None),
    "rmse": ("RMSE", significant),
    "slope": ("slope", fixed(2)),
    "top_overlap": ("top tenth found", percent),
    "coverage": ("95% coverage", lambda value: f"{value:.1%}"),
    "contender": ("may be the best", None),
    "n_observed": ("phenotypes", None),
    "narrow_h2": ("narrow-sense h²", fixed(2)),
    "broad_h2": ("broad-sense H²", fixed(2)),
    "difference": ("H² − h²", fixed(2)),
    "rank": ("rank", position),
    **{name: (name, position) for name in ("position", "start", "end", "peak", "left", "right")},
    "distance": ("distance", position),
    "frequency": ("chosen by", percent),
    "lead_frequency": ("lead chosen by", percent),
    "effect": ("effect", lambda value: significant(value, "+")),
    "counted_allele": ("allele", None),
    "n_markers": ("markers", None),
    "influential_loci": ("influential loci", position),
    "influential_markers": ("influential markers", position),
    "seconds": ("seconds", significant),
    "median_seconds": ("median seconds", significant),
    "median_size": ("median terms kept", position),
    "unconverged": ("not converged", position),
    "worst_gap": ("worst gap", fixed(3, "+")),
    "best_gap": ("best gap", fixed(3, "+")),
}


class Cell(NamedTuple):
    text: str
    numeric: bool
    shade: float = 0.0
    bold: bool = False
    spread: str = ""
    link: str = ""


@dataclass
class Table:
    """`frame` is exported under `name`, if it has one. The rest is how the page shows it."""

    name: str
    title: str
    frame: pd.DataFrame
    note: str = ""
    format: Format | None = None  # for all numbers, in a table whose headings are users' names
    shade: pd.DataFrame | None = None  # from 0 to 1, in the shape of `frame`
    bold: pd.DataFrame | None = None
    spread: pd.DataFrame | None = None
    links: dict[str, str] = field(default_factory=dict)  # by row label
    shown: int = 200  # rows
    counted: bool = True  # whether to say how many rows are not shown
    folded: bool = False

    @property
    def labelled(self) -> bool:
        return self.frame.index.name is not None

    @property
    def wide(self) -> bool:
        """Whether the headings, side by side, would be wider than the page."""
        least = 13 if self.spread is not None else 7
        letters = sum(max(len(str(name)), least) + 2 for name in self.frame.columns)
        return self.format is not None and letters > _LETTERS_ACROSS

    def headings(self) -> list[Cell]:
        cells = [Cell(str(self.frame.index.name), False)] if self.labelled else []
        for name, column in self.frame.items():
            text = str(name)
            if self.format is None:
                text = _COLUMNS[text][0] if text in _COLUMNS else text.replace("_", " ")
            cells.append(Cell(text, _is_numeric(column)))
        return cells

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        frame = self.frame.head(self.shown)
        columns = [self._cells(frame.iloc[:, at], at) for at in range(frame.shape[1])]
        if self.labelled:
            labels = [Cell(str(row), False, link=self.links.get(row, "")) for row in frame.index]
            columns.insert(0, labels)
        return zip(*columns, strict=True)

    def _cells(self, column: pd.Series, at: int) -> list[Cell]:
        def extra(table: pd.DataFrame | None) -> np.ndarray:
            values = np.full(len(column), np.nan) if table is None else table.iloc[:, at]
            return np.asarray(values, float)[: len(column)]

        numeric, write = _is_numeric(column), self._writer(column)
        extras = np.nan_to_num(extra(self.shade)), extra(self.bold) == 1, extra(self.spread)
        return [
            Cell(MISSING, numeric)
            if pd.isna(value)
            else Cell(write(value), numeric, shade, bold, "" if np.isnan(spread) else write(spread))
            for value, shade, bold, spread in zip(column, *extras, strict=True)
        ]

    def _writer(self, column: pd.Series) -> Format:
        if column.dtype == bool:
            return lambda value: "yes" if value else "no"
        if not _is_numeric(column):
            return str
        by_type = fixed(3 if column.dtype.kind == "f" else 0)
        return self.format or _COLUMNS.get(str(column.name), ("", None))[1] or by_type


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


@dataclass
class Chart:
    """A plot that is drawn when it is needed."""

    name: str
    title: str
    draw: Callable[[], Plot]
    note: str = ""

    def svg(self) -> Markup:
        """For use inside HTML. Matplotlib has escaped all text."""
        with styled():
            text = self.draw()._repr_svg_()
        text = text[text.index("<svg") :]
        head, body = text.split(">", 1)
        # Ids such as "axes_1" would repeat from plot to plot, and nothing refers to them.
        body = re.sub(r'<g id="\w+"', "<g", body)
        body = re.sub(r"\s*\n\s*", " ", re.sub(r"<style.*?</style>", "", body, flags=re.DOTALL))
        return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", head) + ">" + body)


@dataclass
class Code:
    title: str
    text: str


Block = Table | Chart | Code


@dataclass
class Section:
    id: str
    title: str
    blocks: list[Block]
    lead: str = ""
