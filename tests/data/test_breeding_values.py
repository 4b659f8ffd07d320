import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from typer.testing import CliRunner

from gsdist.cli import app
from gsdist.data import estimate_breeding_values
from gsdist.data.reml import fit_trials
from gsdist.errors import UserError


def simulated_plots(seed, spreads=(1, 0.7, 2), treatments=2, plots=120):
    rng = np.random.default_rng(seed)
    variety, trial, treatment = (rng.permutation(np.arange(plots) % n) for n in (9, 5, treatments))
    y = 50 + 3 * treatment + rng.normal(size=plots)
    y += spreads[0] * rng.normal(size=(9, treatments))[variety, treatment]
    y += (
        spreads[1] * rng.normal(size=(9, 5))[variety, trial]
        + spreads[2] * rng.normal(size=5)[trial]
    )
    return y, variety, trial, treatment


def dense_model(y, variety, trial, treatment):
    """The textbook form: from variances to the REML deviance, P and the fixed effects."""
    width = treatment.max() + 1
    x = np.eye(width)[treatment]
    zs = (
        np.eye(9 * width)[variety * width + treatment],
        np.eye(45)[variety * 5 + trial],
        np.eye(5)[trial],
    )

    def at(variances):
        v = sum(s * z @ z.T for s, z in zip(variances, (*zs, np.eye(len(y))), strict=True))
        inverse = np.linalg.inv(v)
        fixed = np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
        p = inverse - inverse @ x @ fixed
        return (
            np.linalg.slogdet(v)[1] + np.linalg.slogdet(x.T @ inverse @ x)[1] + y @ p @ y,
            p,
            fixed @ y,
        )

    return at, zs


@given(st.integers(0, 999), st.tuples(*[st.sampled_from([0, 0.3, 1, 10])] * 3), st.integers(1, 3))
def test_no_nearby_variances_are_likelier(seed, spreads, treatments):
    plots = simulated_plots(seed, spreads, treatments, plots=70)
    fit, (at, _) = fit_trials(*plots), dense_model(*plots)
    bounds = [(0, None)] * 3 + [(1e-3, None)]
    best = minimize(lambda variances: at(variances)[0], fit.variances + 0.01, bounds=bounds)
    assert fit.converged and at(fit.variances)[0] < best.fun + 1e-4


def test_ebvs_and_errors_agree_with_a_dense_solve():
    y, variety, trial, _ = plots = simulated_plots(0)
    fit, (at, zs) = fit_trials(*plots), dense_model(*plots)
    _, p, means = at(fit.variances)
    shares = pd.crosstab(variety, trial, normalize="index").to_numpy()
    weights = np.repeat(np.repeat(np.eye(9), 5, axis=1) * shares.ravel(), 2, axis=0)
    covariance = fit.variances[0] * zs[0].T + fit.variances[1] * weights @ zs[1].T
    prior = fit.variances[0] + fit.variances[1] * (weights**2).sum(axis=1)
    assert_allclose(fit.ebv, means + (covariance @ p @ y).reshape(9, 2))
    assert_allclose(fit.error.ravel() ** 2, prior - np.diag(covariance @ p @ covariance.T))


@pytest.fixture
def plots():
    y, variety, trial, treatment = simulated_plots(1)
    names = {"name": [f"Var {v}" for v in variety], "water": np.array(["dry", "wet"])[treatment]}
    return pd.DataFrame({"y": y, "site": trial // 2, "year": 2020 + trial % 2, **names})


@pytest.fixture
def estimate(tmp_path):
    def run(*frames, **settings):
        paths = [tmp_path / f"{number}.csv" for number in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.to_csv(path, index=False)
        roles = {"traits": "y", "variety": "name", "trial": ["site", "year"], "treatment": "water"}
        return estimate_breeding_values(paths, **roles | settings)

    return run


def test_files_order_and_spelling_change_nothing(plots, estimate):
    rest = plots[100:].assign(name=plots["name"].str.upper().str.replace(" ", ""), extra="x")
    parts = rest.rename(columns=str.upper), plots[:100].sample(frac=1, random_state=0)
    result = estimate(*parts)
    pd.testing.assert_frame_equal(result.values, estimate(plots).values, check_exact=True)
    assert "'Var 0' = 'VAR0'" in result.account[0]
    assert len(estimate(*parts, exact_names=True).values) > 9


def test_a_variety_has_no_ebv_under_a_treatment_that_it_never_had(plots, estimate):
    values = estimate(plots.query("name != 'Var 3' or water == 'wet'")).values
    assert values.isna().sum().to_dict() == {"y:dry": 1, "y:wet": 0}


def test_inseparable_terms_are_dropped_and_named(plots, estimate):
    once = estimate(plots.drop_duplicates(["name", "site", "year"]), treatment=None)
    assert "dropped variety:trial, which these data cannot separate from the res" in once.account[0]
    assert list(once.values) == ["y"] and np.isnan(once.components.loc["y", "variety:trial"])
    single = estimate(plots.assign(site=1, year=1), treatment=None)
    assert "separate from variety." in single.account[0] and "from the mean" in single.account[1]
    assert single.values["y"].corr(plots.groupby("name")["y"].mean()) > 0.999


def test_mistakes_are_named(plots, estimate):
    for frame, settings, message in (
        (plots, {"variety": "nam"}, "0.csv has no column 'nam'. Did you mean 'name'"),
        (plots, {"traits": ["y", "z"]}, "no column 'z'"),
        (plots.assign(y=1), {}, "needs differing values"),
        (plots.drop_duplicates("name"), {}, "one plot for each variety"),
        (plots.assign(y=["lost", *plots["y"][1:]]), {}, "line 2, column 'y': 'lost'"),
        (plots.assign(site=plots["site"][:9]), {}, "line 11 has no 'site'"),
    ):
        with pytest.raises(UserError, match=message):
            estimate(frame, **settings)


def test_the_command_writes_phenotypes_for_import(plots, estimate, load, tmp_path):
    expected = estimate(plots)
    roles = [
        "--trait",
        "y",
        "--variety",
        "name",
        "--trial",
        "site",
        "--trial",
        "year",
        "--treatment",
        "water",
    ]
    command = ["ebv", str(tmp_path / "0.csv"), *roles, "-o"]
    assert "heritability" in CliRunner().invoke(app, [*command, str(tmp_path / "ebv.csv")]).stdout
    study = load("line,m1,m2\nVar 4,0,1\nVar 2,1,2\n", tmp_path / "ebv.csv").study
    assert_allclose(study.phenotypes[["y:dry", "y:wet"]], expected.values.loc[study.samples])
    assert_allclose(pd.read_csv(tmp_path / "ebv.se.csv", index_col=0), expected.errors)
    assert "replace an input" in str(CliRunner().invoke(app, [*command, command[1]]).exception)
