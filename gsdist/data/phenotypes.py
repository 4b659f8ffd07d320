"""Read a phenotype file and join it to the genotyped samples by ID."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from gsdist.data.cells import is_gap, looks_numeric
from gsdist.data.options import ReadOptions
from gsdist.data.sheets import NotThisSheetError, Sheet, TableSource, read_sheet
from gsdist.data.tables import Table
from gsdist.names import key
from gsdist.wording import counted, examples, quote

SAMPLE_NAME = re.compile(
    r"(i|g|)ids?|trait|(samples?|lines?|taxa|taxon|geno?|genotypes?|ind|indiv|individuals?|strains?|"
    r"variety|cultivar|accession|animal|clone|hybrid|germplasm|segregant)(id|name)?"
)
_PEDIGREE = ("pat", "mat", "sex")


def read_phenotypes(
    source: TableSource, samples: Collection[str], options: ReadOptions
) -> tuple[pd.DataFrame, list[str]]:
    """The file's rows, indexed by the column that holds IDs of `samples`, and notes on them."""

    def read(sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
        table = _table(sheet, set(samples), options)
        column, ids = _find_ids(table, set(samples), options)
        return phenotype_rows(table, ids, skip=column), table.notes

    return read_sheet(source, options.sheet, read)


def phenotype_rows(table: Table, ids: np.ndarray, skip: str | int | None = None) -> pd.DataFrame:
    """All named columns with a value. Family IDs stay text."""
    columns = {
        name: table.labels(name) if key(name) in ("fid", "pat", "mat") else table.values(name)
        for name in table.names
        if name != skip
    }
    if empty := [name for name, values in columns.items() if pd.isna(values).all()]:
        table.notes.append(f"{table.sheet.name}: no values in {examples(empty)}; left out.")
    for place in table.unnamed:
        if place not in (0, skip) and any(table.text(place)):
            table.notes.append(f"{table.sheet.name}: column {place + 1} has no name; left out.")
    rows = pd.DataFrame(columns, pd.Index(ids, dtype=object)).drop(columns=empty)
    return rows[rows.index != ""]


def _table(sheet: Sheet, samples: set[str], options: ReadOptions) -> Table:
    """PLINK's phenotype files may lack a header: FID, IID, then the traits."""
    first = sheet.header
    has_id = [cell in samples for cell in first[:2]]
    if not any(has_id) or not (looks_numeric(first[-1]) or (first[-1] and is_gap(first[-1]))):
        return Table.read(sheet, options)
    second_is_id = sum(row[1:2] != [] and row[1] in samples for row in sheet.first_rows)
    header = ["FID", "IID"] if has_id[1] and 2 * second_is_id >= len(sheet.first_rows) else ["id"]
    if sheet.name.lower().endswith(".fam"):
        header += [name.upper() for name in _PEDIGREE]
    header += [f"trait{number + 1}" for number in range(len(first) - len(header))]
    if len(samples.intersection(first[2:])) > max(2, len(first) / 2):
        return Table.read(sheet, options)
    sheet.notes.append(f"{sheet.name} has no header; its columns are {examples(header, 5)}.")
    return Table.read(sheet, options, header)


def _find_ids(
    table: Table, samples: set[str], options: ReadOptions
) -> tuple[str | int, np.ndarray]:
    """A column named like an ID goes before others, which may match by chance: plots, scores."""
    if options.id_column:
        groups: list[list[str | int]] = [[table.require(options.id_column)]]
    elif iid := table.known(("iid",)):
        groups = [[iid]]
    else:
        named: list[str | int] = [n for n in table.names if SAMPLE_NAME.fullmatch(key(n))]
        groups = [named, [*table.unnamed[:1], *table.names]]
    likeliest = next(group[0] for group in groups if group)
    for group in groups:
        best, most = None, 0
        for column in group:
            ids = table.text(column)
            if column == table.known(("iid",)) and (fid := table.known(("fid",))):
                joined = table.text(fid) + "_" + ids
                ids = max(ids, joined, key=lambda names: len(samples.intersection(names)))
            matched = samples.intersection(ids)
            by_chance = column not in groups[0] and all(map(str.isdecimal, matched))
            if by_chance and (groups[0] or 2 * len(matched) < min(len(samples), len(set(ids)))):
                continue
            if len(matched) > most:
                best, most = (column, ids), len(matched)
        if best:
            if len(group) > 1 and best[0] != likeliest:
                table.notes.append(f"{table.sheet.name}: the IDs are in column {quote(best[0])}.")
            return best
    ids = pd.unique(table.text(likeliest))
    cure = near_misses(ids, samples) or "Name the column of IDs with --id-column."
    if samples.intersection(table.names):
        cure = "The IDs seem to be in its header: transpose it, to have a row for each sample."
    raise NotThisSheetError(
        f"{table.sheet.name} has no sample ID in common with the genotypes: it has "
        f"{examples(ids)}, they have {examples(sorted(samples))}. {cure}"
    )


def near_misses(ids: Collection[str], samples: Collection[str]) -> str:
    """A hint if some of `ids` would match but for case, punctuation or a spreadsheet's doing."""

    def bare(name: str) -> str:
        return key(re.sub(r"^X(?=\d)|\.0+$", "", name)).lstrip("0")

    known = {bare(sample): sample for sample in samples}
    pairs = [(name, known[bare(name)]) for name in ids if bare(name) in known]
    if not pairs:
        return ""
    return (
        f"{counted(len(pairs), 'ID')} would match but for case, punctuation or leading zeros, such "
        f"as {quote(pairs[0][0])} and {quote(pairs[0][1])}. Spell them alike to join them."
    )
