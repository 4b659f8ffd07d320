"""The linear models beside glmnet, pls, BGLR, JanusX and bnlearn, on yeast folds and one core.

    micromamba install -c conda-forge r-glmnet r-pls r-bglr r-bnlearn
    pip install janusx
    python experiments/benchmarks/linear_against_peers.py [lasso elastic_net pls bayes_b ...]

Each time is the CPU time from a float64 matrix in memory to a tuned fit, with nothing shared or
prepared. `--janusx PYTHON` names the interpreter of another environment that holds JanusX.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yeast
from threadpoolctl import threadpool_limits

from gsdist.models import PLS, BayesB, ElasticNet, Lasso, MarkovBlanket

SWEEPS = 3000
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "RAYON")}
R = ["Rscript", str(Path(__file__).resolve().with_name("linear_peers.R"))]
JANUSX_BAYES_B = """
import os, sys, time
import numpy as np
from janusx.pyBLUP.bayes import BayesB
os.chdir(sys.argv[1])
y, sweeps = np.fromfile("y.bin"), int(sys.argv[6])
X = np.fromfile("x.bin").reshape(-1, int(sys.argv[5]))
X -= X[: len(y)].mean(axis=0)
by_marker = np.ascontiguousarray(X[: len(y)].T)
start = time.process_time()
fit = BayesB(y, by_marker, n_iter=sweeps, burnin=sweeps // 5, seed=0)
np.r_[time.process_time() - start, fit[7], X[len(y) :] @ fit[0] + fit[1][0]].tofile("out.bin")
"""


def run_peer(command, name, setting, X, y, test):
    """CPU seconds, the model's size, and its predictions for `test`."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.vstack([X, test]).astype(float).tofile(folder / "x.bin")
        np.asarray(y, float).tofile(folder / "y.bin")
        arguments = map(str, [folder, name, len(X), *test.shape, setting])
        subprocess.run([*command, *arguments], check=True, env=os.environ | ONE_THREAD)
        out = np.fromfile(folder / "out.bin")
    return out[0], out[1], out[2:]


def glmnet_lasso_seconds(X, y):
    """The CPU time of one lasso, tuned by glmnet's five-fold cross-validation."""
    return run_peer(R, "glmnet", 1, X, y, X[:1])[0]


def run_ours(model, X, y, test):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start, model.size_, model.predict(test)


def cases(janusx):
    """Our model, its peers with their one setting, and how many traits to try."""
    bayes_b = {"BGLR": (R, SWEEPS), "JanusX": ([janusx, "-c", JANUSX_BAYES_B], SWEEPS)}
    return {
        "lasso": (Lasso(), {"glmnet": (R, 1)}, 16),
        "elastic_net": (ElasticNet(l1_ratio=0.5), {"glmnet": (R, 0.5)}, 16),
        "pls": (PLS(max_components=20), {"pls": (R, 20)}, 16),
        "bayes_b": (BayesB(n_iter=SWEEPS), bayes_b, 5),
        "markov_blanket": (MarkovBlanket(alpha=0.01), {"bnlearn": (R, 0.01)}, 1),
    }


def compare(X, phenotypes, model, peers, traits):
    programs = {"gsdist": partial(run_ours, model)}
    programs |= {name: partial(run_peer, run, name, value) for name, (run, value) in peers.items()}
    model.fit(X[:200], X[:200, 0] + np.random.default_rng(0).normal(size=200))  # load compiled code
    rows = []
    for seed, trait in enumerate(np.random.default_rng(0).permutation(phenotypes.columns)[:traits]):
        y = phenotypes[trait].to_numpy()
        observed = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(y)))
        test, train = np.split(observed, [len(observed) // 10])
        for program, run in programs.items():
            seconds, size, predicted = run(X[train], y[train], X[test])
            r2 = 1 - np.mean((predicted - y[test]) ** 2) / y[test].var()
            rows.append((program, seconds, size, np.corrcoef(predicted, y[test])[0, 1], r2))
    table = pd.DataFrame(rows, columns=["program", "seconds", "size", "pearson", "r2"])
    means = table.groupby("program", sort=False).mean()
    pearson = table["pearson"].to_numpy().reshape(traits, -1)
    means["gap_se"] = pd.DataFrame(pearson - pearson[:, :1]).sem().to_numpy()  # of r, paired
    return means.assign(slower=means["seconds"] / means.loc["gsdist", "seconds"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*")
    parser.add_argument("--janusx", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--traits", type=int, help="how many to try, of the 46")
    options = parser.parse_args()
    dosage, phenotypes = yeast.load()
    known = cases(options.janusx)
    with threadpool_limits(1):
        for kind in options.kinds or known:
            model, peers, traits = known[kind]
            traits = options.traits or traits
            means = compare(dosage.astype(float), phenotypes, model, peers, traits)
            print(f"\n{kind}, mean of {traits} trait(s)\n{means.round(4).to_string()}", flush=True)
