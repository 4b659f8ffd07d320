"""Write tables in which a spreadsheet finds no formula to run."""

import re
from pathlib import Path

import pandas as pd

from gsdist.atomic import replacing

_FORMULA = re.compile(r"(?![+-][\d.]+$)(\s*[=+\-@]|[\t\r])")


def _as_text(cell: object) -> object:
    """A leading apostrophe marks a cell as text. gsdist's readers take it off again."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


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
