"""Every command and every estimator on studies of many shapes, with peak memory.

    python experiments/benchmarks/sizes.py FOLDER SHAPE ... [--models KIND ...] [--only PART ...]

Each step is a process of its own. `commands` times the command line and `api` the same functions in
a Python session that has already imported them. `estimators` times one fit and prediction of each
model on nine tenths of the samples, from a plain array, on one core. `cv` runs a 5-fold experiment
with `--models`. FOLDER keeps the studies between calls.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yeast
from usage import GSDIST, measure

SIMULATED = {
    "tiny": "--samples 100 --markers 500 --traits 1",
    "missing": "--samples 2000 --markers 20000 --traits 1 --population outbred --missing 0.05",
    "fractional": "--samples 2000 --markers 20000 --traits 1 --population outbred --fractional",
    "traits": "--samples 300 --markers 2000 --traits 1000",
    "large": "--samples 10000 --markers 100000 --traits 1 --population outbred --loci 100",
    "tall": "--samples 100000 --markers 5000 --traits 1 --population outbred --loci 100",
}


def arguments_that_make(shape):
    """The command lines that lead to study.zarr."""
    if shape in SIMULATED:
        return [f"simulate -o study.zarr {SIMULATED[shape]}".split()]
    data = yeast.testdata() / "data" / shape
    load = ["import", data / "geno.csv.gz", "-o", "study.zarr", "--phenotypes"]
    if shape == "wheat":
        return [[*load, data / "pheno.csv", "--text", "set"]]
    roles = ["--trait=grain.yield", "--variety=Variety_ID", "--trial=Site", "--trial=year"]
    return [["ebv", data / "plots.csv", *roles, "-o", "ebv.csv"], [*load, "ebv.csv"]]


def write_experiment(kinds, extra=""):
    tables = "".join(f"[models.{kind}]\n" for kind in kinds)
    Path("e.toml").write_text(f'study = "study.zarr"\n{tables}[cv]\nfolds = 5\n{extra}')
    shutil.rmtree("r.zarr", ignore_errors=True)


def command(*arguments):
    usage = measure(*GSDIST, *arguments)
    print(f"  gsdist {arguments[0]}: {usage}", flush=True)


def commands(kinds):
    write_experiment(kinds, "[markers]\nbootstraps = 20\n")
    command("run", "e.toml", "-o", "r.zarr")
    command("status", "r.zarr")
    command("export", "r.zarr", "predictions", "-o", "predictions.csv")
    command("predict", "r.zarr", "study.zarr", "-o", "ranking.csv")
    command("report", "r.zarr", "-o", "report.html")


def api(kinds):
    import gsdist

    write_experiment(kinds, "[markers]\nbootstraps = 20\n")
    for function, *arguments in [
        (gsdist.run, "e.toml", "r.zarr"),
        (gsdist.status, "r.zarr"),
        (gsdist.export, "r.zarr", "predictions", "predictions.csv"),
        (gsdist.predict, "r.zarr", "study.zarr", "ranking.csv"),
        (gsdist.write_report, "r.zarr", "report.html"),
    ]:
        start = time.perf_counter()
        function(*arguments)
        print(f"  gsdist.{function.__name__}: {time.perf_counter() - start:.1f} s", flush=True)


def cv(kinds):
    import gsdist

    write_experiment(kinds)
    command("run", "e.toml", "-o", "r.zarr", "--workers", 2)
    scores = gsdist.open_results("r.zarr")["cv"].dataset[["r2", "seconds"]]
    print(scores.mean(set(scores.dims) - {"model"}).to_pandas().round(3).to_string())


def estimator(kind):
    import resource

    import numpy as np
    from threadpoolctl import threadpool_limits

    from gsdist.models import build_model

    X, y = np.load("X.npy"), np.load("y.npy")
    cut, params = len(y) * 9 // 10, {"estimator": "sklearn.linear_model.Ridge"}
    model = build_model(kind, params if kind == "sklearn" else {})
    with threadpool_limits(1):
        model.fit(X[:40, :200], y[:40]).predict(X[:5, :200])  # loads the compiled code
        start = time.perf_counter()
        model.fit(X[:cut], y[:cut]).predict(X[cut:])
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"  {kind}: {seconds:.2f} s, {peak / 1e6:.2f} GB", flush=True)


def arrays():
    import numpy as np

    from gsdist.data import clean, open_study

    study = open_study("study.zarr")
    cleaned = clean(study)
    y = study.phenotypes.to_numpy()[cleaned.samples, 0]
    np.save("X.npy", cleaned.dosage[~np.isnan(y)])
    np.save("y.npy", y[~np.isnan(y)])


def in_new_process(call):
    code = f"import sys; sys.path.insert(0, {str(HERE)!r}); import sizes; sizes.{call}"
    return subprocess.run([sys.executable, "-c", code], check=True)


def estimators(kinds):
    in_new_process("arrays()")
    for kind in kinds:
        in_new_process(f"estimator({kind!r})")


HERE = Path(__file__).resolve().parent
PARTS = {part.__name__: part for part in (commands, api, estimators, cv)}
QUICK = ["gblup", "basis_rvm"]
EVERY = (
    "auto gblup rkhs basis_rvm kernel_rvm bagged_rvm lasso elastic_net pls bayes_b "
    "markov_blanket stepwise random_forest gbm svr sklearn"
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("shapes", nargs="+", choices=[*SIMULATED, "wheat", "maize_drops"])
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS)[:3])
    options = parser.parse_args()
    for shape, steps in [(shape, arguments_that_make(shape)) for shape in options.shapes]:
        print(shape, flush=True)
        (options.folder / shape).mkdir(parents=True, exist_ok=True)
        os.chdir(options.folder / shape)
        for step in [] if Path("study.zarr").exists() else steps:
            command(*step)
        for part in options.only:
            PARTS[part](options.models or (EVERY.split() if part == "estimators" else QUICK))
