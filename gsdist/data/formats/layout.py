"""Which columns of a genotype table hold calls, and whether its rows are markers or samples."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gsdist.data.cells import is_gap, looks_numeric, tidy
from gsdist.data.maps import HEADINGS, MARKER_NAME
from gsdist.data.phenotypes import SAMPLE_NAME
from gsdist.data.sheets import NotThisSheetError, Sheet
from gsdist.names import key

_HAPMAP_COLUMNS = 11
_ABOUT_MARKERS = {
    *(heading for headings in HEADINGS.values() for heading in headings),
    *("alleles", "allele", "allele1", "allele2", "allelea", "alleleb", "strand", "maf"),
}
_ABOUT_SAMPLES = {
    *("fid", "pat", "mat", "sex", "phenotype", "family", "population", "pop", "group"),
    *("generation", "year"),
}
_OTHER = {"", "name", "unnamed0", "index", "note", "notes", "comment", "comments"}
_CALL = re.compile(r"[A-Z+-]{1,2}|[ACGTB]{1,8}|\w([/|:]\w)+|[-./|?]+|NOCALL|NOT ..")
_MARKER_LIKE = re.compile(
    r"(snp|rs|mk|mrk|marker|locus|chr|ax-|ars-|wpt|solcap|pz[ae]|m(?=_?\d+$))|\w+:\d+|.*_chr\d",
    re.IGNORECASE,
)


@dataclass
class Layout:
    kind: str  # "HapMap", "PLINK raw", "R/qtl" or "table"
    calls: slice  # the columns that hold calls
    others: list[int]  # all other columns
    names: int | None  # the one that names the rows
    markers_in: str | None  # if the header tells
    map_rows: list[str]  # what the rows below the header hold, if they describe markers


def find_layout(sheet: Sheet) -> Layout:
    header = sheet.header
    width = len(header)
    keys = [key(name) for name in header[:64]]

    def column(place: int, skip: int = 0) -> list[str]:
        return [tidy(row[place]) if place < len(row) else "" for row in sheet.first_rows[skip:]]

    def layout(
        kind: str, start: int, stop: int, names: int | None, markers_in: str | None, rows: list[str]
    ) -> Layout:
        if start >= stop:
            raise NotThisSheetError(
                f"{sheet.name} has no column of genotype calls. docs/formats.md shows the layouts."
            )
        return Layout(
            kind, slice(start, stop), [*range(start), *range(stop, width)], names, markers_in, rows
        )

    def about(place: int) -> bool:
        name = key(header[place])
        if name in _ABOUT_MARKERS | _ABOUT_SAMPLES | _OTHER or _is_id(name):
            return True
        cells = [cell for cell in column(place) if not is_gap(cell)]
        return bool(cells) and not any(
            looks_numeric(c) or _CALL.fullmatch(c.upper()) for c in cells
        )

    stop = width
    while stop and not header[stop - 1] and not any(column(stop - 1)):
        stop -= 1
    if keys[1:2] == ["alleles"] and keys[4:5] == ["strand"] and keys[10:11] == ["qccode"]:
        return layout("HapMap", _HAPMAP_COLUMNS, stop, 0, "rows", [])
    if keys[:6] == ["fid", "iid", "pat", "mat", "sex", "phenotype"]:
        return layout("PLINK raw", 6, stop, 1, "columns", [])

    second = [tidy(cell) for cell in sheet.first_rows[0][:stop]]
    start = next((place for place, cell in enumerate(second) if cell), 0)
    if start and any(header[:start]) and all(second[start:]) and not about(start):
        # R/qtl: chromosomes, then perhaps positions, under the markers' names and nowhere else
        third = sheet.first_rows[1] if len(sheet.first_rows) > 1 else ["x"]
        placed = not any(map(tidy, third[:start])) and looks_numeric(tidy(third[start]))
        named = [place for place in range(start) if _is_id(key(header[place]))]
        rows = ["chromosome", "position"][: 1 + placed]
        return layout("R/qtl", start, stop, named[0] if named else None, "columns", rows)

    while stop > 1 and about(stop - 1):
        stop -= 1
    ends = [place for place in range(stop, width) if _is_id(key(header[place]))]
    start = 0 if ends else 1
    while start < stop and about(start):
        start += 1
    others = [place for place in (*range(start), *range(stop, width)) if any(column(place))] or [0]
    named = [place for place in others if _is_id(key(header[place]))]
    plain = [p for p in others if key(header[p]) not in _ABOUT_MARKERS | _ABOUT_SAMPLES]
    worded = [place for place in plain if not all(map(str.isdecimal, column(place)))]
    names = (named or worded or plain or others)[0]
    rows = []
    for cell in column(names)[:2]:
        rows += [name for name in ("chromosome", "position") if key(cell) in HEADINGS[name]]
    headings = {key(header[place]) for place in others}
    markers_in = None
    if headings & _ABOUT_MARKERS:
        markers_in = "rows"
    elif rows or headings & _ABOUT_SAMPLES:
        markers_in = "columns"
    return layout("table", start, stop, names, markers_in, rows)


def _is_id(name: str) -> bool:
    return bool(SAMPLE_NAME.fullmatch(name) or MARKER_NAME.fullmatch(name))


def find_orientation(
    corner: str,
    rows: list[str],
    columns: list[str],
    samples: Collection[str],
    markers: Collection[str],
) -> tuple[str, bool]:
    """Where the markers are, and whether more than the table's shape says so.

    `samples` and `markers` are names known from other files.
    """

    def found(names: list[str], among: Collection[str]) -> float:
        return sum(name in among for name in names) / len(names)

    def marker_like(names: list[str]) -> bool:
        return sum(bool(_MARKER_LIKE.match(name)) for name in names[:200]) > len(names[:200]) / 2

    # Names that are mere numbers may match on both sides, so other signs then go first.
    overlaps = [
        (found(rows, markers), found(columns, markers)),
        (found(columns, samples), found(rows, samples)),
    ]
    signs = [
        *((for_rows > 0, for_columns > 0) for for_rows, for_columns in overlaps),
        (marker_like(rows), marker_like(columns)),
        (bool(MARKER_NAME.fullmatch(key(corner))) and corner[0] != "<",
         corner[:1] == "<" or (key(corner) != "id" and bool(SAMPLE_NAME.fullmatch(key(corner))))),
        *overlaps,
    ]  # fmt: skip
    if all(map(str.isdecimal, rows)) or all(map(str.isdecimal, columns)):
        signs = signs[2:4] + signs[:2] + signs[4:]
    for for_rows, for_columns in signs:
        if for_rows != for_columns:
            return "rows" if for_rows > for_columns else "columns", True
    return "rows" if len(rows) > len(columns) and key(corner) != "id" else "columns", False
