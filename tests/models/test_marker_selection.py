import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gsdist.models import MarkovBlanket, Stepwise


def problem(seed, samples=80, markers=25):
    random = np.random.default_rng(seed)
    X = random.binomial(2, 0.4, (samples, markers)).astype(float)
    X[:, 0] = X[:, 1] + X[:, 2] + random.integers(2, size=samples)  # a proxy for two causes
    covariate = X[:, 3] + random.normal(size=samples)
    y = X[:, 1:5] @ [1.5, 1.5, -1.0, 0.5] + covariate + random.normal(size=samples)
    return X, y, covariate


def least_squares(X, y, covariate, markers):
    design = np.column_stack([np.ones(len(y)), covariate, X[:, markers]])
    effects = np.linalg.lstsq(design, y)[0]
    return np.square(y - design @ effects).sum(), effects[2:]


def p_value(X, y, covariate, given, marker):
    without, full = (least_squares(X, y, covariate, m)[0] for m in (given, [*given, marker]))
    free = len(y) - len(given) - 3
    return stats.f.sf((without - full) / full * free, 1, free)


def best_addition(X, y, covariate, chosen):
    others = [m for m in range(X.shape[1]) if m not in chosen]
    return min(others, key=lambda m: least_squares(X, y, covariate, [*chosen, m])[0])


def iamb_by_refitting(data, alpha):
    blanket = []
    while p_value(*data, blanket, best := best_addition(*data, blanket)) < alpha:
        blanket.append(best)
    while blanket:
        p = [p_value(*data, [k for k in blanket if k != m], m) for m in blanket]
        if max(p) < alpha:
            break
        del blanket[np.argmax(p)]
    return blanket


@given(st.integers(0, 1000), st.sampled_from([25, 100]), st.booleans())
def test_stepwise_matches_refitting(seed, markers, fractional):
    data, chosen = problem(seed, markers=markers), []
    data[0][:] += fractional * np.random.default_rng(seed).normal(0, 0.1, data[0].shape)
    for _ in range(8):
        chosen.append(best_addition(*data, chosen))
    model = Stepwise(8).fit(*data)
    assert model.selected_.tolist() == chosen
    np.testing.assert_allclose(model.coef_[chosen], least_squares(*data, chosen)[1], atol=1e-8)


@given(st.integers(0, 1000), st.sampled_from([0.001, 0.05, 0.2]))
def test_blanket_matches_refitting(seed, alpha):
    data = problem(seed)
    assert MarkovBlanket(alpha).fit(*data).selected_.tolist() == iamb_by_refitting(data, alpha)


def test_blanket_drops_a_proxy_that_entered_first():
    data = problem(0, samples=600)
    assert Stepwise(1).fit(*data).selected_.tolist() == [0]
    assert set(MarkovBlanket(1e-4).fit(*data).selected_) == {1, 2, 3, 4}


@pytest.mark.parametrize("model", [Stepwise(), MarkovBlanket()])
def test_tuning_keeps_the_causes_and_little_else(model):
    X, y, covariate = problem(1, samples=400, markers=1000)
    model.fit(np.hstack([X, X, 2 - X]), y, covariate)
    assert {1, 2, 3, 4} <= set(model.selected_) and model.size_ <= 7
    assert model.selected_.max() < 1000  # of identical markers, the first


def test_intervals_allow_for_a_selection_that_fits_noise():
    random = np.random.default_rng(0)
    X, y = random.binomial(2, 0.3, (1200, 5000)), random.normal(size=1200)
    model = MarkovBlanket(0.01).fit(X[:200], y[:200])
    mean, std = model.predict(X[200:], return_std=True)
    assert model.score(X[:200], y[:200]) > 0.7
    assert 0.9 < np.mean(np.abs(y[200:] - mean) < 1.96 * std) < 0.99
