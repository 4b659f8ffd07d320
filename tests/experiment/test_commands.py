"""The commands, as a user calls them, and the tables they write."""

import json
import resource

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import gsdist
from gsdist.cli import app
from gsdist.cluster import Capacity
from gsdist.experiment.estimate import Costs
from gsdist.experiment.loading import load_experiment
from gsdist.experiment.plan import Plan
from gsdist.models import heritability

ODD = ["=1+1", "a/b", "[red]$x$\x1b[2J"]


def call(*arguments):
    result = CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_version_is_printed():
    assert call("--version") == f"gsdist {gsdist.__version__}\n"


def test_the_demo_finds_planted_loci_and_names_its_report(command, tmp_path):
    demo = command("demo", "-o", "d")
    printed, messages = demo.communicate(timeout=300)
    assert demo.returncode == 0, messages
    assert printed.splitlines()[-1] == "Report: d/report.html"
    assert (tmp_path / "d" / "report.html").stat().st_size > 10_000
    results = gsdist.open_results(tmp_path / "d" / "results.zarr")
    assert results["cv"]["r2"].min() > 0.2
    assert f"{results['cv']['r2'].sel(model='auto').mean().item():.3f}" in printed
    truth = xr.open_zarr(tmp_path / "d" / "cross.zarr", group="truth", consolidated=False)
    planted = truth["locus_marker"].to_series().rename("marker").reset_index("trait")
    planted.to_csv(tmp_path / "planted.csv", index=False)
    options = ["-o", tmp_path / "found.csv", "--qtl", tmp_path / "planted.csv"]
    assert "of 18 known QTL" in call("export", tmp_path / "d" / "results.zarr", "loci", *options)
    assert pd.read_csv(tmp_path / "found.csv")["found"].mean() > 0.6


def test_tables_hold_the_cubes_values_and_odd_names_stay_text(cross, tmp_path):
    dosage, phenotypes, _ = cross
    traits = phenotypes[["a", "b", "a"]].set_axis(ODD, axis=1)
    gsdist.create_study(tmp_path / "s.zarr", dosage, traits)  # with no map
    (tmp_path / "e.toml").write_text(
        'study = "s.zarr"\n[models."@x-1"]\nkind = "gblup"\n[cv]\nfolds = 3\nrepeats = 2\n'
        "[markers]\nbootstraps = 10\ntraits = ['a/b']"
    )
    store = tmp_path / "r.zarr"
    printed = call("run", tmp_path / "e.toml", "-o", store, "--workers", 0)
    assert "[red]$x$\\x1b[2J" in printed
    state = json.loads(call("status", store, "--json"))
    assert (state["state"], state["parts"]["cv"]["done"]) == ("complete", 18)
    tables = {}
    for name in ("scores", "predictions", "markers", "loci"):
        call("export", store, name, "-o", tmp_path / "t.csv")
        tables[name] = pd.read_csv(tmp_path / "t.csv")
    cv, final, markers = (
        xr.open_zarr(store, group=group, consolidated=False) for group in ("cv", "final", "markers")
    )
    assert tables["scores"]["trait"].unique().tolist() == ["'=1+1", *ODD[1:]]
    np.testing.assert_allclose(tables["scores"]["r2"], cv["r2"].values.ravel())
    np.testing.assert_allclose(
        tables["predictions"]["predicted"], final["predicted"].values.ravel()
    )
    votes = np.bincount(markers["chosen"].values.ravel() + 1, minlength=121)[1:]
    np.testing.assert_allclose(tables["markers"]["frequency"], votes / 10)
    columns = ["trait", "rank", "marker", "chromosome", "position", "frequency", "effect"]
    assert tables["loci"].columns[:7].tolist() == columns
    assert tables["loci"]["marker"].isin(dosage.columns).all()


def test_a_missing_table_says_how_to_get_it(run_here, tmp_path):
    run_here(models={}, markers={"bootstraps": 2})
    with pytest.raises(gsdist.UserError, match=r"Add \[cv\]"):
        gsdist.export(tmp_path / "results.zarr", "scores")


def test_details_are_padded_by_model(run_here):
    models = {"gblup": {}, "auto": {}}
    details = run_here(models=models)["details"].to_dataset()
    assert details["weight"].sel(model="gblup").isnull().all()
    assert (details["weight"].sel(model="auto").sum("member") > 0).all()
    assert (details["member_name"].sel(model="auto") != "").all()
    assert (details["interaction_markers"].sel(model="gblup") == -1).all()


def test_a_dry_run_counts_fits_and_writes_nothing(study, tmp_path):
    text = "[models.gblup]\n[models.rkhs]\n[cv]\nrepeats = 30\n[markers]"
    (tmp_path / "e.toml").write_text(text)
    printed = call("run", tmp_path / "e.toml", "-o", tmp_path / "r", "--study", study, "--dry-run")
    for words in ("2,006 fits", "1,200 cross-validation", "core-hours", "memory per worker"):
        assert words in printed
    assert [path.name for path in tmp_path.iterdir()] == ["e.toml"]


@pytest.fixture(scope="module")
def tall(tmp_path_factory):
    path = tmp_path_factory.mktemp("tall") / "tall.zarr"
    gsdist.simulate(path, samples=30_000, markers=10, traits=1)
    return path


def test_what_cannot_fit_is_refused_under_a_memory_cap(tall, command, tmp_path):
    (tmp_path / "e.toml").write_text("[models.gblup]\n[models.rkhs]")
    capped = command(
        *("run", "e.toml", "-o", "r.zarr", "--study", tall),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9)),
    )
    _, message = capped.communicate(timeout=120)
    assert capped.returncode == 1
    assert "GB for model 'rkhs', but has 4.0 GB" in message
    assert [path.name for path in tmp_path.iterdir()] == ["e.toml"]


def test_a_large_study_pays_for_no_heritability_that_it_does_not_need(tall, run_here):
    plan = Plan(load_experiment({"models": {"basis_rvm": {}}}, tall))
    assert Costs(plan).refusal(Capacity(1, 10**9)) is None
    assert run_here(study=tall, models={"basis_rvm": {}})["traits"]["narrow_h2"].isnull().all()
    results = run_here(study=tall, models={"basis_rvm": {}, "gblup": {}})
    expected = heritability(plan.study.read(), plan.study.phenotypes["trait1"])
    assert results["traits"]["narrow_h2"].item() == pytest.approx(expected)
