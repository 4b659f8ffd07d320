"""Parallel efficiency and the runner's overhead, on yeast cross-validation. Needs two idle cores.

    python experiments/benchmarks/runner_efficiency.py [REPEATS]

Times are of the whole command, from start to exit. Overhead is all the time of the workers' cores
that was not spent in fits or their shared work: start-up, scheduling, transfer and writing.
"""

import sys
import tempfile
from pathlib import Path

import yeast
from usage import GSDIST, measure

import gsdist

EXPERIMENT = """
study = "yeast.zarr"
[models.basis]
kind = "basis_rvm"
penalty = 0
[models.gaussian]
kind = "kernel_rvm"
kernel = "gaussian"
gamma = 2e-4
[cv]
repeats = {repeats}
"""


def main(folder, repeats):
    dosage, phenotypes = yeast.load()
    gsdist.create_study(folder / "yeast.zarr", dosage, phenotypes, samples=phenotypes.index)
    (folder / "e.toml").write_text(EXPERIMENT.format(repeats=repeats))
    seconds = {}
    for workers in (1, 2):
        options = ["-o", f"{workers}.zarr", "--workers", workers]
        usage = measure(*GSDIST, "run", "e.toml", *options, cwd=folder)
        seconds[workers] = usage.seconds
        run = gsdist.open_results(folder / f"{workers}.zarr").attrs["runs"][-1]
        overhead = seconds[workers] * workers / run["fit_seconds"] - 1
        print(f"{workers} worker(s), {run['fits']:,} fits: {usage}; overhead {overhead:.1%}")
    print(f"Parallel efficiency: {seconds[1] / (2 * seconds[2]):.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5)
