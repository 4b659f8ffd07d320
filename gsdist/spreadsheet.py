"""Write tables in which a spreadsheet finds no formula to run."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gsdist.atomic import replacing
from gsdist.errors import UserError

TRAIT_TABLE = (
    "trait,(model,(repeat|sample)|sample,rank|(rank,)?marker,chromosome,position,frequency|"
    "marker,chromosome,peak,left,right,lead_marker),"
)
"""How the tables of `export` and `predict` start."""

_NOT_CSV = (".xlsx", ".xls", ".ods", ".html", ".zarr")
_FORMULA = re.compile(r"(?![+-][\d.]+$)(\s*[=+\-@]|[\t\r])")


def _as_text(cell: object) -> object:
    """A leading apostrophe marks a cell as text. gsdist's readers take it off again."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def check_output(path: str | Path, ours: str | None, inputs: Iterable[object], force: bool) -> None:
    """Refuse a name that is not for CSV, or under which the user would lose a file.

    An earlier output, whose header starts with a match of `ours`, may be replaced.
    """
    path = Path(path)
    if path.is_dir() or path.suffix.lower() in _NOT_CSV:
        raise UserError(f"{path}: give the table a file name that ends in .csv.")
    for source in inputs:
        if isinstance(source, str | Path) and Path(source).resolve() == path.resolve():
            raise UserError(f"Writing {path} would replace an input. Choose another name.")
    if path.is_file() and path.stat().st_size and not force:
        with path.open("rb") as file:
            if ours is None or not re.match(ours.encode(), file.readline(1000)):
                raise UserError(
                    f"{path} exists and is not an earlier output. Choose another name, or replace "
                    "it with --force."
                )


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns of `frame`, not its index. An existing file is replaced only when whole."""
    safe = frame.rename(columns=_as_text)
    for place, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = safe.iloc[:, place].astype(object)
            if any(_as_text(cell) is not cell for cell in column.unique()):
                safe.isetitem(place, column.map(_as_text))
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout cannot be renamed over
        safe.to_csv(path, index=False)
        return
    with replacing(path) as partial:
        safe.to_csv(partial, index=False)
