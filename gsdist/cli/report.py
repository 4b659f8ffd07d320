"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import gsdist
from gsdist.cli.options import LowestIn, LowestInAll, Qtl, Results, output_option, repeated


def report(
    results: Results,
    output: Annotated[Path, output_option("REPORT.html", "The page to write.")],
    qtl: Qtl = None,
    published: Annotated[
        Path | None,
        Option(metavar="FILE", help="Published scores: a row per trait, a column per method."),
    ] = None,
    heritability: Annotated[
        Path | None, Option(metavar="FILE", help="Broad-sense heritabilities: trait, broad_h2.")
    ] = None,
    score: Annotated[
        str, Option(metavar="r2|pearson|pearson_squared", help="What to compare models by.")
    ] = "r2",
    trait: Annotated[
        list[str] | None, repeated("NAME", "A trait that gets a section, in place of the first 60.")
    ] = None,
    lowest: LowestInAll = False,
    lowest_in: LowestIn = None,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Also save every table and plot in this folder.")
    ] = None,
    plot_format: Annotated[str, Option(metavar="png|svg|pdf", help="Of exported plots.")] = "png",
) -> None:
    """Write one HTML page with the answers, tables and plots. It opens offline."""
    gsdist.write_report(
        results,
        output,
        qtl=qtl,
        published=published,
        heritability=heritability,
        score=score,
        traits=trait or (),
        lowest=lowest or lowest_in or (),
        export=export,
        plot_format=plot_format,
    )
    print(f"Report: {output}")
