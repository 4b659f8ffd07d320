"""A simulation: the real driver, scheduler and store, with fits that only sleep.

    python experiments/benchmarks/runner_simulation.py --fits 1000000 --sleep 0.1

The 256 slots are threads of four worker processes. The scheduler runs in the driver's process,
as it does with a cluster file, so the memory figure includes it.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
from distributed import Client, LocalCluster

import gsdist
from gsdist.cluster.tuning import DASK_SETTINGS

MODELS, REPEATS, FOLDS = 10, 10, 10


def register_sleeper(seconds):
    from gsdist import models

    class Sleeper:
        probabilistic, size_, n_iter_, converged_ = False, 1, 1, True

        def fit(self, X, y, covariates):
            time.sleep(seconds)

        def predict(self, X):
            return X.index % 7 / 7

        def seconds(self, samples, markers):
            return seconds

        def nothing(self, *_):
            return {}

        parts = details = state = nothing

        def memory_bytes(self, samples, markers):
            return 0

    real = models.build_model
    models.build_model = lambda kind, *rest: Sleeper() if kind == "sleep" else real(kind, *rest)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1_000_000)
    parser.add_argument("--sleep", type=float, default=0.1)
    parser.add_argument("--slots", type=int, default=256)
    parser.add_argument("--samples", type=int, default=1000)
    options = parser.parse_args()
    experiment = {
        "models": {f"sleep{number}": {"kind": "sleep"} for number in range(MODELS)},
        "cv": {"folds": FOLDS, "repeats": REPEATS},
    }
    traits = options.fits // (MODELS * REPEATS * FOLDS)
    threads = options.slots // 4
    with (
        tempfile.TemporaryDirectory() as scratch,
        dask.config.set(DASK_SETTINGS),
        LocalCluster(
            n_workers=4,
            threads_per_worker=threads,
            memory_limit=None,
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        study, store = Path(scratch, "study.zarr"), Path(scratch, "results.zarr")
        gsdist.simulate(study, samples=options.samples, markers=50, traits=traits)
        register_sleeper(options.sleep)
        client.run(register_sleeper, options.sleep)
        started = time.perf_counter()
        results = gsdist.run(experiment, store, study=study, client=client)
        seconds = time.perf_counter() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        fits = sum(int(np.sum(results[group]["done"].values)) for group in ("cv", "final"))
        busy = fits * options.sleep / (seconds * options.slots)  # asleep, not waiting for the GIL
        files = sum(path.is_file() for path in store.rglob("*"))
    print(f"SIMULATION: {fits:,} fits of {options.sleep} s on {options.slots} slots")
    print(f"{seconds:.0f} s from call to return; slots busy {busy:.1%}")
    print(f"driver and scheduler: {time.process_time():.0f} s of CPU, {peak / 1e9:.2f} GB at peak")
    print(f"{files:,} files in the store")


if __name__ == "__main__":
    main()
