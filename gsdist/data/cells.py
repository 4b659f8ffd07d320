"""What the text in one cell means."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

# "None" and "ND" are gaps among numbers, but among text they are a treatment and a place.
NO_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", ".", "-", "?"})
_NO_NUMBER = re.compile(
    r"|n\.?[ad]\.?|n/a|-?nan|<na>|null|none|missing|[.*?]|[-–—]+|#[a-z/0]+[!?]?", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+−]?(?=[.,]?\d)[\d.,'’ \xa0\u202f]+([eE][-+]?\d+)?%?")
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # as Asian keyboards type
_QUOTES = "'\"‘’“”"


def tidy(cell: str) -> str:
    """The cell without stray spaces, quotes and control characters."""
    if cell.isalnum() and cell.isascii():
        return cell
    if not cell.isprintable():
        cell = re.sub(r"\s+", " ", _CONTROL.sub("", cell))
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_FULL_WIDTH)
    cell = cell.strip()
    while cell and cell[0] in _QUOTES:
        cell = cell[1:-1].strip() if cell[-1] in _QUOTES else cell[1:].strip()
    return cell[:-1].rstrip() if cell.count('"') == 1 and cell.endswith('"') else cell


def is_gap(cell: str) -> bool:
    return bool(_NO_NUMBER.fullmatch(cell))


def looks_numeric(cell: str) -> bool:
    """Is it a number with any decimal mark and grouping of thousands?"""
    return bool(_NUMBER.fullmatch(cell))


def unique_names(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Number the repeats of a name (`a`, `a#2`). Also gives the names so made."""
    result = list(names)
    taken, made = set(result), []
    if len(taken) < len(result):
        last: dict[str, int] = {}
        for place in pd.Index(result).duplicated().nonzero()[0]:
            name = result[place]
            while result[place] in taken:
                last[name] = last.get(name, 1) + 1
                result[place] = f"{name}#{last[name]}"
            taken.add(result[place])
            made.append(result[place])
    return result, made
