"""BCF, through htslib."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import cyvcf2
import numpy as np

from gsdist.data.cells import tidy
from gsdist.data.formats.sites import Sites
from gsdist.data.formats.source import Genotypes, refuse_repeats
from gsdist.data.options import ReadOptions
from gsdist.errors import UserError
from gsdist.progress import progress
from gsdist.wording import quote


def read_bcf(path: Path, scratch: IO[bytes], options: ReadOptions) -> Genotypes:
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
    except Exception as error:  # cyvcf2 raises nothing narrower
        raise UserError(f"{path} has a damaged header ({error}). Write it again.") from None
    with closing(reader), progress(f"Reading {path.name}", None) as bar:
        samples = [tidy(sample) for sample in reader.samples]
        if not samples:
            raise UserError(f"{path} lists sites but no samples. Export it with its genotypes.")
        refuse_repeats(samples, lambda _: str(path))
        sites = Sites(samples, scratch)
        for site in _records(path, reader):
            genotype = dosage = None
            if "GT" in site.FORMAT:  # the last column of cyvcf2's array is the phase
                genotype = np.ascontiguousarray(site.genotype.array().T[:-1])
            if "DS" in site.FORMAT and not options.hard_calls:
                dosage = site.format("DS").T
                dosage = np.where(dosage < -(2**30), np.nan, dosage)  # gaps among whole numbers
            alleles = [site.REF, *site.ALT]
            wrong = sites.add(site.ID, site.CHROM, site.POS, alleles, genotype, dosage)
            if wrong is not None:
                raise UserError(
                    f"{path}, site {quote(f'{site.CHROM}:{site.POS}')}: the call of sample "
                    f"{quote(samples[wrong])} does not fit the site's alleles or ploidy."
                )
            bar.advance()
    return sites.finish(str(path), options.ploidy)


def _records(path: Path, reader: Any) -> Iterator[Any]:
    try:
        yield from reader
    except Exception as error:  # as above
        raise UserError(f"{path} is damaged or cut short ({error}). Copy it again.") from None
