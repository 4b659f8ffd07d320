"""Kill a run 20 times at random moments, resume it each time, and compare with an unbroken run.

    python experiments/benchmarks/runner_kills.py

Each kill is a SIGKILL of the driver, alone or with its workers. The experiment grows by a few
repeats and bootstraps each time, so kills also meet extensions and the summaries of a run.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import xarray as xr

import gsdist

KILLS, LONGEST_LIFE = 20, 12.0
EXPERIMENT = """
study = "study.zarr"
[models.gblup]
[models.basis_rvm]
[models.bagged_rvm]
interactions = true
n_estimators = 16
[consensus]
[cv]
repeats = {repeats}
[markers]
bootstraps = {bootstraps}
"""


def start(folder, output, size):
    (folder / "e.toml").write_text(EXPERIMENT.format(repeats=size, bootstraps=20 * size))
    command = [sys.executable, "-m", "gsdist", "run", "e.toml", "-o", output, "--workers", "2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=folder, process_group=0, **quiet)


def main(folder):
    gsdist.simulate(folder / "study.zarr", samples=400, markers=2000, traits=4, missing=0.01)
    chance, kills, size, done = random.Random(0), 0, 2, 0
    while kills < KILLS:
        size += 1
        life = chance.uniform(0.5, LONGEST_LIFE)
        driver = start(folder, "broken.zarr", size)
        try:
            assert driver.wait(life) == 0
        except subprocess.TimeoutExpired:
            chance.choice([os.kill, os.killpg])(driver.pid, signal.SIGKILL)
            driver.wait()
            kills += 1
            if (folder / "broken.zarr").exists():
                state = gsdist.status(folder / "broken.zarr")
                done, total = state.count("done"), state.count("total")
                print(f"kill {kills:2} after {life:4.1f} s: {done:,} of {total:,} fits saved")
    assert done, "No run lived long enough to save a fit. Try again on an idle machine."
    for output in ("broken.zarr", "unbroken.zarr"):
        assert start(folder, output, size).wait() == 0
    broken, unbroken = (gsdist.open_results(folder / f"{n}.zarr") for n in ("broken", "unbroken"))
    assert set(broken.children) == set(unbroken.children)
    for group in unbroken.children:
        pair = (tree[group].to_dataset() for tree in (broken, unbroken))
        xr.testing.assert_equal(
            *(d.drop_vars(["seconds", "worker"], errors="ignore") for d in pair)
        )
    print(f"After {KILLS} kills, every array but `seconds` and `worker` is equal, bit for bit.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
