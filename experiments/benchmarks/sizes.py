"""Every command and every estimator on studies of many shapes, with peak memory.

    python experiments/benchmarks/sizes.py FOLDER SHAPE ... [--models KIND ...] [--only PART ...]

`commands` times each command, and its Python function once that is imported. `estimators` fits each
model to every trait and predicts every sample, on one core: by `gsdist run`, and from an array in
Python. `cv` runs a 5-fold experiment with `--models` on two workers. Each step is a process of its
own. FOLDER keeps the studies between calls.
"""

import argparse
import os
import shutil
import sys
import time
from pathlib import Path

import yeast
from usage import GSDIST, measure

OUTBRED = {"traits": 1, "population": "outbred"}
SIMULATED = {
    "tiny": {"samples": 100, "markers": 500, "traits": 1},
    "missing": {"samples": 2000, "markers": 20_000, "missing": 0.05, **OUTBRED},
    "fractional": {"samples": 2000, "markers": 20_000, "fractional": True, **OUTBRED},
    "traits": {"samples": 300, "markers": 2000, "traits": 1000},
    "large": {"samples": 10_000, "markers": 100_000, "loci": 100, **OUTBRED},
    "tall": {"samples": 100_000, "markers": 5000, "loci": 100, **OUTBRED},
}
QUICK = ["gblup", "basis_rvm"]
EVERY = (
    "auto gblup rkhs basis_rvm kernel_rvm bagged_rvm lasso elastic_net pls bayes_b "
    "markov_blanket stepwise random_forest gbm svr sklearn"
)
SETTINGS = {"sklearn": {"estimator": "sklearn.linear_model.Ridge"}}
HERE = Path(__file__).resolve().parent


def in_new_process(call):
    code = f"import sys; sys.path.insert(0, {str(HERE)!r}); import sizes; sizes.{call}"
    return measure(sys.executable, "-c", code)


def timed_call(name, arguments, options):
    import gsdist

    function, start = getattr(gsdist, name), time.perf_counter()
    function(*arguments, **options)
    Path("seconds").write_text(str(time.perf_counter() - start))


def both_ways(title, line, call, makes=""):
    """Print the seconds and GB of a command line, and of a call that leaves its own seconds."""
    shutil.rmtree(makes, ignore_errors=True)
    command = measure(*GSDIST, *line)
    shutil.rmtree(makes, ignore_errors=True)
    python = in_new_process(call)
    print(
        f"  {title}: command {command.seconds:.1f} s, {command.total_gb:.2f} GB; "
        f"Python {float(Path('seconds').read_text()):.2f} s, {python.total_gb:.2f} GB",
        flush=True,
    )


def step(line, function, *arguments, makes="", **options):
    line = line.split() if isinstance(line, str) else line
    both_ways(line[0], line, f"timed_call{function, arguments, options}", makes)


def write_raw_files():
    """A simulated study as a breeder would have it: genotypes, and two plots of each sample."""
    import numpy as np
    import pandas as pd
    from data_scale import write_plink

    import gsdist

    study = gsdist.open_study("study.zarr")
    if study.dtype.kind == "f":
        frame = pd.DataFrame(study.read(), study.samples, study.markers.index)
        frame.to_csv("calls.csv")
    else:
        write_plink(study)
    study.phenotypes.to_csv("pheno.csv")
    plots = pd.concat(dict.fromkeys("AB", study.phenotypes), names=["site"])
    (plots + np.random.default_rng(0).normal(0, 0.5, plots.shape)).to_csv("plots.csv")


def ebv(plots, traits, variety, trial):
    roles = [f"--variety={variety}", *(f"--trial={name}" for name in trial)]
    line = ["ebv", plots, "-o", "ebv.csv", *roles, *(f"--trait={name}" for name in traits)]
    options = {"traits": traits, "variety": variety, "trial": trial}
    step(line, "estimate_breeding_values", plots, "ebv.csv", **options)


def import_study(genotypes, phenotypes, study):
    line = ["import", genotypes, "--phenotypes", phenotypes, "-o", study]
    step(line, "import_study", genotypes, study, phenotypes=phenotypes, makes=study)


def make_study(shape):
    """Times the commands that lead to study.zarr."""
    if options := SIMULATED.get(shape):
        flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in options.items()]
        line = ["simulate", "-o", "study.zarr", *flags]
        step(line, "simulate", "study.zarr", makes="study.zarr", **options)
        in_new_process("write_raw_files()")
        ebv("plots.csv", [f"trait{n + 1}" for n in range(options["traits"])], "sample", ["site"])
        genotypes = "calls.csv" if "fractional" in options else "calls.bed"
        import_study(genotypes, "pheno.csv", "imported.zarr")
        return
    data = yeast.testdata() / "data" / shape
    if shape == "maize_drops":
        ebv(str(data / "plots.csv"), ["grain.yield"], "Variety_ID", ["Site", "year"])
    phenotypes = "ebv.csv" if shape == "maize_drops" else str(data / "pheno.csv")
    import_study(str(data / "geno.csv.gz"), phenotypes, "study.zarr")


def write_experiment(kinds, **tables):
    import tomli_w

    models = {kind: SETTINGS.get(kind, {}) for kind in kinds}
    settings = {"study": "study.zarr", "models": models, **tables}
    if Path.cwd().name == "wheat":  # its column `set` holds folds
        settings["traits"] = ["env1", "env2", "env4", "env5"]
    Path("e.toml").write_text(tomli_w.dumps(settings))


def commands(kinds):
    write_experiment(kinds, cv={"folds": 5}, markers={"bootstraps": 20})
    step("run e.toml -o r.zarr", "run", "e.toml", "r.zarr", makes="r.zarr")
    step("status r.zarr", "status", "r.zarr")
    step("export r.zarr predictions -o p.csv", "export", "r.zarr", "predictions", "p.csv")
    step("predict r.zarr study.zarr -o rank.csv", "predict", "r.zarr", "study.zarr", "rank.csv")
    step("report r.zarr -o r.html", "write_report", "r.zarr", "r.html")
    if Path.cwd().name == "tiny":  # one has its own study, and the other repeats `run`
        step("demo -o demo", "demo", "demo", makes="demo")
        step("scaling e.toml -o s.zarr", "scaling", "e.toml", "s.zarr", makes="s.zarr")


def save_arrays():
    import numpy as np

    from gsdist.data import clean, open_study

    study = open_study("study.zarr")
    cleaned = clean(study)
    np.save("X.npy", cleaned.dosage)
    np.save("Y.npy", study.phenotypes.drop(columns="set", errors="ignore").iloc[cleaned.samples])


def timed_fits(kind):
    import numpy as np
    from threadpoolctl import threadpool_limits

    from gsdist.models import Panel, build_model

    X, Y, model = np.load("X.npy"), np.load("Y.npy"), build_model(kind, SETTINGS.get(kind, {}))
    with threadpool_limits(1):
        model.fit(X[:40, :200], np.arange(40)).predict(X[:5, :200])  # loads the compiled code
        start, panel = time.perf_counter(), Panel(X)
        for y in Y.T:
            model.fit(panel.take(~np.isnan(y)), y[~np.isnan(y)]).predict(panel.take())
    Path("seconds").write_text(str(time.perf_counter() - start))


def estimators(kinds):
    in_new_process("save_arrays()")
    for kind in kinds:
        write_experiment([kind])
        line = ["run", "e.toml", "-o", "r.zarr", "--workers=0"]
        both_ways(kind, line, f"timed_fits({kind!r})", makes="r.zarr")


def cv(kinds):
    import gsdist

    write_experiment(kinds, cv={"folds": 5})
    shutil.rmtree("r.zarr", ignore_errors=True)
    print(f"  run: {measure(*GSDIST, 'run', 'e.toml', '-o', 'r.zarr', '--workers=2')}")
    scores = gsdist.open_results("r.zarr")["cv"].dataset[["r2", "seconds"]]
    print(scores.mean(set(scores.dims) - {"model"}).to_pandas().round(3).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, estimators, cv)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("shapes", nargs="+", choices=[*SIMULATED, "wheat", "maize_drops"])
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--only", nargs="+", choices=parts, default=["commands", "estimators"])
    options = parser.parse_args()
    for shape in options.shapes:
        print(shape, flush=True)
        (options.folder / shape).mkdir(parents=True, exist_ok=True)
        os.chdir(options.folder / shape)
        if not Path("study.zarr").exists():
            make_study(shape)
        for part in options.only:
            parts[part](options.models or (EVERY.split() if part == "estimators" else QUICK))
