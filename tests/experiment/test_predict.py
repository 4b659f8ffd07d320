import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gsdist
from gsdist.cli import app
from gsdist.models import MODELS

QUICK = {
    "sklearn": {"estimator": "sklearn.linear_model.Ridge"},
    "random_forest": {"n_estimators": 5},
    "bayes_b": {"n_iter": 60, "burn_in": 20},
    "kernel_rvm": {"kernel": "gaussian", "gamma": [0.001, 0.01]},
    "bagged_rvm": {"interactions": True, "n_estimators": 6},
}


@pytest.fixture(scope="module")
def trained(cross, tmp_path_factory, vcf_text):
    """Every model's results on calls with gaps, and a VCF of those calls in disguise."""
    folder, rng = tmp_path_factory.mktemp("trained"), np.random.default_rng(0)
    dosage, phenotypes, markers = cross
    dosage = dosage.mask(rng.random(dosage.shape) < 0.03)
    markers = markers.assign(counted_allele="G", other_allele="A")
    gsdist.create_study(folder / "study.zarr", dosage, phenotypes, markers=markers)
    experiment = {
        "covariates": ["sex"],
        "models": {kind: QUICK.get(kind, {}) for kind in MODELS},
        "consensus": {},
    }
    gsdist.run(experiment, folder / "results.zarr", study=folder / "study.zarr", workers=0)

    shuffled = dosage.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    shuffled.iloc[:, 1::2] = 2 - shuffled.iloc[:, 1::2]
    markers = markers.loc[shuffled.columns]
    markers.loc[markers.index[1::2], ["counted_allele", "other_allele"]] = ["A", "G"]
    text = vcf_text(shuffled.fillna(-1).to_numpy(int), shuffled.index, markers)
    (folder / "candidates.vcf").write_text(text)
    return folder / "results.zarr", folder / "candidates.vcf"


def test_training_samples_in_disguise_get_their_final_values(trained, monkeypatch):
    for kind in set(MODELS) - {"sklearn", "random_forest", "gbm", "svr"}:
        monkeypatch.setattr(MODELS[kind], "fit", lambda *_, kind=kind: pytest.fail(f"{kind} refit"))
    ranking = gsdist.predict(*trained, std=True).set_index(["trait", "sample"]).sort_index()
    final = gsdist.open_results(trained[0])["final"]
    expected = final["predicted"].to_series().unstack("model")
    np.testing.assert_allclose(ranking[expected.columns], expected, atol=1e-6)
    for name in ("std", "reliability"):
        stored = final[name].sel(model="gblup").values.ravel()
        np.testing.assert_allclose(ranking[f"gblup:{name}"], stored, atol=1e-5)


@pytest.mark.parametrize("lowest", [False, True])
def test_the_command_ranks_by_mean_rank(trained, tmp_path, lowest):
    options = ["-o", tmp_path / "r.csv", "--trait", "b", *["--lowest"] * lowest]
    printed = CliRunner().invoke(app, ["predict", *map(str, [*trained, *options])]).stdout
    ranking = pd.read_csv(tmp_path / "r.csv")
    assert ranking.columns.tolist() == ["trait", "sample", "rank", *MODELS, "consensus"]
    assert ranking["rank"].tolist() == list(range(1, 81))
    mean_rank = ranking[list(MODELS)].rank(ascending=lowest).mean(axis=1)
    assert (mean_rank.diff().dropna() > -0.2).all()  # the file's rounding may move a tie
    shown = [name for name in ranking["sample"] if name in printed]
    assert shown == [*ranking["sample"][:20], *ranking["sample"][-20:]]
    assert "genetic part" in printed


@pytest.mark.parametrize("lowest", [["b"], "b"])
def test_less_may_be_better_in_one_trait_alone(trained, lowest):
    ranking = gsdist.predict(*trained, lowest=lowest, model="gblup")
    assert ranking.columns.tolist() == ["trait", "sample", "rank", "gblup"]
    values = ranking.set_index("trait")["gblup"]
    assert values["a"].is_monotonic_decreasing
    assert values["b"].is_monotonic_increasing


def test_the_command_says_which_way_and_by_what_it_ranks(trained, tmp_path):
    options = ["-o", tmp_path / "r.csv", "--lowest-in", "b"]
    printed = CliRunner().invoke(app, ["predict", *map(str, [*trained, *options])]).stdout
    assert "Top 20 for 'a', where highest is best" in printed
    assert "Top 20 for 'b', where lowest is best" in printed
    assert "Ranked by the consensus of auto" in printed


def test_mistakes_are_explained(trained, cross, tmp_path):
    with pytest.raises(gsdist.UserError, match=r"no trait 'A'. Did you mean 'a'"):
        gsdist.predict(*trained, traits="A")
    with pytest.raises(gsdist.UserError, match=r"no trait 'B'. Did you mean 'b'"):
        gsdist.predict(*trained, lowest=["B"])
    with pytest.raises(gsdist.UserError, match=r"no model 'gblop'. Did you mean 'gblup'"):
        gsdist.predict(*trained, model="gblop")
    with pytest.raises(gsdist.UserError, match="is a result store"):
        gsdist.predict(trained[0], trained[0])
    cross[0].iloc[:, :30].to_csv(tmp_path / "few.csv")
    with pytest.raises(gsdist.UserError, match=r"few\.csv"):
        gsdist.predict(trained[0], tmp_path / "few.csv", tmp_path / "ranking.csv")
    with pytest.raises(gsdist.UserError, match="would replace an input"):
        gsdist.predict(*trained, output=trained[1])
    assert not (tmp_path / "ranking.csv").exists()


def test_many_untested_samples_stay_out_of_the_shared_matrices(cross, tmp_path, monkeypatch):
    monkeypatch.setattr("gsdist.experiment.plan._MOST_UNTESTED_IN_PANEL", 10)
    dosage, y = cross[0], cross[1]["a"].iloc[::2]
    study, store = tmp_path / "study.zarr", tmp_path / "results.zarr"
    gsdist.create_study(study, dosage, y.to_frame(), markers=cross[2])
    experiment = {"models": {"rkhs": {}, "auto": {}}, "cv": {"folds": 3}, "markers": {}}
    results = gsdist.run(experiment, store, study=study, workers=0)
    assert results["training"]["in_panel"].values.tolist() == [True, False] * 40
    assert results["cv"]["predicted"].notnull().all()
    final = results["final"]["predicted"].sel(trait="a").to_pandas().T
    alone = MODELS["rkhs"]().fit(dosage.loc[y.index], y).predict(dosage)
    np.testing.assert_allclose(final["rkhs"], alone, atol=1e-6)
    ranking = gsdist.predict(store, study).set_index("sample").loc[final.index]
    np.testing.assert_allclose(ranking[final.columns], final, atol=1e-6)
