"""Numbers as people write them: decimal and thousands marks, and codes for a missing value."""

import re

import numpy as np

INFINITE = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
CODES = (-9, -99, -999, -9999, 999, 9999)
PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=\{point}?\d)(\d*|[1-9]\d{{0,2}}([{group}'’ \xa0\u202f]\d{{3}})+)"
        rf"(\{point}\d*)?([eE][-+]?\d+)?"
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}


def _bare(cell: str) -> str:
    return cell.replace("−", "-").removesuffix("%").rstrip()


def possible_marks(cell: str) -> list[str]:
    """The decimal marks with which `cell` is a number."""
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(_bare(cell))]


def evident_marks(cells: list[str]) -> set[str]:
    return {marks[0] for cell in cells if len(marks := possible_marks(cell)) == 1}


def parse(cell: str, usual_mark: str | None) -> float | None:
    """NaN for what is no number. None if it depends on a decimal mark that is not known."""
    if usual_mark == "point" and PLAIN.fullmatch(cell):
        return float(cell)
    if not (marks := possible_marks(cell)):
        return np.nan
    mark = marks[0] if len(marks) == 1 else usual_mark
    if mark is None and re.search("[.,]", cell):
        return None
    point = "," if mark == "comma" else "."
    return float(re.sub(rf"[^\deE+\-{point}]", "", _bare(cell)).replace(",", "."))


def is_code(code: int, times: int, others: np.ndarray, customary: bool) -> bool | None:
    """Does `code` stand for a gap among the column's `others`? None if that cannot be told."""
    if not len(others):
        return code < 0
    low, high = others.min(), others.max()
    if code > 0:
        return bool(code > 3 * high and code > others.mean() + 10 * others.std())
    if low >= 0 or (code < low and code < others.mean() - 5 * others.std() and code < 2 * low):
        return True
    piled_up = times >= 3 and times > 2 * np.unique(others, return_counts=True)[1].max()
    if not piled_up and not customary:
        return False
    return True if np.mean(others % 1 == 0) < 0.2 else None
