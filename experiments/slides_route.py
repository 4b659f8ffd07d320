"""Scutari's (2012) route on public data: trials, EBVs, cleaning, six models, aggregated ranks.

    GSDIST_TESTDATA=FOLDER python experiments/slides_route.py OUTPUT [CASE ...]

His own barley data is not available. The cases are barley (Barley CAP and the Triticeae Toolbox),
and maize (DROPS, Millet et al. 2019) with both treatments and with the watered plots alone.
Each leaves its EBVs, study, results, ranking and report in OUTPUT/CASE. A second call resumes.
"""

import os
import sys
from pathlib import Path

import pandas as pd

import gsdist
from gsdist.spreadsheet import write_csv

EXPERIMENT = Path(__file__).with_suffix(".toml")
MAIZE_PLOTS = {"traits": "grain.yield", "variety": "Variety_ID", "trial": ["Site", "year"]}


def barley(data, folder):
    source = data / "barley_cap"
    fit = gsdist.estimate_breeding_values(
        source / "traits.txt", traits="grain yield", variety="line", trial="trial"
    )
    return fit, source / "geno.csv.gz", source / "map.csv"


def maize(data, folder):
    """Both treatments share one mixed model, and each gets its EBVs."""
    source = data / "maize_drops"
    plots = source / "plots.csv"
    fit = gsdist.estimate_breeding_values(plots, **MAIZE_PLOTS, treatment="treatment")
    return fit, source / "geno.csv.gz", source / "map.csv.gz"


def maize_watered(data, folder):
    source = data / "maize_drops"
    plots = pd.read_csv(source / "plots.csv", dtype=str, keep_default_na=False)
    plots[plots["treatment"] == "watered"].to_csv(folder / "plots.csv", index=False)
    fit = gsdist.estimate_breeding_values(folder / "plots.csv", **MAIZE_PLOTS)
    return fit, source / "geno.csv.gz", source / "map.csv.gz"


CASES = {case.__name__: case for case in (barley, maize, maize_watered)}


def follow_route(case, data, folder):
    folder.mkdir(parents=True, exist_ok=True)
    ebv, study, store = folder / "ebv.csv", folder / "study.zarr", folder / "results.zarr"
    fit, genotypes, marker_map = CASES[case](data, folder)
    write_csv(fit.values.reset_index(), ebv)
    gsdist.import_study(genotypes, study, phenotypes=ebv, marker_map=marker_map, force=True)
    results = gsdist.run(EXPERIMENT, store, study=study)
    ranking = gsdist.predict(store, genotypes, folder / "ranking.csv")

    samples, markers = results["training"]["dosage"].shape
    print(f"\n{case}: {samples:,} varieties and {markers:,} markers after cleaning")
    correlations = {
        "in sample": results["final"]["in_sample_pearson"].to_series(),
        "cross-validated": results["cv"]["pearson"].mean("repeat").to_series(),
    }
    print(pd.DataFrame(correlations).round(3).to_string())
    print(ranking.groupby("trait").head(5).round(2).to_string(index=False))
    print("Report:", gsdist.write_report(results, folder / "report.html"))


if __name__ == "__main__":
    cases = sys.argv[2:] or list(CASES)
    if len(sys.argv) < 2 or "GSDIST_TESTDATA" not in os.environ or not set(cases) <= set(CASES):
        sys.exit(f"{__doc__}\nThe cases are {', '.join(CASES)}.")
    for case in cases:
        follow_route(case, Path(os.environ["GSDIST_TESTDATA"], "data"), Path(sys.argv[1], case))
