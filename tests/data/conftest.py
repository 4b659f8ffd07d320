from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import zarr
from bed_reader import to_bed

from gsdist.data import ReadOptions, import_study
from gsdist.data.calls import as_fractions

IUPAC = {"AG": "R", "CT": "Y", "CG": "S", "AT": "W", "GT": "K", "AC": "M", "NN": "N"}


@pytest.fixture
def load(tmp_path):
    """Import files given as text, bytes or paths. `.dosage` is a frame with NaN for a gap."""
    numbers = count()

    def save(content, name):
        if not isinstance(content, str | bytes):
            return content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def run(genotypes, phenotypes=None, marker_map=None, **options):
        imported = import_study(
            save(genotypes, "geno.txt"),
            tmp_path / f"{next(numbers)}.zarr",
            phenotypes=save(phenotypes, "pheno.txt"),
            marker_map=save(marker_map, "map.txt"),
            options=ReadOptions(**options),
        )
        study = imported.study
        dosage = pd.DataFrame(as_fractions(study.read()), study.samples, study.markers.index)
        return SimpleNamespace(study=study, dosage=dosage, account="\n".join(imported.account))

    return run


@pytest.fixture
def export(tmp_path, vcf_text):
    """Write diploid calls (-1 for a gap) in a named format, without gsdist's help."""

    def run(kind, dosage, samples, markers):
        path = tmp_path / f"calls.{kind}"
        rows = list(zip(markers.itertuples(), dosage.T.tolist(), strict=True))

        def letters(marker, row):
            a, b = marker.other_allele, marker.counted_allele
            return [[a + a, "".join(sorted(a + b)), b + b, "NN"][call] for call in row]

        if kind == "bed":
            properties = {
                "iid": samples,
                "sid": markers.index,
                "chromosome": markers["chromosome"],
                "bp_position": markers["position"].astype(int),
                "allele_1": markers["counted_allele"],
                "allele_2": markers["other_allele"],
            }
            to_bed(path, np.where(dosage < 0, np.nan, dosage), properties)
        elif kind == "vcz":
            root = zarr.create_group(path, zarr_format=2)
            contig, contigs = pd.factorize(markers["chromosome"])
            pairs = np.array([[0, 0], [1, 0], [1, 1], [-1, -1]], np.int8)
            for name, values in {
                "call_genotype": pairs[dosage.T],
                "sample_id": np.array(samples, str),
                "contig_id": np.array(contigs, str),
                "variant_contig": contig,
                "variant_position": markers["position"].to_numpy(int),
                "variant_id": np.array(markers.index, str),
                "variant_allele": markers[["other_allele", "counted_allele"]].to_numpy(str),
            }.items():
                root.create_array(name, data=np.ascontiguousarray(values))
        elif kind == "vcf":
            lines = vcf_text(dosage, samples, markers).splitlines()
        elif kind in ("hmp", "iupac"):
            fixed = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panel QCcode"
            lines = ["\t".join([*fixed.split(), *samples])]
            for marker, row in rows:
                cells = letters(marker, row)
                cells = [IUPAC.get(c, c[0]) for c in cells] if kind == "iupac" else cells
                name, chromosome, position, counted, other = marker
                site = f"{name}\t{other}/{counted}\t{chromosome}\t{position:.0f}\t+"
                lines.append("\t".join([site, *["NA"] * 6, *cells]))
        elif kind == "letters":
            lines = [",".join(["marker", *samples])]
            lines += [",".join([marker.Index, *letters(marker, row)]) for marker, row in rows]
        else:
            cells = np.array(["0", "1", "2", "NA"])[dosage]
            if kind == "raw":
                names = markers.index + "_" + markers["counted_allele"].to_numpy(object)
                lines = [" ".join(["FID IID PAT MAT SEX PHENOTYPE", *names])]
                lines += [
                    f"f {s} 0 0 0 -9 {' '.join(c)}" for s, c in zip(samples, cells, strict=True)
                ]
            else:
                lines = [",".join(["line", *markers.index])]
                lines += [",".join([s, *c]) for s, c in zip(samples, cells, strict=True)]
        if kind not in ("bed", "vcz"):
            path.write_text("\n".join(lines) + "\n")
        return path

    return run
