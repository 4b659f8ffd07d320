import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from gsdist.analysis import scores
from gsdist.variables import SCORES


@given(st.integers(0, 10**6), st.integers(5, 200))
def test_scores_match_scipy_and_scikit_learn_on_the_complete_pairs(seed, n):
    rng = np.random.default_rng(seed)
    y = 1e3 + rng.normal(size=n)
    fit = 0.5 * y + rng.normal(size=n)
    result = scores([np.nan, 1, *y], [1, np.nan, *fit])
    assert result["r2"] == pytest.approx(metrics.r2_score(y, fit))
    assert result["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, fit))
    assert result["pearson"] == pytest.approx(stats.pearsonr(y, fit).statistic)
    assert result["slope"] == pytest.approx(stats.linregress(fit, y).slope)
    signs = np.sign(y[:, None] - y) * np.sign(fit[:, None] - fit)
    assert result["kendall"] == pytest.approx(signs.sum() / (n * (n - 1)))


def test_top_overlap_counts_the_shared_top_tenth():
    y = np.arange(20.0)
    assert scores(y, np.where(y == 19, -1, y))["top_overlap"] == 0.5


def test_a_constant_prediction_gains_nothing_from_a_sorted_file():
    result = scores(np.arange(100.0), np.full(100, 0.1))
    assert result["top_overlap"] == pytest.approx(0.1)
    assert np.isnan([result["pearson"], result["kendall"], result["slope"]]).all()


def test_coverage_counts_observations_within_the_95_percent_interval():
    assert scores([1.9, 2.0, -1.9, 9], [0, 0, 0, 0], [1, 1, 1, np.nan])["coverage"] == 2 / 3
    assert np.isnan(scores([1, 2], [1, 2])["coverage"])


@pytest.mark.parametrize("observed", [[], [np.nan], [1.0], [2.0, 2.0]])
def test_too_little_data_gives_nan_without_a_warning(observed):
    result = scores(observed, np.arange(len(observed)))
    assert tuple(result) == SCORES
    assert np.isnan(result["r2"])
