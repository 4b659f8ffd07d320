"""VCF and BCF, through htslib."""

import re
from itertools import islice
from pathlib import Path
from typing import IO, Any

import cyvcf2
import numpy as np

from gsdist.data.account import quote
from gsdist.data.cells import tidy
from gsdist.data.files import first_bytes, text_source
from gsdist.data.formats.sites import Sites
from gsdist.data.formats.source import Genotypes, refuse_repeats
from gsdist.data.options import ReadOptions
from gsdist.errors import UserError
from gsdist.progress import progress

_FIXED_COLUMNS = 9
_CALL = re.compile(r"[/|]?(\d+|\.)([/|](\d+|\.))*")


def read_vcf(path: Path, scratch: IO[bytes], options: ReadOptions) -> Genotypes:
    binary = first_bytes(path, 3) == b"BCF"
    header_line, samples = (0, []) if binary else _text_header(path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # its messages name no line; ours do
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
    except Exception as error:  # cyvcf2 raises nothing narrower
        raise UserError(
            f"{path} has no valid VCF header ({error}). It must start with ##fileformat=VCF, with "
            "no byte-order mark, and have tabs between the columns of its #CHROM line."
        ) from None
    try:
        if binary:
            samples = [tidy(sample) for sample in reader.samples]
            refuse_repeats(samples, lambda _: str(path))
        if not samples:
            raise UserError(f"{path} lists sites but no samples. Export it with its genotypes.")
        sites = Sites(samples, scratch)
        done = 0
        with progress(f"Reading {path.name}", None) as bar:
            while True:
                try:
                    site = next(reader, None)
                    if site is None:
                        break
                    fields = _genotype(site), _dosage(site, options.hard_calls)
                except Exception:  # as above
                    raise _fault(path, header_line, done, samples, None) from None
                wrong = sites.add(site.ID, site.CHROM, site.POS, [site.REF, *site.ALT], *fields)
                if wrong is not None:
                    raise _fault(path, header_line, done, samples, wrong)
                done += 1
                if not done % 256:
                    bar.advance(256)
    finally:
        reader.close()
    return sites.finish(str(path), options.ploidy)


def _genotype(site: Any) -> np.ndarray | None:
    # The last column of cyvcf2's array is the phase.
    return np.ascontiguousarray(site.genotype.array().T[:-1]) if "GT" in site.FORMAT else None


def _dosage(site: Any, hard_calls: bool) -> np.ndarray | None:
    if hard_calls or "DS" not in site.FORMAT:
        return None
    values = site.format("DS")
    if values.dtype.kind in "SU":  # the header does not declare it
        cells = [str(cell).replace("-", "!").split(",") for cell in values.astype(str)]
        width = max(map(len, cells))
        values = np.array(
            [[c if c.strip(".") else "nan" for c in (r * width)[:width]] for r in cells], float
        )
    elif values.dtype.kind == "i":
        values = np.where(values < -(2**30), np.nan, values)
    return values.T


def _text_header(path: Path) -> tuple[int, list[str]]:
    for number, line in enumerate(text_source(path)(None), 1):
        if line.startswith("#CHROM"):
            samples = [tidy(cell) for cell in line.rstrip().split("\t")[_FIXED_COLUMNS:]]
            refuse_repeats(samples, lambda _: f"{path}, line {number}")  # noqa: B023
            return number, samples
    raise UserError(f"{path} has no #CHROM line, so it is not a whole VCF file.")


def _fault(
    path: Path, header_line: int, record: int, samples: list[str], sample: int | None
) -> UserError:
    """Find the line and the value of a record that could not be read."""
    if not header_line:
        return UserError(f"{path}, record {record + 1} is damaged. Write the file again.")
    number = header_line + record + 1
    line = next(islice(text_source(path)(None), number - 1, None), "")
    cells = line.rstrip("\r\n").split("\t")
    place = f"{path}, line {number}"
    if len(cells) != _FIXED_COLUMNS + len(samples):
        return UserError(
            f"{place} has {len(cells):,} columns, not {_FIXED_COLUMNS + len(samples):,}. "
            "Mend the line, or copy the file again if it was cut short."
        )
    entries = cells[_FIXED_COLUMNS:]
    if sample is None:
        keys = cells[_FIXED_COLUMNS - 1].split(":")
        for candidate, entry in enumerate(entries):
            given = dict(zip(keys, entry.split(":"), strict=False))
            if not _CALL.fullmatch(given.get("GT", ".")) or re.search(
                r"[^\d.,eE+-]", given.get("DS", "")
            ):
                sample = candidate
                break
        else:
            return UserError(
                f"{place} is not a valid VCF record: {quote(line)}. Mend or remove it."
            )
    return UserError(
        f"{place}: {quote(entries[sample])} (sample {quote(samples[sample])}) is no genotype for "
        f"REF {quote(cells[3])} and ALT {quote(cells[4])}. Mend it, or write ./. for a gap."
    )
