"""From a breeder's files to a study, with an account of what was read."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.data.cells import tidy
from gsdist.data.files import require_file
from gsdist.data.formats import open_genotypes
from gsdist.data.formats.source import Genotypes
from gsdist.data.maps import apply_map, place_by_name
from gsdist.data.options import DEFAULTS, ReadOptions
from gsdist.data.phenotypes import near_misses, read_phenotypes
from gsdist.data.records import Records, join_records
from gsdist.data.sheets import Sheet, TableSource, describe, read_sheet
from gsdist.data.study import (
    Study,
    marker_spans,
    new_study,
    open_study,
    refuse_overwrite,
    write_dosage,
    write_tables,
)
from gsdist.errors import UserError
from gsdist.progress import progress
from gsdist.wording import counted, examples


@dataclass(frozen=True)
class Imported:
    study: Study
    account: list[str]  # what was read, matched and left out; also in the store's attributes


def import_study(
    genotypes: TableSource,
    output: str | Path,
    *,
    phenotypes: TableSource | None = None,
    marker_map: TableSource | None = None,
    force: bool = False,
    options: ReadOptions = DEFAULTS,
) -> Imported:
    """Write a study of all genotyped samples, with phenotypes joined by ID: docs/formats.md."""
    output = Path(output)
    refuse_overwrite(output, force)
    for table in (phenotypes, marker_map):
        if isinstance(table, str | Path):
            require_file(Path(table))
    output.parent.mkdir(parents=True, exist_ok=True)

    def known() -> tuple[set[str], set[str]]:
        return _names_in(phenotypes, options.sheet), _names_in(marker_map, None)

    with open_genotypes(genotypes, options, known, output.parent) as source:
        samples, markers = pd.Index(source.samples, dtype=object), source.markers
        notes = [] if marker_map is None else apply_map(marker_map, markers, options)
        notes += place_by_name(markers)
        rows = pd.DataFrame(index=samples)
        if phenotypes is not None:
            rows, remarks = read_phenotypes(phenotypes, samples, options)
            notes += remarks
        elif source.phenotypes:
            rows = source.phenotypes()
        records = join_records(rows, samples)
        shape = len(samples), len(markers)
        gaps = []

        def blocks() -> Iterator[np.ndarray]:
            with progress(f"Writing {output.name}", len(markers)) as bar:
                for run in marker_spans(shape):
                    block = source.read(slice(None), run)
                    gaps.append(int(np.count_nonzero(calls.gaps(block))))
                    yield block
                    bar.advance(block.shape[1])

        with new_study(output, ploidy=source.ploidy, force=force) as root:
            write_dosage(root, shape, source.dtype, blocks())
            if sum(gaps) == shape[0] * shape[1]:
                raise UserError(f"{describe(genotypes)}: every call is missing. Check the export.")
            write_tables(root, markers, records)
            account = [
                *_about_genotypes(source, sum(gaps)),
                *_about_phenotypes(rows, records, samples, phenotypes is not None),
                *source.notes,
                *notes,
            ]
            root.attrs["account"] = account
    return Imported(open_study(output), account)


def _names_in(source: TableSource | None, sheet: str | None) -> set[str]:
    def first_columns(table: Sheet) -> set[str]:
        return {tidy(cell) for _, line in table.lines() for cell in table.split(line)[:2]}

    return set() if source is None else read_sheet(source, sheet, first_columns)


def _about_genotypes(source: Genotypes, gaps: int) -> Iterator[str]:
    markers = source.markers
    kind = "fractional dosages" if source.dtype.kind == "f" else "calls"
    yield (
        f"Read {counted(len(source.samples), 'sample')} x {counted(len(markers), 'marker')}: "
        f"{kind} from 0 to {source.ploidy}."
    )
    yield f"Missing calls: {gaps:,} ({gaps / len(source.samples) / len(markers):.1%})."
    alleles = markers["counted_allele"].unique()
    if len(alleles) == 1:
        yield (
            f"Dosages count {examples(alleles)}."
            if alleles[0]
            else (
                "The file does not say which allele it counts, so candidates must be coded alike."
            )
        )


def _about_phenotypes(
    rows: pd.DataFrame, records: Records, samples: pd.Index, given: bool
) -> Iterator[str]:
    if not given and not len(rows.columns):
        yield "No phenotypes: add them with --phenotypes, or use this study as candidates."
        return
    ids = rows.index.unique()
    lacking, extra = samples[~samples.isin(ids)], ids[~ids.isin(samples)]
    yield f"Samples matched with phenotypes: {len(samples) - len(lacking):,}."
    if len(lacking):
        yield f"Genotyped but not phenotyped (kept): {len(lacking):,}, {examples(lacking)}."
    if len(extra):
        yield f"Phenotyped but not genotyped (left out): {len(extra):,}, {examples(extra)}."
    if hint := near_misses(extra, lacking):
        yield hint
    traits, labels = records.means.columns, records.labels.columns
    yield f"Numeric columns: {len(traits):,}{', ' if len(traits) else ''}{examples(traits, 6)}."
    if len(labels):
        yield f"Text columns, for covariates and groups: {examples(labels, 6)}."
    if records.replicates is not None:
        matched = rows.index[rows.index.isin(samples)]
        yield (
            f"Repeated rows are replicates: {len(matched):,} rows were averaged into "
            f"{counted(matched.nunique(), 'sample')}."
        )
    if records.varying:
        yield (
            f"Left out, for differing between a sample's rows: {examples(records.varying)}. Plain "
            "averages mix up trials with varieties; `gsdist ebv` separates them."
        )
