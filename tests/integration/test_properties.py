"""What must hold on any table, tried on tables that Hypothesis draws."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from annest import GRNNRegressor, LMMLPRegressor


def examples(count):
    # Every example fits the estimator anew, so sharing the fixture between them is safe.
    checks = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=checks,
    )


@st.composite
def tables(draw):
    """Draw X, y and queries; the inputs are measurements, or ratings with many ties."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    n_rows, n_columns = draw(st.integers(8, 40)), draw(st.integers(1, 4))
    X = rng.normal(size=(n_rows, n_columns))
    if draw(st.booleans()):
        X = np.round(2 * X)
    y = np.sin(X[:, 0]) + X[:, -1] + draw(st.sampled_from([0.1, 1.0])) * rng.normal(size=n_rows)
    return X, y, rng.normal(size=(10, n_columns))


UNITS = st.tuples(st.integers(-8, 8).map(lambda power: 1.7 * 10.0**power), st.integers(-100, 100))


@examples(10)
@given(tables(), st.lists(UNITS, min_size=5, max_size=5))
def test_units_change_only_the_units(regressor, table, units):
    X, y, queries = table
    (y_scale, y_shift), (scale, shift) = units[-1], np.transpose(units[: X.shape[1]])
    expected = regressor.fit(X, y).predict(queries)
    regressor.fit((X + shift) * scale, (y + y_shift) * y_scale)
    found = regressor.predict((queries + shift) * scale) / y_scale - y_shift
    assert_allclose(found, expected, atol=1e-4)


@examples(10)
@given(tables(), st.data())
def test_the_order_of_rows_does_not_matter(regressor, table, data):
    X, y, queries = table
    order = data.draw(st.permutations(range(len(y))))
    expected = regressor.fit(X, y).predict(queries)
    assert_allclose(regressor.fit(X[order], y[order]).predict(queries), expected, atol=1e-6)


@examples(10)
@given(tables(), st.data())
def test_whole_weights_equal_repeated_rows(regressor, table, data):
    X, y, queries = table
    counts = data.draw(arrays(int, len(y), elements=st.integers(0, 4), fill=st.nothing()))
    counts[:4] += 1
    expected = regressor.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(queries)
    assert_allclose(regressor.fit(X, y, counts).predict(queries), expected, atol=1e-6)


NUMBERS = st.floats(-1e12, 1e12)


@examples(60)
@given(
    arrays(float, st.tuples(st.integers(1, 12), st.just(3)), elements=NUMBERS),
    arrays(float, (5, 2), elements=NUMBERS),
    st.sampled_from(["auto", "isotropic"]) | st.floats(1e-6, 1e6),
)
def test_grnn_stays_within_the_range_of_y(table, queries, bandwidth):
    X, y = table[:, :2], table[:, 2]
    found = GRNNRegressor(bandwidth).fit(X, y).predict(np.vstack([X, queries]))
    assert y.min() <= found.min() <= found.max() <= y.max()


@examples(40)
@given(
    tables(),
    st.sampled_from([1, 4, 20, (3, 2)]),
    st.sampled_from(["logistic", "tanh"]),
    st.sampled_from([0, 1e-4, 0.1, 10.0]),
    st.sampled_from([1e-12, 0.1, 1e3]),
)
def test_the_loss_never_rises_at_a_fixed_penalty(table, hidden, activation, alpha, mu):
    model = LMMLPRegressor(hidden, activation=activation, alpha=alpha, mu=mu, max_iter=30)
    curve = model.set_params(random_state=0).fit(*table[:2]).loss_curve_
    assert len(curve) == model.n_iter_ > 0
    assert (np.diff(curve) <= 0).all()
