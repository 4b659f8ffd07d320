"""A result store's cubes as flat tables. What is unfinished has no row."""

import logging
from pathlib import Path

import pandas as pd
import xarray as xr

from gsdist.analysis import (
    INFLUENTIAL,
    known_qtl,
    loci_are_saturated,
    marker_map,
    match_qtl,
    naming_source,
)
from gsdist.data import TableSource, read_table
from gsdist.errors import UserError
from gsdist.experiment.outline import SATURATED
from gsdist.experiment.store import (
    Results,
    check_results,
    location,
    open_group,
    open_results,
    require_group,
)
from gsdist.spreadsheet import TRAIT_TABLE, check_output, write_csv
from gsdist.variables import SCORES

log = logging.getLogger("gsdist")

_LOCUS_COLUMNS = [
    "trait",
    "rank",
    "marker",
    "chromosome",
    "position",
    "frequency",
    "effect",
    "start",
    "end",
]


def _rows(cube: xr.Dataset, finished: xr.DataArray, dims: list[str]) -> pd.DataFrame:
    table = cube.assign(finished=finished).to_dataframe(dims).reset_index()
    return table[table.pop("finished")].reset_index(drop=True)


def _scores(path: Path) -> pd.DataFrame:
    cv = require_group(path, "cv", "cv")
    scores = cv[list(SCORES)].assign(
        in_sample_pearson=require_group(path, "final", "models")["in_sample_pearson"],
        scored=cv.attrs["scored"],
    )
    return _rows(scores, cv["done"].all("split"), ["trait", "model", "repeat"])


def _predictions(path: Path) -> pd.DataFrame:
    final = require_group(path, "final", "models")
    values = final[["observed", "predicted", "std", "reliability"]]
    if (cv := open_group(path, "cv")) is not None:
        values["cv_predicted"] = cv["predicted"].mean("repeat", skipna=False)
    return _rows(values, final["done"], ["trait", "model", "sample"])


def _markers(path: Path) -> pd.DataFrame:
    markers = require_group(path, "markers", "markers")
    votes = markers[["frequency", "effect"]]
    table = _rows(votes, markers["done"].all("bootstrap"), ["trait", "marker"])
    table["influential"] = table["frequency"] >= INFLUENTIAL
    first = ["trait", "marker", "chromosome", "position", "frequency", "effect"]
    return table[[*first, *table.columns.difference(first)]]


def _loci(path: Path) -> pd.DataFrame:
    table = require_group(path, "loci", "markers").to_dataframe().reset_index(drop=True)
    if loci_are_saturated(open_results(path)):
        log.warning(SATURATED)
    return table[[*_LOCUS_COLUMNS, *table.columns.difference(_LOCUS_COLUMNS)]]


def _against_known(path: Path, loci: pd.DataFrame, qtl: pd.DataFrame) -> pd.DataFrame:
    markers = require_group(path, "markers", "markers")
    ranked = markers.indexes["trait"][markers["done"].all("bootstrap").values]
    with naming_source(qtl, "known QTL"):
        known = known_qtl(qtl, markers.indexes["trait"], marker_map(open_results(path)))
    return match_qtl(loci, known[known["trait"].isin(ranked)])


TABLES = {"scores": _scores, "predictions": _predictions, "markers": _markers, "loci": _loci}


def export(
    results: Results,
    table: str,
    output: str | Path | None = None,
    *,
    qtl: TableSource | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """The scores, predictions, markers or loci of a result store; written as CSV to `output`.

    With a table of known `qtl`, "loci" gives a row for each of those, and the locus that finds it.
    """
    if table not in TABLES:
        raise UserError(f"There is no table {table!r}. Choose from {', '.join(TABLES)}.")
    if qtl is not None and table != "loci":
        raise UserError("Known QTL are compared with loci. Export loci, or leave out --qtl.")
    if output is not None:
        check_output(output, TRAIT_TABLE, [qtl], force)
    path = location(results)
    complete = check_results(path)["complete"]
    frame = TABLES[table](path)
    if qtl is not None:
        frame = _against_known(path, frame, read_table(qtl))
    if not complete:
        log.warning("%s is unfinished: the table has only its finished parts.", path)
    if output is not None:
        write_csv(frame, output)
    return frame
