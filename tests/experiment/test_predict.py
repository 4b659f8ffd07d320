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
def trained(cross, tmp_path_factory):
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
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(" ", "\t")
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines.append("\t".join([header, *shuffled.index]))
    for number, (name, calls) in enumerate(shuffled.items()):
        alleles, counts = ("G\tA", 2 - calls) if number % 2 else ("A\tG", calls)
        place = f"{markers.at[name, 'chromosome']}\t{markers.at[name, 'position']:.0f}"
        genotypes = counts.map({0: "0/0", 1: "0/1", 2: "1/1"}).fillna("./.")
        lines.append("\t".join([place, name, alleles, ".\t.\t.\tGT", *genotypes]))
    (folder / "candidates.vcf").write_text("\n".join(lines) + "\n")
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


def test_mistakes_are_explained(trained, cross, tmp_path):
    with pytest.raises(gsdist.UserError, match=r"no trait 'A'. Did you mean 'a'"):
        gsdist.predict(*trained, trait="A")
    cross[0].iloc[:, :30].to_csv(tmp_path / "few.csv")
    with pytest.raises(gsdist.UserError, match=r"few\.csv"):
        gsdist.predict(trained[0], tmp_path / "few.csv", tmp_path / "ranking.csv")
    with pytest.raises(gsdist.UserError, match="would replace the candidates"):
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
