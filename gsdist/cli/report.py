"""The `report` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    import pandas as pd


def report(
    results: Annotated[Path, Argument(help="A result store, finished or not.")],
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    qtl: Annotated[
        Path | None, Option(help="Known QTL: trait, chromosome, peak, left, right; or marker.")
    ] = None,
    published: Annotated[
        Path | None, Option(help="Published scores: a row per trait, a column per method.")
    ] = None,
    heritability: Annotated[
        Path | None, Option(help="Broad-sense heritabilities: trait, broad_h2.")
    ] = None,
    score: Annotated[
        str, Option(help="What to compare models by: r2, pearson or pearson_squared.")
    ] = "r2",
    trait: Annotated[
        list[str] | None, Option(help="A trait that gets a section. [default: the first 60]")
    ] = None,
    lowest: Annotated[list[str] | None, Option(help="A trait in which less is better.")] = None,
    export: Annotated[
        Path | None, Option(help="A folder in which to save every table and plot as well.")
    ] = None,
    plot_format: Annotated[str, Option(help="Of exported plots: png, svg or pdf.")] = "png",
) -> None:
    """Write one HTML page with the answers, tables and plots. It opens offline."""
    from gsdist.experiment.store import open_results
    from gsdist.report import write_report

    written = write_report(
        open_results(results),
        output,
        qtl=_read(qtl),
        published=_read(published),
        heritability=_read(heritability),
        score=score,
        traits=trait or (),
        lowest=lowest or (),
        export=export,
        plot_format=plot_format,
    )
    print(f"Report: {written}")


def _read(path: Path | None) -> "pd.DataFrame | None":
    if path is None:
        return None
    from gsdist.data import read_table

    table = read_table(path)
    table.attrs["source"] = str(path)
    return table
