"""VCF text. Only GT and DS are parsed, which is several times as fast as reading every field."""

from pathlib import Path
from typing import IO

import numpy as np

from gsdist.data.calls import MAX_PLOIDY
from gsdist.data.cells import tidy
from gsdist.data.files import text_source
from gsdist.data.formats.sites import MISSING, PADDING, Sites
from gsdist.data.formats.source import Genotypes, refuse_repeats
from gsdist.data.options import ReadOptions
from gsdist.errors import UserError
from gsdist.jit import jit
from gsdist.progress import progress
from gsdist.wording import quote

_FIXED_COLUMNS = 9
_TAB, _COLON, _COMMA, _DOT, _SLASH, _BAR, _ZERO, _NINE, _PLUS, _MINUS, _E, _BIG_E = b"\t:,./|09+-eE"


@jit
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The unsigned number at `at`, NaN for a lone dot, and where it ends."""
    value, digits, power = 0.0, 0, 0
    while _ZERO <= text[at] <= _NINE:
        value, digits, at = 10 * value + (text[at] - _ZERO), digits + 1, at + 1
    if text[at] == _DOT:
        at += 1
        while _ZERO <= text[at] <= _NINE:
            value, digits, at = 10 * value + (text[at] - _ZERO), digits + 1, at + 1
            power -= 1
    if digits and (text[at] == _E or text[at] == _BIG_E):
        sign, exponent = -1 if text[at + 1] == _MINUS else 1, 0
        at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
        while _ZERO <= text[at] <= _NINE:
            exponent, at = min(10 * exponent + (text[at] - _ZERO), 300), at + 1
        power += sign * exponent
    return (value * 10.0**power if digits else np.nan), at


@jit
def _parse_samples(
    text: np.ndarray, gt_field: int, ds_field: int, genotype: np.ndarray, dosage: np.ndarray
) -> tuple[int, int]:
    """Fill `genotype` and `dosage` from sample columns that each end with a tab.

    Gives the highest ploidy, and the first sample that is absent, surplus or malformed, or -1.
    """
    samples = genotype.shape[1]
    at = ploidy = 0
    for sample in range(samples):
        if at == len(text):
            return ploidy, sample
        field = 0
        while True:
            if field == gt_field:
                copy = 0
                if text[at] == _SLASH or text[at] == _BAR:  # VCF 4.4 may phase the first allele
                    at += 1
                while True:
                    allele = MISSING
                    if _ZERO <= text[at] <= _NINE:
                        allele = 0
                        while _ZERO <= text[at] <= _NINE:
                            allele, at = min(10 * allele + (text[at] - _ZERO), 32767), at + 1
                    elif text[at] == _DOT:
                        at += 1
                    elif copy or (text[at] != _TAB and text[at] != _COLON):
                        return ploidy, sample
                    if copy == ploidy:
                        if copy == len(genotype):
                            return ploidy, sample
                        genotype[copy] = PADDING
                        ploidy += 1
                    genotype[copy, sample] = allele
                    copy += 1
                    if text[at] != _SLASH and text[at] != _BAR:
                        break
                    at += 1
            elif field == ds_field:
                for alternate in range(len(dosage)):
                    dosage[alternate, sample], at = _number(text, at)
                    if text[at] != _COMMA:
                        break
                    at += 1
            else:
                while text[at] != _TAB and text[at] != _COLON:
                    at += 1
            at += 1
            if text[at - 1] == _TAB:
                break
            if text[at - 1] != _COLON:
                return ploidy, sample
            field += 1
    return ploidy, -1 if at == len(text) else samples


def read_vcf(path: Path, scratch: IO[bytes], options: ReadOptions) -> Genotypes:
    with progress(f"Reading {path.name}", 1) as bar:
        lines = enumerate(text_source(path)(bar.advance), 1)
        number, header = next((pair for pair in lines if pair[1].startswith("#CHROM")), (0, ""))
        samples = [tidy(cell) for cell in header.rstrip().split("\t")[_FIXED_COLUMNS:]]
        if not samples:
            raise UserError(
                f"{path} has no #CHROM line that names samples, with tabs between them. Export it "
                "with its genotypes."
            )
        refuse_repeats(samples, lambda _: f"{path}, line {number}")
        sites = Sites(samples, scratch)
        genotype = np.empty((MAX_PLOIDY, len(samples)), np.int16)
        for number, line in lines:
            if not (line := line.rstrip()) or line[0] == "#":
                continue
            cells = line.split("\t", _FIXED_COLUMNS)
            wrong: int | None = 0
            if len(cells) > _FIXED_COLUMNS and cells[1].isdecimal():
                wrong = _add_site(sites, cells, genotype, options.hard_calls)
            if wrong is not None:
                raise _fault(f"{path}, line {number}", line, samples, wrong)
    return sites.finish(str(path), options.ploidy)


def _add_site(sites: Sites, cells: list[str], genotype: np.ndarray, hard_calls: bool) -> int | None:
    chromosome, position, name, reference, alternates, *_, keys, columns = cells
    alleles = [reference, *([] if alternates == "." else alternates.split(","))]
    fields = keys.split(":")
    gt = fields.index("GT") if "GT" in fields else -1
    ds = fields.index("DS") if "DS" in fields and not hard_calls else -1
    dosage = np.full((max(1, len(alleles) - 1) * (ds >= 0), genotype.shape[1]), np.nan, np.float32)
    text = np.frombuffer(f"{columns}\t".encode(), np.uint8)
    ploidy, wrong = _parse_samples(text, gt, ds, genotype, dosage)
    if wrong >= 0:
        return wrong
    read = genotype[:ploidy] if ploidy else None, dosage if ds >= 0 else None
    return sites.add(name, chromosome, int(position), alleles, *read)


def _fault(place: str, line: str, samples: list[str], sample: int) -> UserError:
    cells = line.split("\t")
    if len(cells) != _FIXED_COLUMNS + len(samples):
        return UserError(
            f"{place} has {len(cells):,} columns, not {_FIXED_COLUMNS + len(samples):,}. "
            "Mend the line, or copy the file again if it was cut short."
        )
    if not cells[1].isdecimal():
        return UserError(f"{place}: {quote(cells[1])} is not a position. Mend or remove the line.")
    return UserError(
        f"{place}: {quote(cells[_FIXED_COLUMNS + sample])} (sample {quote(samples[sample])}) is no "
        f"genotype for REF {quote(cells[3])} and ALT {quote(cells[4])}. Mend it, or write ./. for "
        "a gap."
    )
