"""Open a genotype file of any supported format, told apart by its content."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from gsdist.data.cells import unique_names
from gsdist.data.files import first_bytes
from gsdist.data.formats.source import Genotypes, Known
from gsdist.data.options import ReadOptions
from gsdist.data.sheets import TableSource, read_sheet
from gsdist.data.study import is_study, open_study
from gsdist.errors import UserError
from gsdist.wording import counted, examples

_CONVERT_FIRST = {
    ".ped": "plink --file NAME --make-bed",
    ".pgen": "plink2 --pfile NAME --make-bed",
    ".bgen": "plink2 --bgen FILE ref-first --export vcf vcf-dosage=DS",
}


@contextmanager
def open_genotypes(
    source: TableSource, options: ReadOptions, known: Known, scratch: Path | None = None
) -> Iterator[Genotypes]:
    """Text is parsed once, into a nameless file of a byte per call in the folder `scratch`.

    `known` gives sample and marker names from other files, should a table's orientation need them.
    """
    with tempfile.TemporaryFile(dir=scratch) as file:
        if isinstance(source, pd.DataFrame):
            genotypes = _read_table(source, file, options, known)
        else:
            genotypes = _read(Path(source), file, options, known)
        names, made = unique_names(genotypes.markers.index)
        if made:
            genotypes.markers = genotypes.markers.set_axis(names).rename_axis("marker")
            genotypes.notes.append(
                f"Numbered {counted(len(made), 'repeated marker name')}: {examples(made)}."
            )
        yield genotypes


def _read(path: Path, scratch: IO[bytes], options: ReadOptions, known: Known) -> Genotypes:
    """Each reader is imported when needed: htslib and Numba take long to load."""
    if is_study(path):
        study = open_study(path)
        return Genotypes(list(study.samples), study.markers, study.ploidy, study.dtype, study.read)
    if path.is_dir():
        from gsdist.data.formats.vcf_zarr import read_vcf_zarr

        return read_vcf_zarr(path, scratch, options)
    suffix = path.suffix.lower()
    if suffix in _CONVERT_FIRST:
        raise UserError(f"{path}: convert {suffix} files first, with `{_CONVERT_FIRST[suffix]}`.")
    if not path.exists() and (bed := path.with_name(f"{path.name}.bed")).exists():
        path, suffix = bed, ".bed"
    if suffix in (".bed", ".bim", ".fam"):
        from gsdist.data.formats.plink import read_plink

        return read_plink(path if suffix == ".bed" else path.with_suffix(".bed"))
    start = first_bytes(path, 2**16)
    if start.startswith(b"BCF\x02"):
        from gsdist.data.formats.bcf import read_bcf

        return read_bcf(path, scratch, options)
    if re.search(rb"^.{0,9}##fileformat=VCF|#CHROM\tPOS\tID\t", start.replace(b"\0", b"")):
        from gsdist.data.formats.vcf import read_vcf

        return read_vcf(path, scratch, options)
    return _read_table(path, scratch, options, known)


def _read_table(
    source: TableSource, scratch: IO[bytes], options: ReadOptions, known: Known
) -> Genotypes:
    from gsdist.data.formats.delimited import read_delimited

    # --sheet is for the phenotypes, which may lie in the same workbook.
    return read_sheet(source, None, lambda sheet: read_delimited(sheet, scratch, options, known))
