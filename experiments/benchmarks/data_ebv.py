"""The trial model beside lme4, and `gsdist ebv` on a trial set of the size in Scutari's slides.

    GSDIST_TESTDATA=FOLDER python experiments/benchmarks/data_ebv.py [--rscript Rscript]

Both fits start from a table in memory, on one core. gsdist's time includes EBVs and their errors.
"""

import argparse
import os
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from usage import GSDIST, measure

from gsdist.data import read_table
from gsdist.data.reml import fit_trials

FULL = "y ~ treatment + (1|variety:treatment) + (1|variety:trial) + (1|trial)"
LME4 = """
suppressMessages(library(lme4))
plots <- read.csv("plots.csv", colClasses = c("numeric", rep("factor", 3)))
seconds <- replicate({repeats}, system.time(fit <<- lmer({formula}, plots))[["elapsed"]])
cat(min(seconds), sort(as.data.frame(VarCorr(fit))$vcov))
"""


def slides_sized(rng, plots=133_000, varieties=1189, trials=769):
    """About 43 varieties to a trial, in two replicates under two treatments, with some lost."""
    entries = np.array([rng.choice(varieties, 46, replace=False) for _ in range(trials)])
    cell, treatment, _ = np.unravel_index(
        rng.choice(entries.size * 4, plots, replace=False), (entries.size, 2, 2)
    )
    variety, trial = entries.ravel()[cell], cell // entries.shape[1]
    y = 6 + treatment + rng.normal(0, 0.5, (varieties, 2))[variety, treatment]
    y += rng.normal(0, 0.3, entries.size)[cell] + rng.normal(0, 1.5, trials)[trial]
    y += rng.normal(0, 0.6, plots)
    return pd.DataFrame({"y": y, "variety": variety, "trial": trial, "treatment": treatment})


def compare(name, plots, formula, rscript, repeats):
    def fit():
        codes = (pd.factorize(plots[factor])[0] for factor in ("variety", "trial", "treatment"))
        return fit_trials(plots["y"].to_numpy(), *codes)

    ours = min(timeit.repeat(fit, number=1, repeat=repeats))
    plots.to_csv("plots.csv", index=False)
    script = LME4.format(repeats=repeats, formula=formula)
    theirs, *variances = map(float, subprocess.check_output([rscript, "-e", script]).split())
    gap = np.abs(np.sort(fit().variances)[: len(variances)] / variances - 1).max()
    print(
        f"{name:12} gsdist {ours:.3f} s, lme4 {theirs:.3f} s: {theirs / ours:.1f} times as fast; "
        f"variances within {gap:.3%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    rscript = parser.parse_args().rscript
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    data = Path(os.environ["GSDIST_TESTDATA"], "data")
    maize, barley = map(
        read_table, (data / "maize_drops/plots.csv", data / "barley_cap/traits.txt")
    )
    columns = ["y", "variety", "trial", "treatment"]
    maize["trial"] = maize["Site"] + maize["year"].astype(str)
    maize = maize[["grain.yield", "Variety_ID", "trial", "treatment"]].set_axis(columns, axis=1)
    barley = barley[["grain yield", "line", "trial"]].assign(none=0).set_axis(columns, axis=1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.chdir(folder)
        compare("maize_drops", maize.dropna(), FULL, rscript, 5)
        compare("barley_cap", barley.dropna(), "y ~ (1|variety) + (1|trial)", rscript, 5)
        compare("simulated", slides_sized(np.random.default_rng(0)), FULL, rscript, 1)
        roles = [
            "--trait",
            "y",
            "--variety",
            "variety",
            "--trial",
            "trial",
            "--treatment",
            "treatment",
        ]
        print("The command:", measure(*GSDIST, "ebv", "plots.csv", *roles, "-o", "ebv.csv"))


if __name__ == "__main__":
    main()
