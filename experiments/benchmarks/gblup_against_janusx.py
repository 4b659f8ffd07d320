"""GBLUP over the 46 yeast traits and 10 folds beside JanusX, as whole processes on one core.

    pip install janusx
    python experiments/benchmarks/gblup_against_janusx.py [PATH/TO/jx]

Both start from the same PLINK and phenotype files, and end with cross-validated scores and
predictions from a fit on all strains. Each draws its own folds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yeast
from bed_reader import to_bed
from usage import GSDIST

import gsdist

EXPERIMENT = """study = "yeast.zarr"
[models.gblup]
kind = "gblup"
[cv]
folds = 10
repeats = 1
"""


def write_inputs(folder):
    dosage, phenotypes = yeast.load()
    markers = dosage.shape[1]
    properties = {"iid": phenotypes.index, "chromosome": ["1"] * markers}
    to_bed(folder / "yeast.bed", 2 * dosage, properties | {"bp_position": np.arange(markers) + 1})
    phenotypes.columns = phenotypes.columns.str.replace(":", "_")
    phenotypes.to_csv(folder / "traits.tsv", sep="\t", index_label="id", na_rep="NA")
    (folder / "gblup.toml").write_text(EXPERIMENT)


def timed(folder, program, arguments):
    start = time.perf_counter()
    subprocess.run([*program, *arguments.split()], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def mean_fold_pearson(cv):
    """Averaged over folds, as JanusX reports it, and not pooled."""
    folds, predicted = cv["fold"].to_numpy()[0], cv["predicted"].to_numpy()[:, 0, 0]
    observed, predicted = pd.DataFrame(cv["observed"].to_numpy().T), pd.DataFrame(predicted.T)
    return np.mean([observed[folds == k].corrwith(predicted[folds == k]) for k in np.unique(folds)])


def compare(folder, jx):
    imported = timed(folder, GSDIST, "import yeast.bed --phenotypes traits.tsv -o yeast.zarr")
    run = timed(folder, GSDIST, "run gblup.toml -o results.zarr --workers 0")
    pearson = mean_fold_pearson(gsdist.open_results(folder / "results.zarr")["cv"])
    print(f"gsdist: import {imported:.2f} s, run {run:.2f} s, Pearson r {pearson:.4f}", flush=True)
    peer = timed(folder, [jx], "gs -bfile yeast -p traits.tsv -BLUP -cv 10 -t 1 -o janusx")
    summary = json.loads((folder / "janusx" / "yeast.gs.model" / "summary.json").read_text())
    pearson = np.mean([trait["pearsonr_cv_mean"] for trait in summary["summary_rows"]])
    print(f"JanusX: {peer:.2f} s, Pearson r {pearson:.4f}")
    print(f"speed-up: {peer / (imported + run):.1f} with the import, {peer / run:.1f} without")


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as temporary:
        write_inputs(Path(temporary))
        compare(Path(temporary), sys.argv[1] if len(sys.argv) > 1 else "jx")
