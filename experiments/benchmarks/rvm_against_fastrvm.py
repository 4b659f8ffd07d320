"""The RVM estimators beside fastrvm, on one core, at 1,000 steps each.

    pip install fastrvm
    OPENBLAS_CORETYPE=SkylakeX python experiments/benchmarks/rvm_against_fastrvm.py [--study]

Name your processor's best kernel in OPENBLAS_CORETYPE: left to itself, fastrvm's OpenBLAS picks a
slow one on new processors. `--study` times a sample of the fits of yeast_paper.toml instead.
"""

import sys
import time
from functools import partial

import fastrvm
import numpy as np
import pandas as pd
import yeast
from threadpoolctl import threadpool_info, threadpool_limits

from gsdist.models import BasisRVM, KernelRVM

STEPS = 1000
TRAITS = ["Lithium_Chloride", "Maltose", "YPD", "Caffeine", "Copper", "Tunicamycin"]


class PeerBasisRVM:
    """fastrvm's estimator takes kernels only, so the markers go straight to its solver."""

    def fit(self, X, y):
        bindings = fastrvm._sparsebayes_bindings
        solver = bindings.SparseBayes(
            bindings.Likelihood.Gaussian, STEPS, True, False, False, True, False, 0.1
        )
        found = solver.inference(X, y)
        self.n_iter_ = found["n_iter"]
        self.weights = np.zeros(X.shape[1] + 1)
        self.weights[found["relevant_idx"].ravel()] = found["mean"].ravel()
        return self

    def predict(self, X):
        return X @ self.weights[:-1] + self.weights[-1]


peer_kernel_rvm = partial(fastrvm.RVR, noise_std_init=0.1, max_iter=STEPS, fit_intercept=True)


def measure(model, X, y, train, test, runs=1):
    """CPU seconds from a float64 array to a fitted model, the kernel's computation included."""
    arguments, seconds = (X[train], y[train]), []
    for _ in range(runs):
        start = time.process_time()
        model.fit(*arguments)
        seconds.append(time.process_time() - start)
    r2 = np.corrcoef(model.predict(X[test]), y[test])[0, 1] ** 2
    return {"seconds": np.median(seconds), "steps": model.n_iter_, "r2": r2}


def split(y, size, seed):
    observed = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(y)))
    size = size or len(observed) * 9 // 10
    return np.sort(observed[:size]), observed[size:]


def compare(X, phenotypes):
    shuffled = np.ascontiguousarray(X[:, np.random.default_rng(0).permutation(X.shape[1])])
    gaussian = KernelRVM("gaussian", gamma=2e-4, max_iter=STEPS, tol=0)
    basis = BasisRVM(penalty=0, max_iter=STEPS, tol=0)
    cases = [
        ("Gaussian kernel", X, None, gaussian, peer_kernel_rvm(gamma=2e-4), TRAITS),
        ("Linear basis", X, 500, basis, PeerBasisRVM(), TRAITS[:3]),
        ("Linear basis, shuffled", shuffled, 500, basis, PeerBasisRVM(), TRAITS[:3]),
    ]
    table = {}
    for name, markers, size, ours, peer, traits in cases:
        for seed, trait in enumerate(traits):
            y = phenotypes[trait].to_numpy()
            data = markers, y, *split(y, size, seed)
            table[name, "gsdist", trait] = measure(ours, *data, runs=5)
            table[name, "fastrvm", trait] = measure(peer, *data)
    means = pd.DataFrame(table).T.groupby(level=[0, 1]).mean().unstack()
    means["speed-up", ""] = means["seconds", "fastrvm"] / means["seconds", "gsdist"]
    print(means.round(3).to_string())


def extrapolate_study(X, phenotypes):
    cases = [("linear basis", PeerBasisRVM(), None, 4600, 2)]
    cases += [("linear kernel", peer_kernel_rvm(kernel="linear"), None, 4600, 4)]
    cases += [
        (f"Gaussian {g}", peer_kernel_rvm(gamma=g), None, 4600, 4) for g in (1e-4, 2e-4, 3e-4)
    ]
    cases += [("ensemble member", PeerBasisRVM(), 500, 1200, 2)]
    random, total = np.random.default_rng(0), 0
    for name, peer, size, fits, sample in cases:
        traits = [
            phenotypes[t].to_numpy() for t in random.choice(phenotypes.columns, sample, False)
        ]
        seconds = np.mean([measure(peer, X, y, *split(y, size, 0))["seconds"] for y in traits])
        total += seconds * fits
        print(f"{name}: {fits} fits of {seconds:.2f} s (mean of {sample})")
    print(f"fastrvm would need {total:,.0f} CPU seconds")


if __name__ == "__main__":
    dosage, phenotypes = yeast.load()
    print("BLAS kernels:", {pool.get("architecture") for pool in threadpool_info()} - {None})
    with threadpool_limits(1):
        (extrapolate_study if "--study" in sys.argv else compare)(dosage.astype(float), phenotypes)
