import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gsdist import analysis
from gsdist.errors import UserError
from gsdist.variables import SCORES


def results_of(observed, predicted):
    """A `cv` group from observed (trait, sample) and predicted (trait, model, repeat, sample)."""
    dims = ("trait", "model", "repeat")
    values = {name: np.empty(predicted.shape[:3]) for name in SCORES}
    for at in np.ndindex(predicted.shape[:3]):
        for name, value in analysis.scores(observed[at[0]], predicted[at]).items():
            values[name][at] = value
    cv = xr.Dataset(
        {name: (dims, value) for name, value in values.items()},
        {"trait": list("tuvw")[: len(observed)], "model": list("abc")[: predicted.shape[1]]},
    )
    cv["predicted"] = (*dims, "sample"), predicted
    cv["adjusted"] = ("trait", "repeat", "sample"), np.stack([observed] * predicted.shape[2], 1)
    return xr.DataTree.from_dict({"cv": cv})


def noisy(noise, traits=2, repeats=2, n=400, seed=0):
    rng = np.random.default_rng(seed)
    genetic = rng.normal(size=(traits, n))
    errors = rng.normal(size=(traits, len(noise), 1, n)) * np.reshape(noise, (-1, 1, 1))
    predicted = genetic[:, None, None] + errors + 0.05 * rng.normal(size=(repeats, n))
    return genetic + rng.normal(size=(traits, n)), predicted


@pytest.mark.parametrize("score", analysis.CHOICE_SCORES)
def test_the_margin_matches_a_bootstrap_over_samples(score):
    observed, predicted = noisy([0.5, 0.8])
    rng, gaps = np.random.default_rng(1), []
    for _ in range(1000):
        drawn = rng.integers(400, size=400)
        y, fit = observed[:, None, None, drawn], predicted[..., drawn]
        if score == "r2":
            values = 1 - ((y - fit) ** 2).mean(axis=-1) / y.var(axis=-1)
        else:
            values = (stats.zscore(y, axis=-1) * stats.zscore(fit, axis=-1)).mean(axis=-1)
            values **= 2 if score == "pearson_squared" else 1
        gaps.append(values[:, 0].mean() - values[:, 1].mean())
    table = analysis.compare_models(results_of(observed, predicted), score)
    assert table.loc["b", "margin"] == pytest.approx(1.96 * np.std(gaps), rel=0.08)


def test_an_equal_model_contends_and_a_worse_one_does_not():
    table = analysis.compare_models(results_of(*noisy([0.3, 0.3, 1.0])))
    assert table["contender"].to_dict() == {"a": True, "b": True, "c": False}
    assert table["traits_won"].sum() == 2


def test_more_repeats_of_the_same_samples_do_not_narrow_the_margin():
    observed, predicted = noisy([0.3, 0.5], repeats=1)
    once, often = (results_of(observed, predicted.repeat(times, 2)) for times in (1, 9))
    pd.testing.assert_frame_equal(analysis.compare_models(once), analysis.compare_models(often))


def test_a_model_does_not_win_by_lacking_the_hard_trait():
    observed, predicted = noisy([0.1, 0.6], traits=3)
    observed[2] = np.random.default_rng(5).normal(size=400)
    predicted[2, 1] = predicted[0, 0, 1] = np.nan
    table = analysis.compare_models(results_of(observed, predicted))
    assert table.index.tolist() == ["a", "b"]
    assert table["margin"].notna().all()


def test_mean_and_spread_are_over_repeats():
    results = results_of(*noisy([0.3, 0.5], repeats=3))
    r2 = results["cv"]["r2"].to_numpy()
    np.testing.assert_allclose(analysis.accuracy_table(results), r2.mean(axis=2))
    np.testing.assert_allclose(analysis.accuracy_spread(results), r2.std(axis=2, ddof=1))
    with pytest.raises(UserError, match="unknown score"):
        analysis.accuracy_table(results, "auc")


@given(st.integers(0, 10**6), st.integers(3, 12), st.integers(3, 8))
def test_friedman_matches_scipy_with_ties(seed, n_traits, n_models):
    table = np.random.default_rng(seed).integers(0, 6, (n_traits, n_models))
    test = analysis.friedman_nemenyi(pd.DataFrame(table))
    assert (test.statistic, test.p_value) == pytest.approx(tuple(stats.friedmanchisquare(*table.T)))
    joined = np.eye(n_models, dtype=bool)
    for first, last in test.groups():
        joined[first : last + 1, first : last + 1] = True
    np.testing.assert_array_equal(joined, test.nemenyi >= 0.05)


def test_nemenyi_matches_scikit_posthocs():
    table = pd.DataFrame(
        [[50, 40, 30, 45], [60, 60, 20, 50], [30, 10, 20, 25], [70, 65, 60, 72], [40, 30, 30, 30]]
    )
    table.loc[5] = [55, 50, 35, 40]
    test = analysis.friedman_nemenyi(table)
    # scikit_posthocs.posthoc_nemenyi_friedman(table), version 0.20.0
    expected = [0.18328658, 0.00651168, 0.4659439, 0.60780871, 0.94411091, 0.27863888]
    pairs = test.nemenyi.loc[range(4), range(4)].to_numpy()[np.triu_indices(4, 1)]
    np.testing.assert_allclose(pairs, expected, atol=1e-7)
    # The studentised range of four means is 3.633 at 5%, and 3.633 / √2 = 2.569.
    assert test.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / 36), abs=1e-3)


@pytest.fixture
def paper(testdata):
    return pd.read_csv(testdata / "reference/yeast_published.csv", index_col="trait")


RVMS = ["rvm_linear_basis", "rvm_linear_kernel", "rvm_gaussian"]


def test_the_papers_table_2(paper):
    test = analysis.friedman_nemenyi(paper[["grinberg_svm", *RVMS]])
    assert f"{test.p_value:.0e}" == "1e-21"
    # scikit_posthocs.posthoc_nemenyi_friedman, version 0.20.0
    expected = [2.9455e-12, 0.00776705, 0.12864544]
    np.testing.assert_allclose(test.nemenyi.loc["grinberg_svm", RVMS], expected, rtol=1e-3)


def test_the_papers_figure_1(paper):
    table = analysis.heritability_correlations(paper[RVMS], paper)
    assert table["narrow_h2"].round(2).tolist() == [0.93, 0.57, 0.87]
    assert (table.loc[RVMS[1:], "difference"] < 0).all()


def test_published_scores_are_compared_on_shared_traits():
    ours = pd.Series({"t": 0.5, "u": 0.2, "v": 0.9})
    theirs = pd.DataFrame({"svm": {"t": 0.4, "u": 0.25, "w": 0.0}})
    row = analysis.compare_published(ours, theirs).loc["svm"]
    assert row.tolist() == pytest.approx([2, 0.325, 0.35, 1, -0.05, 0.1])
