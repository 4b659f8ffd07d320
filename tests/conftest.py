import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def testdata():
    """The folder with `data/` and `reference/`: public data sets and other programs' answers."""
    if "GSDIST_TESTDATA" not in os.environ:
        pytest.skip("GSDIST_TESTDATA does not name the folder of real data sets")
    return Path(os.environ["GSDIST_TESTDATA"])


@pytest.fixture(scope="session")
def vcf_text():
    """Diploid calls (sample x marker, -1 for a gap) as a VCF, without gsdist's help."""

    def write(dosage, samples, markers):
        lines = [
            "##fileformat=VCFv4.2",
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
            *(f"##contig=<ID={name}>" for name in markers["chromosome"].unique()),
            "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]),
        ]
        calls = np.array(["0/0", "1|0", "1/1", "./."])[dosage.T]
        for (name, chrom, pos, alt, ref), row in zip(markers.itertuples(), calls, strict=True):
            lines.append(
                "\t".join([f"{chrom}\t{pos:.0f}\t{name}\t{ref}\t{alt}\t.\t.\t.\tGT", *row])
            )
        return "\n".join(lines) + "\n"

    return write
