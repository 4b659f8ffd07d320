"""Every `sh`, `python` and `toml` block of the manual runs, in order, on small simulated files.

Blocks marked `console` need downloads, peers or minutes, and are not run.
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import gsdist
from gsdist.experiment.loading import load_experiment
from gsdist.models import build_model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "experiments/README.md"]
EXPERIMENT = 'study = "study.zarr"\n[models.gblup]\n[cv]\nfolds = 3\n'


def blocks(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def files(tmp_path_factory, vcf_text):
    """What the examples suppose that a user has."""
    folder = tmp_path_factory.mktemp("files")
    study = gsdist.simulate(folder / "study.zarr", samples=60, markers=120, traits=1)
    for name in "calls", "genotypes", "candidates":
        text = vcf_text(study.read(), study.samples, study.markers)
        (folder / f"{name}.vcf.gz").write_bytes(gzip.compress(text.encode()))
    pd.DataFrame(study.read(), study.samples, study.markers.index).to_csv(folder / "geno.csv")
    study.markers[["chromosome", "position"]].to_csv(folder / "map.csv")
    for name in "pheno", "phenotypes", "ebv":
        study.phenotypes.to_csv(folder / f"{name}.csv")
    study.phenotypes.to_excel(folder / "field.xlsx")
    random = np.random.default_rng(0)
    for year, save in (2012, "csv"), (2013, "xlsx"):
        levels = {"Variety": study.samples, "Site": ["north", "south"], "Water": ["wet", "dry"]}
        plots = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
        genetic = study.phenotypes.loc[plots["Variety"], "trait1"].to_numpy()
        plots[["yield", "height"]] = genetic[:, None] + random.normal(10, 0.5, (len(plots), 2))
        plots["Year"] = year
        write = plots.to_csv if save == "csv" else plots.to_excel
        write(folder / f"plots_{year}.{save}", index=False)
    for name in "experiment", "wheat", "barley":
        (folder / f"{name}.toml").write_text(EXPERIMENT)
    gsdist.run(folder / "experiment.toml", folder / "results.zarr")

    configs = shutil.copytree(ROOT / "cluster_configs", folder / "path/to/gsdist/cluster_configs")
    settings = yaml.safe_load((configs / "slurm.yaml").read_text())
    settings["jobqueue"]["slurm"] |= {"cores": 2, "n-workers": 2, "interface": "lo"}
    (configs / "slurm.yaml").write_text(yaml.safe_dump(settings))
    return folder


def check_toml(text):
    settings = load_experiment({"study": "study.zarr"} | tomllib.loads(text), None).model_dump()
    for label, model in settings["models"].items():
        build_model(model.pop("kind", None) or label, model)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples_run(page, files, tmp_path):
    if page.name == "cluster.md" and "GSDIST_SCRATCH_SLURM" not in os.environ:
        pytest.skip("there is no scratch Slurm: run the tests through .ci/slurm")
    folder = shutil.copytree(files, tmp_path / "work")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, text in blocks(page):
        if language == "toml":
            check_toml(text)
            continue
        for made in re.findall(r"-o (\S+\.zarr)", text):
            shutil.rmtree(folder / made, ignore_errors=True)
        for made in re.findall(r"-o (\S+\.csv)", text):
            (folder / made).unlink(missing_ok=True)
        command = ["bash", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{text}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
