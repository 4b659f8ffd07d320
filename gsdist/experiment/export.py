"""A result store's cubes as flat tables. What is unfinished has no row."""

import logging
from pathlib import Path

import pandas as pd
import xarray as xr

from gsdist.errors import UserError
from gsdist.experiment.store import check_results, open_group
from gsdist.experiment.variables import SCORES
from gsdist.spreadsheet import write_csv

log = logging.getLogger("gsdist")


def _group(path: str | Path, name: str, needs: str) -> xr.Dataset:
    if (group := open_group(path, name)) is not None:
        return group
    if check_results(path)["experiment"][needs]:
        raise UserError(f"{path} has no {name} yet. Let `gsdist run` finish first.")
    raise UserError(f"{path} has no {name}. Add [{needs}] to the experiment and run it again.")


def _rows(cube: xr.Dataset, finished: xr.DataArray, dims: list[str]) -> pd.DataFrame:
    table = cube.assign(finished=finished).to_dataframe(dims).reset_index()
    return table[table.pop("finished")].reset_index(drop=True)


def _scores(path: str | Path) -> pd.DataFrame:
    cv = _group(path, "cv", "cv")
    scores = cv[list(SCORES)].assign(
        in_sample_pearson=_group(path, "final", "models")["in_sample_pearson"],
        scored=cv.attrs["scored"],
    )
    return _rows(scores, cv["done"].all("split"), ["trait", "model", "repeat"])


def _predictions(path: str | Path) -> pd.DataFrame:
    final = _group(path, "final", "models")
    values = final[["observed", "predicted", "std", "reliability"]]
    if (cv := open_group(path, "cv")) is not None:
        values["cv_predicted"] = cv["predicted"].mean("repeat", skipna=False)
    return _rows(values, final["done"], ["trait", "model", "sample"])


def _markers(path: str | Path) -> pd.DataFrame:
    markers = _group(path, "markers", "markers")
    votes = markers[["frequency", "effect"]]
    table = _rows(votes, markers["done"].all("bootstrap"), ["trait", "marker"])
    table["influential"] = table["frequency"] >= 0.5
    first = ["trait", "marker", "chromosome", "position", "frequency", "effect"]
    return table[[*first, *table.columns.difference(first)]]


def _loci(path: str | Path) -> pd.DataFrame:
    table = _group(path, "loci", "markers").to_dataframe().reset_index(drop=True)
    first = ["trait", "rank", "marker", "chromosome", "position", "frequency", "effect"]
    return table[[*first, *table.columns.difference(first)]]


TABLES = {"scores": _scores, "predictions": _predictions, "markers": _markers, "loci": _loci}


def export(results: str | Path, table: str, output: str | Path | None = None) -> pd.DataFrame:
    """The scores, predictions, markers or loci of a result store; written as CSV to `output`."""
    if table not in TABLES:
        raise UserError(f"There is no table {table!r}. Choose from {', '.join(TABLES)}.")
    complete = check_results(results)["complete"]
    frame = TABLES[table](results)
    if not complete:
        log.warning("%s is unfinished: the table has only its finished parts.", results)
    if output is not None:
        write_csv(frame, output)
    return frame
