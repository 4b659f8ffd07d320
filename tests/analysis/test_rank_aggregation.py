from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gsdist.analysis import consensus, kendall_matrix
from gsdist.errors import UserError


def ahead(values, weights):
    """The weight of the models that put a before b."""
    return np.tensordot(weights, values[:, :, None] > values[:, None, :], 1)


def distance(order, table):
    return np.tril(table[np.ix_(order, order)], -1).sum()


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(2, 6), st.booleans())
def test_kemeny_matches_brute_force(seed, n, n_models, weighted):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 8, (n_models, n)).astype(float)  # with ties
    weights = rng.random(n_models) if weighted else np.ones(n_models)
    table = ahead(values, weights)
    least = min(distance(order, table) for order in permutations(range(n)))
    order = np.argsort(consensus(values, "kemeny", weights))
    assert distance(order, table) == pytest.approx(least)


def test_no_single_move_improves_the_local_search():
    rng = np.random.default_rng(0)
    values = rng.normal(size=150) + rng.normal(size=(5, 150))
    table = ahead(values, np.ones(5))
    order = np.argsort(consensus(values, "kemeny"))
    assert distance(order, table) < distance(np.argsort(consensus(values)), table)
    margin = (table - table.T)[np.ix_(order, order)]
    for here, row in enumerate(margin):
        assert np.cumsum(row[here:]).min() >= 0
        assert np.cumsum(row[here::-1]).max() <= 0


def test_kemeny_follows_a_majority_that_the_mean_rank_does_not():
    truth, noise = np.random.default_rng(1).normal(size=(2, 3000))
    expected = consensus([truth])
    assert (consensus([truth, truth, noise], "kemeny") == expected).all()
    assert (consensus([truth, truth, noise]) != expected).any()


def test_mean_rank_uses_ranks_and_weights():
    values = [[1000.0, 1, 2], [1, 3, 2], [1, 3, 2]]
    assert consensus(values).tolist() == [3, 1, 2]
    assert consensus(values, weights=[5, 1, 1]).tolist() == [1, 3, 2]


@pytest.mark.parametrize("method", ["mean", "kemeny"])
def test_a_model_without_values_has_no_say(method):
    assert consensus([[1.0, 3, 2], [np.nan] * 3], method).tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "arguments", [{"method": "median"}, {"weights": [1]}, {"weights": [1, -1]}, {"weights": [0, 0]}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(UserError):
        consensus([[1, 2], [2, 1]], **arguments)


def test_kendall_matrix():
    tau = kendall_matrix([[1, 2, 3, 4], [4, 3, 2, 1], [1, 2, 4, 3], [0, 0, 0, 0]])
    np.testing.assert_allclose(tau[0], [1, -1, 4 / 6, np.nan])
    np.testing.assert_array_equal(tau, tau.T)
