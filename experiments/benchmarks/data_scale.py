"""Time and peak memory of simulating, importing, cleaning and reading candidates.

    python experiments/benchmarks/data_scale.py TASK --samples N --markers P [--bio2zarr BIN]

TASK is plink, vcf or table (to import it), clean, or candidates.
BIN is the folder with `vcf2zarr` and `plink2zarr`, best installed in an environment of their own;
`vcf` also needs `bcftools`. Every step is a whole process, held to the same `--cores`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import usage
from usage import GSDIST

from gsdist.data import open_study

CLEAN = """
from gsdist.data import clean, open_study
clean(open_study("simulated.zarr"), out="cleaned.npy", max_correlation={})
"""
CANDIDATES = """
from gsdist.data import clean, read_candidates, simulate
kind = dict(population="outbred")
study = simulate("training.zarr", samples=2000, markers={}, seed=1, force=True, **kind)
cleaned = clean(study)
markers = study.markers.iloc[cleaned.markers]
with read_candidates("{}", markers, cleaned.dosage, cleaned.account) as candidates:
    assert sum(len(ids) for ids, _ in candidates.blocks()) == len(candidates.samples)
"""


def measure(label, *command):
    used = usage.measure(*command)
    print(f"{label:34}{used}", flush=True)
    return used.seconds


def write_plink(study):
    two_bits = np.array([0b11, 0b10, 0b00, 0b01], np.uint8)  # for 0, 1, 2 and a gap
    with Path("calls.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _, block in study.blocks():
            codes = two_bits[np.pad(block, ((0, -len(block) % 4), (0, 0)))]
            bed.write(
                (codes[::4] | codes[1::4] << 2 | codes[2::4] << 4 | codes[3::4] << 6).T.tobytes()
            )
    Path("calls.fam").write_text("".join(f"{s} {s} 0 0 0 -9\n" for s in study.samples))
    rows = study.markers.itertuples()
    Path("calls.bim").write_text("".join(f"{c} {m} 0 {p:.0f} {a} {b}\n" for m, c, p, a, b in rows))


def write_vcf(study):
    cells = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    header = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        *(f"##contig=<ID={name}>" for name in study.markers["chromosome"].unique()),
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *study.samples]),
    ]
    with Path("calls.vcf").open("wb") as vcf:
        vcf.write("\n".join(header).encode())
        for run, block in study.blocks():
            for (m, c, p, a, b), row in zip(study.markers[run].itertuples(), block.T, strict=True):
                vcf.write(
                    f"\n{c}\t{p:.0f}\t{m}\t{b}\t{a}\t.\t.\t.\tGT".encode() + cells[row].tobytes()
                )
        vcf.write(b"\n")
    subprocess.run(
        ["bcftools", "view", "--no-version", "-Oz1", "-o", "calls.vcf.gz", "calls.vcf"], check=True
    )
    subprocess.run(["bcftools", "index", "calls.vcf.gz"], check=True)


def write_table(study):
    cells = np.array([b",0", b",1", b",2", b",."])
    with Path("calls.csv").open("wb") as table:
        table.write(",".join(["line", *study.markers.index]).encode())
        for start in range(0, study.shape[0], 2000):
            rows = slice(start, start + 2000)
            for sample, row in zip(study.samples[rows], study.read(rows), strict=True):
                table.write(f"\n{sample}".encode() + cells[row].tobytes())


FORMATS = {
    "plink": (write_plink, "calls.bed", ["plink2zarr", "convert", "calls"]),
    "vcf": (write_vcf, "calls.vcf.gz", ["vcf2zarr", "convert", "calls.vcf.gz"]),
    "table": (write_table, "calls.csv", None),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[*FORMATS, "clean", "candidates"])
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--markers", type=int, default=20_000)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--bio2zarr", type=Path)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    peers = options.bio2zarr and options.bio2zarr.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        size = "--samples", options.samples, "--markers", options.markers
        print(f"{options.samples:,} x {options.markers:,}, 2% missing, cores: {options.cores}")
        kind = "--population", "outbred", "--missing", 0.02
        measure("gsdist simulate", *GSDIST, "simulate", "-o", "simulated.zarr", *size, *kind)
        study = open_study("simulated.zarr")
        if options.task == "clean":
            measure("clean", sys.executable, "-c", CLEAN.format(None))
            measure("clean, pruning at 0.99", sys.executable, "-c", CLEAN.format(0.99))
        elif options.task == "candidates":
            write_plink(study)
            write_table(study)
            for file in ("simulated.zarr", "calls.bed", "calls.csv"):
                script = CANDIDATES.format(options.markers, file)
                measure(f"candidates from {file}", sys.executable, "-c", script)
        else:
            write, file, peer = FORMATS[options.task]
            write(study)
            ours = measure(f"gsdist import {file}", *GSDIST, "import", file, "-o", "study.zarr")
            pairs = zip(study.blocks(), open_study("study.zarr").blocks(), strict=True)
            assert all(np.array_equal(a, b) for (_, a), (_, b) in pairs)
            if peers and peer:
                workers = options.cores if options.cores > 1 else 0  # 0 spares it a subprocess
                theirs = measure(
                    peer[0], peers / peer[0], *peer[1:], "peer.vcz", "-Q", "-p", workers
                )
                print(f"gsdist is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
