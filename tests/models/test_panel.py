"""The fast paths against NumPy and SciPy, on every coding."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from gsdist.models import Panel
from gsdist.models.distances import column_products
from gsdist.models.products import MarkerMatrix

CODINGS = [[0, 1], [0, 2], [0, 1, 2], [-1, 0, 1], [-1, 1], range(5), [1], [0, 100], [0, 0.5, 300]]


@st.composite
def genotypes(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(1, 70)), draw(st.sampled_from([1, 7, 64, 300, 2100]))
    X = random.choice(draw(st.sampled_from(CODINGS)), shape)
    if draw(st.booleans()):  # linkage
        drawn = (random.random(shape) < 0.03) * np.arange(shape[1])
        X = np.take_along_axis(X, np.maximum.accumulate(drawn, axis=1), 1)
    X = X.astype(draw(st.sampled_from([X.dtype, np.float32, np.float64])))
    return np.asfortranarray(X) if draw(st.booleans()) else X, random


@settings(max_examples=80)
@given(genotypes(), st.booleans())
def test_products(drawn, replace):
    X, random = drawn
    rows = random.choice(len(X), 1 + len(X) // 2, replace=replace)
    v, dense = random.normal(size=len(rows)), X[rows].astype(float)
    markers = MarkerMatrix(Panel(X).take(rows))
    np.testing.assert_allclose(markers.product(v), v @ dense, atol=1e-8)
    np.testing.assert_allclose(markers.squares, (dense**2).sum(axis=0), atol=1e-8)
    np.testing.assert_array_equal(markers.column(X.shape[1] - 1), dense[:, -1])


@settings(max_examples=80)
@given(genotypes(), st.sampled_from([(), (1,), (5,)]), st.sampled_from([0, 0.1, 0.6, 1]))
def test_rows_times_effects(drawn, columns, share_used):
    X, random = drawn
    rows, effects = random.choice(len(X), 150), random.normal(size=(X.shape[1], *columns))
    effects[random.random(len(effects)) >= share_used] = 0
    found = Panel(X).take(rows).times(effects)
    np.testing.assert_allclose(found, X[rows].astype(float) @ effects, atol=1e-8, strict=True)


@settings(max_examples=80)
@given(genotypes())
def test_distances(drawn):
    X, _ = drawn
    panel, other = Panel(X), Panel(X[::2, ::-1])
    close = {"rtol": 1e-5, "atol": 1e-5 * X.shape[1] * np.ptp(X) ** 2 * (panel.levels is None)}
    np.testing.assert_allclose(panel.distances, cdist(X, X, "sqeuclidean"), **close)
    expected = cdist(X[::2, ::-1], X, "sqeuclidean")
    np.testing.assert_allclose(other.take().distances(panel.take()), expected, **close)
    few = X[:, :50].astype(float)
    np.testing.assert_allclose(column_products(panel.dosage[:, :50]), few.T @ few, **close)
