"""Loci under the default settings: known yeast QTL, pure-noise traits, and the cost of merging.

python experiments/benchmarks/loci.py [--noise-traits 200] [--workers 2]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yeast

import gsdist
from gsdist import analysis


def known_qtl(folder: Path, workers: int) -> None:
    files = yeast.testdata() / "data" / "yeast"
    study = folder / "yeast.zarr"
    gsdist.import_study(
        files / "BYxRM_GenoData.txt.gz", study, phenotypes=files / "BYxRM_PhenoData.txt"
    )
    results = gsdist.run({"study": study, "markers": {}}, folder / "qtl.zarr", workers=workers)
    table = pd.read_csv(yeast.testdata() / "reference" / "yeast_bloom_qtl.csv")
    qtl = analysis.known_qtl(
        table, results["markers"].indexes["trait"], analysis.marker_map(results)
    )
    for name, ranking in (("Markers", analysis.marker_ranking), ("Loci", analysis.loci_table)):
        top = ranking(results)
        hits = analysis.match_qtl(top, qtl)
        print(
            f"{name}: {hits['found'].sum()} of {len(hits)} intervals, {hits['exact'].sum()} exact "
            f"peaks, {top['influential'].sum()} influential"
        )
    gap = (
        results["traits"]["narrow_h2"].to_series() - yeast.published()["narrow_h2_of_means"]
    ).abs()
    print(f"Narrow-sense heritability: within {gap.max():.4f} on {gap.count()} traits")


def noise(folder: Path, n_traits: int, workers: int) -> None:
    wheat = pd.read_csv(yeast.testdata() / "data" / "wheat" / "geno.csv.gz", index_col=0)
    for name, dosage in (("yeast", yeast.load()[0]), ("wheat", wheat.to_numpy())):
        traits = np.random.default_rng(2024).normal(size=(len(dosage), n_traits))
        study = gsdist.create_study(folder / f"{name}_noise.zarr", dosage, traits).path
        results = gsdist.run({"study": study, "markers": {}}, folder / name, workers=workers)
        loci = analysis.loci_table(results)
        wrong = loci.loc[loci["influential"], "trait"].nunique()
        print(f"Noise on {name} genotypes: {wrong} of {n_traits} traits have an influential locus")


def merging() -> None:
    """The worst case: 400 members that agree on little, among unlinked markers."""
    rng = np.random.default_rng(0)
    dosage = rng.integers(0, 3, (2000, 100_000), np.int8)
    members = [(rng.choice(100_000, 50, replace=False), rng.normal(size=50)) for _ in range(400)]
    markers, y = pd.DataFrame(index=range(100_000)), rng.normal(size=2000)
    start = time.perf_counter()
    analysis.merge_loci(members, dosage, markers, phenotype=y)
    print(f"Merging one trait, 2,000 x 100,000: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise-traits", type=int, default=200)
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()
    merging()
    with tempfile.TemporaryDirectory() as scratch:
        known_qtl(Path(scratch), options.workers)
        noise(Path(scratch), options.noise_traits, options.workers)
