"""From a result store and the user's own files to the report."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from gsdist.data import TableSource, read_table
from gsdist.errors import UserError
from gsdist.experiment.store import Results, open_results
from gsdist.names import Lowest
from gsdist.report import Findings, write_page


def write_report(
    results: Results,
    output: str | Path,
    *,
    qtl: TableSource | None = None,
    published: TableSource | None = None,
    heritability: TableSource | None = None,
    score: str = "r2",
    traits: str | Sequence[str] = (),
    lowest: Lowest = False,
    export: str | Path | None = None,
    plot_format: str = "png",
) -> Path:
    """Write one HTML page about a result store, finished or not. It needs no other file.

    `qtl`, `published` and `heritability` are the user's tables of known QTL, of published scores
    and of broad-sense heritabilities. Models are compared by `score`. `traits` get a section each
    (by default the first 60). Less is better in the traits that `lowest` names, or in all if it is
    True. With `export`, every table and plot is also saved in that folder.
    """
    tree = results if isinstance(results, xr.DataTree) else open_results(results)
    if not {"qc", "training", "traits"} <= set(tree.children):
        raise UserError("The run has not got past cleaning. Try again once it has.")
    found = Findings(
        tree,
        score=score,
        traits=traits,
        lowest=lowest,
        qtl=_table(qtl),
        published=_table(published),
        heritability=_table(heritability),
    )
    write_page(found, Path(output), None if export is None else Path(export), plot_format)
    return Path(output)


def _table(source: TableSource | None) -> pd.DataFrame | None:
    return None if source is None else read_table(source)
