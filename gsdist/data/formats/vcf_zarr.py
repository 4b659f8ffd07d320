"""VCF Zarr, as bio2zarr writes it from VCF or PLINK."""

from pathlib import Path
from typing import IO, Any

import numpy as np
import zarr

from gsdist.data.cells import tidy
from gsdist.data.formats.sites import Sites
from gsdist.data.formats.source import Genotypes, refuse_repeats
from gsdist.data.options import ReadOptions
from gsdist.errors import UserError
from gsdist.progress import progress
from gsdist.spans import spans
from gsdist.wording import quote

_REQUIRED = ("sample_id", "contig_id", "variant_contig", "variant_position", "variant_allele")
_MOST_CELLS = 2**28  # of a run of sites; whole chunks are read at once if they fit


def read_vcf_zarr(path: Path, scratch: IO[bytes], options: ReadOptions) -> Genotypes:
    try:
        root: Any = zarr.open_group(path, mode="r")
    except (FileNotFoundError, ValueError):
        raise UserError(f"{path} is a folder, but neither VCF Zarr nor a study.") from None
    if "study_fingerprint" in root.attrs:
        raise UserError(f"{path} is a result store. Give a genotype file or a study here.")
    genotype: Any = root.get("call_genotype")
    dosage: Any = None if options.hard_calls else root.get("call_DS")
    lacking = [name for name in _REQUIRED if name not in root]
    if lacking or (genotype is None and dosage is None):
        what = ", ".join(lacking) or "call_genotype"
        raise UserError(f"{path} is not VCF Zarr with genotypes: it lacks {what}.")
    samples = [tidy(sample) for sample in _strings(root["sample_id"])]
    refuse_repeats(samples, lambda _: f"{path}, sample_id")
    contigs = _strings(root["contig_id"])
    chromosomes = [contigs[number] for number in root["variant_contig"][:]]
    positions = root["variant_position"][:].tolist()
    alleles = _strings(root["variant_allele"])
    names = _strings(root["variant_id"]) if "variant_id" in root else [None] * len(positions)

    sites = Sites(samples, scratch)
    step = (dosage if genotype is None else genotype).chunks[0]
    size = (0 if genotype is None else genotype.shape[2]) + (0 if dosage is None else 4)
    with progress(f"Reading {path.name}", len(positions)) as bar:
        for run in spans(len(positions), min(step, _MOST_CELLS // (size * len(samples)))):
            genotypes = None if genotype is None else genotype[run]
            dosages = None if dosage is None else np.atleast_3d(dosage[run])
            for row, site in enumerate(range(run.start, run.stop)):
                wrong = sites.add(
                    names[site],
                    chromosomes[site],
                    positions[site],
                    [allele for allele in alleles[site] if allele not in ("", ".")],
                    None if genotypes is None else np.ascontiguousarray(genotypes[row].T),
                    None if dosages is None else dosages[row].T,
                )
                if wrong is not None:
                    raise UserError(
                        f"{path}, variant {site + 1}: the call of sample {quote(samples[wrong])} "
                        "does not fit the site's alleles or ploidy."
                    )
            bar.advance(run.stop - run.start)
    return sites.finish(str(path), options.ploidy)


def _strings(array: Any) -> list[Any]:
    values = array[:]
    return (np.char.decode(values) if values.dtype.kind == "S" else values).tolist()
