"""`auto` beside the single models, on real and simulated data.

    python experiments/benchmarks/default_model.py FOLDER [DATA_SET ...]
    python experiments/benchmarks/default_model.py --glmnet     # needs R with glmnet

FOLDER gets the studies and results, and a second call resumes.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yeast

import gsdist
from gsdist.models import Auto
from gsdist.spreadsheet import write_csv

SINGLE = ["gblup", "rkhs", "bayes_b", "lasso", "elastic_net", "pls", "basis_rvm", "kernel_rvm"]
MODELS = {kind: {} for kind in ["auto", *SINGLE]} | {"bagged_rvm": {"interactions": True}}


def from_files(genotypes, phenotypes, study):
    data = yeast.testdata() / "data"
    gsdist.import_study(data / genotypes, study, phenotypes=data / phenotypes)


def from_trials(genotypes, plots, study, **roles):
    fit = gsdist.estimate_breeding_values(yeast.testdata() / "data" / plots, **roles)
    write_csv(fit.values.reset_index(), study.with_suffix(".csv"))
    from_files(genotypes, study.with_suffix(".csv").resolve(), study)


def simulated(loci, study):
    sizes = {"samples": 800, "markers": 5000, "traits": 4, "loci": loci, "interactions": 0}
    gsdist.simulate(study, population="outbred", heritability=0.5, seed=2027 + loci, **sizes)


barley = partial(
    from_trials,
    "barley_cap/geno.csv.gz",
    "barley_cap/traits.txt",
    traits=["grain yield", "plant height", "heading date"],
    variety="line",
    trial="trial",
)
drops = partial(
    from_trials,
    "maize_drops/geno.csv.gz",
    "maize_drops/plots.csv",
    traits=["grain.yield", "anthesis", "plant.height", "grain.weight"],
    variety="Variety_ID",
    trial=["Site", "year"],
)
maize = partial(from_files, "maize_282/mdp_genotype_test.hmp.txt", "maize_282/mdp_traits.txt")
DATA_SETS = {
    "wheat": (partial(from_files, "wheat/geno.csv.gz", "wheat/pheno.csv"), {"column": "set"}),
    "barley_cap": (barley, {"folds": 5}),
    "maize_282": (maize, {"folds": 10, "repeats": 2}),
    "maize_drops": (drops, {"folds": 5}),
    **{f"{loci}_loci": (partial(simulated, loci), {"folds": 5}) for loci in (3, 30, 300, 5000)},
}


def compare(folder, names):
    table = {}
    for name in names:
        (make, cv), study = DATA_SETS[name], folder / f"{name}.zarr"
        if not study.exists():
            make(study)
        experiment = {"study": study, "models": MODELS, "cv": cv}
        scores = gsdist.run(experiment, folder / f"{name}-results.zarr")["cv"]
        r = scores["pearson"].mean(["trait", "repeat"]).to_series()
        coverage = scores["coverage"].sel(model="auto").mean().item()
        table[name] = {**r, "gap": r["auto"] - r.drop("auto").max(), "coverage": coverage}
    print(pd.DataFrame(table).round(4).to_string())


def beside_glmnet():
    from linear_against_peers import glmnet_lasso_seconds
    from threadpoolctl import threadpool_limits

    dosage, phenotypes = yeast.load()
    seconds = []
    Auto().fit(dosage[:100], dosage[:100, :9].sum(axis=1))  # loads the compiled code
    for y in phenotypes.to_numpy().T[::8]:
        train = np.flatnonzero(~np.isnan(y) & (np.arange(len(y)) % 10 > 0))
        X, start = dosage[train].astype(float), time.process_time()
        with threadpool_limits(1):
            Auto().fit(X, y[train])
        seconds.append([time.process_time() - start, glmnet_lasso_seconds(X, y[train])])
    ours, peer = np.mean(seconds, axis=0)
    print(f"auto {ours:.2f} s, tuned glmnet lasso {peer:.2f} s, over {len(seconds)} traits")


if __name__ == "__main__":
    if sys.argv[1] == "--glmnet":
        beside_glmnet()
    else:
        compare(Path(sys.argv[1]), sys.argv[2:] or DATA_SETS)
