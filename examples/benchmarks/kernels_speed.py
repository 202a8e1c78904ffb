"""Time GRNNRegressor, ELMRegressor and RBFNetworkRegressor beside their peers.

Usage: python kernels_speed.py [bandwidths] [predict] [memory] [elm] [penalty] [stream] [rbf]
"""

import contextlib
import io
import time
import tracemalloc
from functools import partial

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from tables import load_table
from timing import header, peak_megabytes, row, run_sections, timed

from annest import ELMRegressor, GRNNRegressor, RBFNetworkRegressor

once = partial(timed, repeats=1, warm_up=False)


def friedman(n_rows, n_features, seed=0):
    """Friedman's first function, of five of the inputs; noise is 0.2 of y's unit spread."""
    X, y = make_friedman1(n_rows, n_features, noise=1.0, random_state=seed)
    return (X - 0.5) * np.sqrt(12), (y - 14.4) / 5


def error(model, X, y):
    return root_mean_squared_error(y, model.predict(X))


def bandwidths():
    from pyGRNN import GRNN

    def peer(calibration):
        with contextlib.redirect_stdout(io.StringIO()):
            return GRNN(calibration=calibration).fit(*train)

    X, y = map(scale, load_table("concrete"))
    held = np.arange(len(y)) % 34 == 0
    problems = {
        "Friedman, 1,000 x 8": (friedman(1000, 8), friedman(2000, 8, seed=1)),
        "concrete, 999 x 8": ((X[~held], y[~held]), (X[held], y[held])),
    }
    header("choosing bandwidths", "s", "pyGRNN s", "ratio", "test RMSE", "pyGRNN RMSE")
    for name, (train, test) in problems.items():
        seconds, model = timed(partial(GRNNRegressor().fit, *train), repeats=3)
        # The quicker of its two searches for a bandwidth per feature.
        peer_seconds, other = once(partial(peer, "gradient_search"))
        errors = error(model, *test), error(other, *test)
        row(name, seconds, peer_seconds, peer_seconds / seconds, *errors)


def kernel_product(X, y, queries, sigma):
    kernel = rbf_kernel(queries, X, gamma=0.5 / sigma**2)
    sums = kernel @ np.column_stack([y, np.ones(len(y))])
    return sums[:, 0] / sums[:, 1]


def predict():
    from pyGRNN import GRNN

    header("rows x queries x inputs", "s", "rbf_kernel s", "ratio", "pyGRNN ratio", "largest gap")
    for n_rows, n_queries, n_features in [(20_000, 5_000, 8), (5_000, 20_000, 8), (2000, 2000, 30)]:
        (X, y), (queries, _) = friedman(n_rows, n_features), friedman(n_queries, n_features, 1)
        model = GRNNRegressor(0.5, scale=False).fit(X, y)
        other = GRNN(sigma=0.5, calibration="None").fit(X, y)
        seconds, ours = timed(partial(model.predict, queries), repeats=3)
        peer_seconds, theirs = timed(partial(kernel_product, X, y, queries, 0.5), repeats=2)
        ratios = peer_seconds / seconds, once(partial(other.predict, queries))[0] / seconds
        shape = f"{n_rows:,} x {n_queries:,} x {n_features}"
        row(shape, seconds, peer_seconds, *ratios, np.abs(ours - theirs).max())


def memory():
    (X, y), test = friedman(200_000, 8), friedman(50_000, 8, seed=1)
    errors = []
    peak = peak_megabytes(lambda: errors.append(error(GRNNRegressor().fit(X, y), *test)))
    header("default GRNN, fit and predict", "peak MB", "test RMSE")
    row("200,000 x 50,000 x 8", peak, *errors)


def elm():
    import skelm

    header("100,000 x 20 x 500", "s", "scikit-elm s", "ratio", "HᵀH alone s", "RMSE", "peer RMSE")
    test = friedman(5000, 20, seed=1)
    for dtype in (np.float64, np.float32):
        X, y = (part.astype(dtype) for part in friedman(100_000, 20))
        model = ELMRegressor(500, alpha=1.0, weight_scale=1.0, random_state=0)
        seconds, _ = timed(partial(model.fit, X, y), repeats=3)
        peer_seconds = np.inf
        for batch_size in (2_000, 10_000):
            other = skelm.ELMRegressor(1.0, batch_size, n_neurons=500, random_state=0)
            peer_seconds = min(peer_seconds, timed(partial(other.fit, X, y), repeats=2)[0])
        hidden = np.ones((100_000, 500), dtype)
        floor, _ = timed(partial(np.matmul, hidden.T, hidden), repeats=2)
        errors = error(model, *test), error(other, *test)
        row(dtype.__name__, seconds, peer_seconds, peer_seconds / seconds, floor, *errors)


def penalty():
    import skelm

    header("choosing alpha, 500 units", "s", "grid search s", "ratio", "RMSE", "peer RMSE")
    test = friedman(5000, 20, seed=1)
    for n_rows in (1_000, 10_000):
        train = friedman(n_rows, 20)
        model = ELMRegressor(500, weight_scale=1.0, random_state=0)
        grid = {"alpha": np.logspace(-6, 3, 10)}
        search = GridSearchCV(skelm.ELMRegressor(n_neurons=500, random_state=0), grid, cv=5)
        seconds, _ = timed(partial(model.fit, *train))
        peer_seconds, _ = once(partial(search.fit, *train))
        errors = error(model, *test), error(search, *test)
        row(f"{n_rows:,} x 20", seconds, peer_seconds, peer_seconds / seconds, *errors)


def stream():
    model, test = ELMRegressor(200, random_state=0), friedman(20_000, 10, seed=10**6)
    header("rows streamed (10 inputs, 200 units)", "s", "peak MB since the last line", "test RMSE")
    tracemalloc.start()
    start = time.perf_counter()
    for batch in range(1, 201):
        model.partial_fit(*friedman(100_000, 10, seed=batch))
        if batch in (1, 10, 100, 200):
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            row(f"{batch * 100_000:,}", time.perf_counter() - start, peak, error(model, *test))
            tracemalloc.reset_peak()
    tracemalloc.stop()


def rbf():
    train, test = friedman(2000, 8), friedman(5000, 8, seed=1)
    header("RBF network on 2,000 x 8", "centres", "s", "test RMSE")
    for label, model in {
        "200 centres, bandwidth 3": RBFNetworkRegressor(200, bandwidth=3.0),
        "200 centres": RBFNetworkRegressor(200),
        "no arguments": RBFNetworkRegressor(),
    }.items():
        seconds, _ = timed(partial(model.fit, *train), repeats=2)
        row(label, model.n_centers_, seconds, error(model, *test))


if __name__ == "__main__":
    run_sections(bandwidths, predict, memory, elm, penalty, stream, rbf)
