"""How long local workers take to start and stop, and a hopeless Slurm job to end a run.

python experiments/benchmarks/cluster_startup.py            # local workers only
.ci/slurm python experiments/benchmarks/cluster_startup.py  # Slurm too
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gsdist

HOPELESS = {
    "refused job": "queue: nowhere",
    "job that can never start": "walltime: 9-00:00:00",
    "job that dies at start": "python: /opt/gone/python",
}


def run_seconds(folder, *options, status=0):
    output = tempfile.mkdtemp(dir=folder)
    command = [sys.executable, "-m", "gsdist", "run", "experiment.toml", "-o", output, *options]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return time.perf_counter() - started


def pool_seconds():
    started = time.perf_counter()
    with gsdist.connect(workers=2) as pool:
        pool.wait_for_workers()
        ready = time.perf_counter()
    return ready - started, time.perf_counter() - ready


def show(what, seconds):
    print(f"{what:40} {statistics.median(seconds):6.2f} s")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    starts, stops = zip(*(pool_seconds() for _ in range(5)), strict=True)
    show("start two local workers", starts)
    show("stop them", stops)

    gsdist.simulate(folder / "study.zarr", samples=100, markers=500, traits=1)
    (folder / "experiment.toml").write_text(
        'study = "study.zarr"\n[models.gblup]\n[models.basis_rvm]\n[cv]\n'
    )
    run_seconds(folder)  # compiles
    for workers in ("0", "2"):
        seconds = [run_seconds(folder, "--workers", workers) for _ in range(3)]
        show(f"100 x 500 study, --workers {workers}", seconds)

    for what, line in HOPELESS.items() if "GSDIST_SCRATCH_SLURM" in os.environ else ():
        (folder / "slurm.yaml").write_text(f"slurm:\n  cores: 1\n  memory: 2GB\n  {line}\n")
        show(f"error for a {what}", [run_seconds(folder, "--cluster", "slurm.yaml", status=1)])
