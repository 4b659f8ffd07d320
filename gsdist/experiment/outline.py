"""The main findings of a run or a ranking, as plain text."""

import pandas as pd
import xarray as xr

from gsdist.analysis import loci_are_saturated

_MOST_TRAITS = 50
_MOST_LOCI = 15
_MOST_RANKINGS = 10
_ENDS = 20
SATURATED = (
    "With this penalty the members keep so many markers that whole loci are chosen by chance. "
    "Export markers, not loci; or leave out `penalty`."
)


def printable(table: pd.DataFrame, **options: object) -> str:
    """Control characters in users' names are shown, not sent to the terminal."""

    def shown(cell: object) -> object:
        return repr(cell)[1:-1] if isinstance(cell, str) and not cell.isprintable() else cell

    table = table.map(shown).rename(index=shown, columns=shown)
    return table.to_string(na_rep="-", **options)


def _accuracy(results: xr.DataTree) -> str:
    cv = results.children["cv"]
    r2, pearson = (cv[score].mean("repeat").to_pandas() for score in ("r2", "pearson"))
    means = pd.DataFrame({"mean R²": r2.mean(), "mean Pearson r": pearson.mean()}).T
    table = pd.concat([r2, means]) if len(r2) <= _MOST_TRAITS else means
    repeats = f", {cv.sizes['repeat']} repeats" if cv.sizes["repeat"] > 1 else ""
    title = f"Cross-validated R² of the {cv.attrs['scored']} ({cv.attrs['scheme']}{repeats})"
    return f"{title}\n{printable(table.rename_axis(columns=None), float_format='{:.3f}'.format)}"


def _loci(results: xr.DataTree) -> str:
    if loci_are_saturated(results):
        return SATURATED
    loci = results.children["loci"].to_dataset().to_dataframe()
    loci = loci[loci["influential"]]
    title = f"Loci chosen by half of the ensemble or more: {len(loci):,}"
    if loci.empty:
        return f"{title}. `gsdist export RESULTS.zarr loci` lists the weaker ones."
    top = loci.sort_values("rank", kind="stable").head(_MOST_LOCI).sort_index()
    top = top[["trait", "rank", "marker", "chromosome", "position", "frequency", "effect"]]
    formats = {
        "position": "{:.10g}".format,
        "frequency": "{:.2f}".format,
        "effect": "{:+.3g}".format,
    }
    first = f", of which the first {len(top)} are" if len(top) < len(loci) else ""
    return f"{title}{first}\n{printable(top, index=False, formatters=formats)}"


def outline_ranking(ranking: pd.DataFrame) -> str:
    """How the markers were matched, and each trait's top and bottom candidates."""
    parts = ["\n".join(ranking.attrs["notes"])]
    for number, (trait, table) in enumerate(ranking.groupby("trait", sort=False)):
        if number == _MOST_RANKINGS:
            parts.append("The other traits are in the file. --trait shows one here.")
            break
        table = table[["rank", *table.columns.drop(["trait", "rank"])]]
        best = "lowest" if trait in ranking.attrs["lowest"] else "highest"
        ends = {f"Top {_ENDS}": table.head(_ENDS), f"Bottom {_ENDS}": table.tail(_ENDS)}
        for title, rows in (ends if len(table) > _ENDS else {"All candidates": table}).items():
            lines = printable(rows, index=False, float_format="{:.5g}".format)
            parts.append(f"{title} for {trait!r}, where {best} is best\n{lines}")
    return "\n\n".join(parts)


def outline(results: xr.DataTree) -> str:
    """Accuracy by trait and model, and the leading loci."""
    parts = [("cv", _accuracy), ("loci", _loci)]
    return "\n\n".join(show(results) for name, show in parts if name in results)
