"""Genotypes in a table: numbers or letters in either orientation, HapMap, PLINK raw, R/qtl."""

import re
from typing import IO

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.data.formats import coding, tokens
from gsdist.data.formats.layout import find_layout, find_orientation
from gsdist.data.formats.letters import letter_coding
from gsdist.data.formats.scan import Scan
from gsdist.data.formats.source import Genotypes, Known, plink_ids, plink_phenotypes, refuse_repeats
from gsdist.data.maps import describe_markers
from gsdist.data.options import ReadOptions
from gsdist.data.phenotypes import phenotype_rows
from gsdist.data.sheets import Sheet
from gsdist.errors import UserError
from gsdist.wording import examples

_CALL = re.compile(r"-?[012]|[ABH]|[ACGT]{2}|NA")
_RAW_NAME = r"^(.+?)(?:_([^_(]+)(?:\(/(.+)\))?)?$"  # snp1_T, or snp1_T(/C) with the other allele


def read_delimited(
    sheet: Sheet, scratch: IO[bytes], options: ReadOptions, known: Known
) -> Genotypes:
    layout = find_layout(sheet)
    named = sheet.header[layout.calls][:50]
    if len(set(named)) < len(named) and all(map(_CALL.fullmatch, named)):
        raise UserError(
            f"{sheet.place(sheet.header_line)} holds calls, not names. Add a header that names "
            "the columns."
        )
    scan = Scan(sheet, layout, scratch, options)
    by_row, samples, markers = _axes(scan, options, known)
    code, dtype = _interpret(scan, by_row, markers, options)
    sheet.notes += code.notes
    table = calls.convert(code.table, dtype)
    kinds = np.zeros(len(markers), np.intp) if code.kinds is None else code.kinds

    def decode(part: np.ndarray, wanted: slice) -> np.ndarray:
        if part.dtype.kind != "f":
            return tokens.translate(np.ascontiguousarray(part), kinds[wanted], table, by_row)
        part = np.where(np.isin(part, code.gap_values), np.float32(np.nan), part + code.shift)
        return calls.convert(part, dtype)

    def read(rows: slice, wanted: slice) -> np.ndarray:
        if by_row:
            parts = scan.spool.parts(wanted)
            return np.concatenate([decode(part[:, rows], run) for run, part in parts]).T
        return np.concatenate(
            [decode(part[:, wanted], wanted) for _, part in scan.spool.parts(rows)]
        )

    def phenotypes() -> pd.DataFrame:
        if layout.kind == "PLINK raw":
            return plink_phenotypes(samples, scan.others.text(0), scan.others.text(5))
        id_column = None if layout.names is None else sheet.header[layout.names]
        return phenotype_rows(scan.others, np.array(samples, object), id_column)

    return Genotypes(
        samples, markers, code.ploidy, dtype, read, sheet.notes, None if by_row else phenotypes
    )


def _axes(scan: Scan, options: ReadOptions, known: Known) -> tuple[bool, list[str], pd.DataFrame]:
    """Whether the rows are markers; the samples; the markers."""
    sheet, layout, others = scan.sheet, scan.layout, scan.others
    if layout.names is None:
        rows = [str(number + 1) for number in range(scan.spool.rows)]
        sheet.notes.append(f"{sheet.name} has no id column, so samples are numbered from 1.")
    else:
        rows = others.text(layout.others.index(layout.names)).tolist()
    unused = [sheet.header[place] for place in layout.others if place != layout.names]
    if layout.kind == "table" and any(unused):
        sheet.notes.append(f"{sheet.name}: no calls in {examples(filter(None, unused), 6)}.")
    markers_in = (layout.kind == "table" and options.markers_in) or layout.markers_in
    if markers_in is None:
        corner = sheet.header[layout.names or 0]
        markers_in, sure = find_orientation(corner, rows, scan.columns, *known())
        if not sure:
            sheet.notes.append(f"Took the {markers_in} for markers; --markers-in says otherwise.")
    by_row = markers_in == "rows"

    def place(in_header: bool, number: int) -> str:
        return sheet.place(sheet.header_line if in_header else others.lines[number])

    samples, names = (scan.columns, rows) if by_row else (rows, scan.columns)
    if "" in names:
        raise UserError(f"{place(not by_row, names.index(''))}: a marker has no name. Give it one.")
    if not by_row and (fid := others.known(("fid",))) and (iid := others.known(("iid",))):
        samples = plink_ids(others.text(fid).tolist(), others.text(iid).tolist())
    refuse_repeats(samples, lambda number: place(by_row, number))
    if layout.kind != "PLINK raw":
        described = describe_markers(others if by_row else scan.map)
        return by_row, samples, calls.marker_table(names, **described)
    if names[-1].endswith("_HET"):
        raise UserError(f"{sheet.name} has dominance columns. Write it with --recode A, not AD.")
    parts = pd.Series(names).str.extract(_RAW_NAME).replace({1: {"0": ""}, 2: {"0": ""}})
    markers = calls.marker_table(parts[0].tolist(), counted_allele=parts[1], other_allele=parts[2])
    return by_row, samples, markers


def _interpret(
    scan: Scan, by_row: bool, markers: pd.DataFrame, options: ReadOptions
) -> tuple[coding.Coding, np.dtype]:
    words, counts = scan.vocabulary.tokens, scan.vocabulary.counts
    numbers = np.array([coding.value(options, word) for word in words], np.float32)
    gap = np.isnan(numbers)
    values, value_counts, whole = scan.values()
    numeric = counts[np.isfinite(numbers)].sum() + value_counts[np.isfinite(values)].sum()
    try:
        if numeric < counts[np.isinf(numbers)].sum() and not len(values):
            listed = scan.others.known(("alleles", "allele")) if by_row else None
            gap |= np.isin(numbers, coding.GAP_CODES) | np.isin(words, ["00"])
            if listed:  # a dash is a deletion at the markers that list it
                gap &= ~np.isin(words, ["-", "--"]) | ("-" not in "".join(scan.others.text(listed)))
            capitals = [
                "" if lacks else word.upper() for word, lacks in zip(words, gap, strict=True)
            ]
            declared = scan.others.text(listed) if listed else None
            return letter_coding(capitals, scan.tally(by_row), markers, declared), np.dtype(np.int8)
        code = coding.numeric_coding(
            np.concatenate([numbers, values]),
            np.concatenate([counts, value_counts]),
            options,
            options.ploidy or (2 if scan.layout.kind == "PLINK raw" else None),
            lambda: _excess_of_zeros(scan.tally(by_row), numbers),
        )
    except coding.NoGenotypeError as fault:
        raise scan.refuse(fault, values) from None
    code.table = code.table[:, : len(words)]
    return code, np.dtype(np.int8 if whole and calls.is_whole(code.table) else np.float32)


def _excess_of_zeros(tally: np.ndarray, values: np.ndarray) -> bool:
    """Would the zeros, read as heterozygotes, be clearly more than random mating gives?"""
    low, middle, high = (tally[:, values == value].sum(axis=1) for value in (-1, 0, 1))
    known = np.maximum(low + middle + high, 1)
    frequency = (high + middle / 2) / known
    expected = (2 * frequency * (1 - frequency) * known * 2 * known / (2 * known - 1)).sum()
    return bool(middle.sum() > 1.05 * expected + 2 * np.sqrt(expected))
