"""Run a yeast experiment on two workers, and set its results beside the published ones.

    python experiments/benchmarks/yeast_study.py paper|auto FOLDER

FOLDER gets the study and the results. Timings mean something only when it is new.
"""

import sys
from pathlib import Path

import pandas as pd
import yeast
from usage import GSDIST, measure

import gsdist

EXPERIMENTS = Path(__file__).resolve().parents[1]


def compare_with_paper(results, published):
    r2 = (results["cv"]["pearson"] ** 2).mean("repeat").to_pandas()
    r2["gaussian"] = r2.filter(like="gaussian").max(axis=1)
    for model in "linear_basis", "linear_kernel", "gaussian":
        paper = published[f"rvm_{model}"]
        gap = r2[model] - paper
        print(
            f"{model}: mean r² {r2[model].mean():.3f}, paper {paper.mean():.3f}; "
            f"furthest below {gap.min():+.3f} ({gap.idxmin()})"
        )
    hits = pd.read_csv(yeast.testdata() / "reference" / "yeast_paper_hits.csv", index_col="marker")
    frequency = results["markers"]["frequency"].to_pandas().T
    print(
        "Correlation with the paper's counts:", hits.corrwith(frequency).dropna().round(3).to_dict()
    )


def compare_with_record(results, published):
    cv = results["cv"].dataset[["r2", "coverage"]].mean("repeat")
    for model in cv["model"].values:
        scores = cv.sel(model=model).to_pandas()
        gap = scores["r2"] - published["grinberg_best"]
        print(
            f"{model}: mean R² {scores['r2'].mean():.4f}, ahead on {(gap > 0).sum()} traits, "
            f"at worst {gap.min():+.3f} ({gap.idxmin()}); coverage {scores['coverage'].mean():.1%}"
        )


def main(name, folder):
    study, output = folder / "yeast.zarr", folder / f"yeast_{name}.zarr"
    if not study.exists():
        files = yeast.testdata() / "data" / "yeast"
        phenotypes = files / "BYxRM_PhenoData.txt"
        gsdist.import_study(files / "BYxRM_GenoData.txt.gz", study, phenotypes=phenotypes)
    experiment = EXPERIMENTS / f"yeast_{name}.toml"
    print(measure(*GSDIST, "run", experiment, "--study", study, "-o", output, "--workers", 2))
    print(sum(path.is_file() for path in output.rglob("*")), "files in the result store")
    compare = compare_with_paper if name == "paper" else compare_with_record
    compare(gsdist.open_results(output), yeast.published())


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    main(sys.argv[1], Path(sys.argv[2]))
