"""Where markers lie and which alleles they count: from a map file, or from their names."""

import re

import numpy as np
import pandas as pd

from gsdist.data.options import ReadOptions
from gsdist.data.sheets import NotThisSheetError, Sheet, TableSource, describe, read_sheet
from gsdist.data.tables import Table
from gsdist.errors import UserError
from gsdist.names import key
from gsdist.wording import counted, examples, quote

MARKER_NAME = re.compile(r"rs|rsid|(markers?|snps?|locus|loci|variants?|probeset)(ids?|names?)?")
HEADINGS = {
    "chromosome": (
        *("chromosome", "chrom", "chr", "chromo", "chrid", "chrname", "lg", "linkagegroup"),
        *("contig", "scaffold"),
    ),
    "position": (
        *("position", "pos", "bp", "posbp", "positionbp", "physicalposition", "mapinfo"),
        *("basepair", "mb", "posmb", "positionmb", "cm", "poscm", "positioncm", "geneticposition"),
    ),
    "counted_allele": ("countedallele", "counted", "effectallele", "alt", "altallele"),
    "other_allele": ("otherallele", "ref", "refallele"),
}
_PLACE_IN_NAME = re.compile(
    r"(?:^S?|_)(?P<chromosome>chr[0-9a-z]+|^(?:\d{1,2}[A-D]?|[XY])(?=:)|(?<=^S)\d{1,2}[A-D]?)"
    r"[_:](?P<position>\d+)(?:$|[_:])",
    re.IGNORECASE,
)


def describe_markers(table: Table) -> dict[str, np.ndarray]:
    """The columns of a marker table that `table` has."""
    found = {name: table.known(headings) for name, headings in HEADINGS.items()}
    if key(found["counted_allele"] or "") == "counted":  # PLINK's .traw: COUNTED and ALT
        found["other_allele"] = found["other_allele"] or table.known(("alt",))
    return {
        name: table.numbers(column) if name == "position" else table.labels(column)
        for name, column in found.items()
        if column
    }


def place_by_name(markers: pd.DataFrame) -> list[str]:
    """Fill in places from names like `27915_chr01_27915_T_C`, `1:657` or `S1_21594`."""
    if markers["position"].notna().any() or not _PLACE_IN_NAME.search(markers.index[0]):
        return []
    places = markers.index.str.extract(_PLACE_IN_NAME)
    if places["position"].isna().any():
        return []
    markers["chromosome"] = places["chromosome"].to_numpy()
    markers["position"] = places["position"].astype(float).to_numpy()
    return ["Chromosomes and positions were taken from the markers' names."]


def apply_map(source: TableSource, markers: pd.DataFrame, options: ReadOptions) -> list[str]:
    """Set the places of `markers` from a map file, and their alleles where those are unknown."""
    names = set(markers.index)

    def read(sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
        table = Table.read(sheet, options)
        if names.intersection(sheet.header):
            table = _headerless(sheet, names, options)
        columns: list[str | int] = [*table.unnamed, *table.names]
        column = max(columns, key=lambda name: len(names.intersection(table.text(name))))
        if not names.intersection(ids := table.text(column)):
            raise NotThisSheetError(
                f"{sheet.name} names none of the markers, which are {examples(markers.index)}."
            )
        described = describe_markers(table)
        if not {"chromosome", "position"} <= set(described):
            raise NotThisSheetError(
                f"{sheet.name} needs columns named chromosome and position, but has "
                f"{examples(table.names, 10)}."
            )
        rows = pd.DataFrame({"marker": ids, **described}, table.lines).drop_duplicates()
        rows = rows[rows["marker"].isin(names)]
        if (again := rows["marker"].duplicated()).any():
            raise UserError(
                f"{sheet.place(again.idxmax())}: marker {quote(rows['marker'][again.idxmax()])} "
                "has a second, different place. Keep one."
            )
        return rows.set_index("marker"), table.notes

    rows, notes = read_sheet(source, None, read)
    for name, values in rows.reindex(markers.index).items():
        wanted = values.notna() & (name in ("chromosome", "position") or markers[name] == "")
        markers[name] = markers[name].mask(wanted, values)
    if len(absent := markers.index[~markers.index.isin(rows.index)]):
        notes.append(
            f"{describe(source)} lacks {counted(len(absent), 'marker')}: {examples(absent)}."
        )
    return notes


def _headerless(sheet: Sheet, names: set[str], options: ReadOptions) -> Table:
    """PLINK's .map and .bim, or marker, chromosome and position in that order."""
    first = sheet.header
    header = ["marker", "chr", "pos"] if first[0] in names else ["chr", "marker", "cm", "pos"]
    if len(first) == 3 and first[0] not in names:
        header.remove("cm")
    return Table.read(sheet, options, (header + [""] * len(first))[: len(first)])
