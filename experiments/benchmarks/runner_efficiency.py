"""Parallel efficiency and the runner's overhead, on yeast cross-validation. Needs two idle cores.

    python experiments/benchmarks/runner_efficiency.py [REPEATS]

Times are of the whole command, from start to exit. Overhead is all the time of the workers' cores
that was not spent in fits or their shared work: start-up, scheduling, transfer and writing.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import yeast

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


def timed_run(folder, workers):
    """The command's seconds, and the largest resident size of any of its processes."""
    command = [sys.executable, "-m", "gsdist", "run", "e.toml", "-o", f"{workers}.zarr"]
    started, peak = time.perf_counter(), 0
    driver = psutil.Popen([*command, f"--workers={workers}"], cwd=folder, stdout=subprocess.DEVNULL)
    while True:
        try:
            assert driver.wait(2) == 0
            return time.perf_counter() - started, peak
        except psutil.TimeoutExpired:
            family = [driver, *driver.children(recursive=True)]
            peak = max(peak, *(process.memory_info().rss for process in family))


def main(folder, repeats):
    dosage, phenotypes = yeast.load()
    gsdist.create_study(folder / "yeast.zarr", dosage, phenotypes, samples=phenotypes.index)
    (folder / "e.toml").write_text(EXPERIMENT.format(repeats=repeats))
    seconds = {}
    for workers in (1, 2):
        seconds[workers], peak = timed_run(folder, workers)
        run = gsdist.open_results(folder / f"{workers}.zarr").attrs["runs"][-1]
        overhead = seconds[workers] * workers / run["fit_seconds"] - 1
        print(
            f"{workers} worker(s): {run['fits']:,} fits, {seconds[workers]:.1f} s, fitting for "
            f"{run['fit_seconds'] / workers:.1f} s; overhead {overhead:.1%}; "
            f"largest process {peak / 1e9:.2f} GB"
        )
    print(f"Parallel efficiency: {seconds[1] / (2 * seconds[2]):.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 3)
