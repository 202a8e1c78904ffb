"""Time LMMLPRegressor beside torch-levenberg-marquardt and scikit-learn's L-BFGS.

Usage: python lmmlp_speed.py [steps] [lbfgs] [study] [million]
"""

import time
from functools import partial
from itertools import pairwise

import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale
from tables import TABLES, load_table
from timing import header, peak_megabytes, row, run_sections, timed

from annest import LMMLPRegressor
from annest.datasets import make_traffic
from annest.forecasting import make_windows

# Rows, inputs, hidden layers, outputs, steps. Networks with more weights than rows reach a loss
# of zero within about ten steps, so they take fewer.
SHAPES = [
    (93, 17, (8,), 1, 10),
    (397, 150, (60,), 1, 6),
    (1_000, 8, (10,), 1, 50),
    (10_000, 8, (20,), 1, 30),
    (20_000, 20, (30,), 1, 15),
    (5_000, 8, (12, 12), 1, 30),
    (5_000, 8, (20,), 3, 30),
]
SEEDS = range(5)


def synthetic(n_rows, n_inputs, n_outputs=1):
    """A smooth function of all inputs, with noise; standardised."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_inputs))
    waves = np.sin(X @ rng.normal(size=(n_inputs, 12)) * 1.5 / np.sqrt(n_inputs))
    Y = scale(waves @ rng.normal(size=(12, n_outputs)))
    return X, scale(Y + 0.1 * rng.normal(size=Y.shape))


def plain_lm(hidden, steps, seed=0, activation="tanh"):
    return LMMLPRegressor(
        hidden,
        activation=activation,
        alpha=0,
        n_networks=1,
        max_iter=steps,
        tol=0,
        random_state=seed,
    )


def ours(X, Y, hidden, steps, seed):
    """Return seconds per step, the final mean squared error, and the seconds of a one-step fit.

    A step's time is that of a whole fit less that of the one-step fit, which holds the set-up.
    """
    (first, _), (whole, model) = (
        timed(partial(plain_lm(hidden, n, seed).fit, X, Y), repeats=15, budget=0.2)
        for n in (1, steps)
    )
    loss = np.mean((model.predict(X).reshape(Y.shape) - Y) ** 2)
    return (whole - first) / (model.n_iter_ - 1), loss, first


def peer(X, Y, hidden, steps, seed):
    """Return seconds per step and the final mean squared error, in float32 with Cholesky."""
    import torch
    import torch_levenberg_marquardt as tlm

    inputs, targets = torch.tensor(X, dtype=torch.float32), torch.tensor(Y, dtype=torch.float32)

    def train(steps):
        torch.manual_seed(seed)
        layers = []
        for fan_in, fan_out in pairwise([X.shape[1], *hidden, Y.shape[1]]):
            layers += [torch.nn.Linear(fan_in, fan_out), torch.nn.Tanh()]
        network = torch.nn.Sequential(*layers[:-1])
        trainer = tlm.training.LevenbergMarquardtModule(
            network, tlm.loss.MSELoss(), learning_rate=1.0, solve_method="cholesky"
        )
        seconds = []
        for _ in range(steps):
            start = time.perf_counter()
            stop = trainer.training_step(inputs, targets)[2]
            seconds.append(time.perf_counter() - start)
            if stop:
                break
        return np.mean(seconds), float(((network(inputs).detach() - targets) ** 2).mean())

    time.sleep(0.3)
    train(2)
    return train(steps)


def steps():
    header(
        "rows x inputs",
        "network",
        "steps",
        "ms",
        "peer ms",
        "ratio",
        "MSE",
        "peer MSE",
        "set-up ms",
    )
    for n_rows, n_inputs, hidden, n_outputs, n_steps in SHAPES:
        X, Y = synthetic(n_rows, n_inputs, n_outputs)
        (seconds, loss, first), (peer_seconds, peer_loss) = (
            np.median([side(X, Y, hidden, n_steps, seed) for seed in SEEDS], axis=0)
            for side in (ours, peer)
        )
        network = "-".join(map(str, [*hidden, n_outputs]))
        times = seconds * 1e3, peer_seconds * 1e3, peer_seconds / seconds
        row(
            f"{n_rows:,} x {n_inputs}",
            network,
            n_steps,
            *times,
            loss,
            peer_loss,
            (first - seconds) * 1e3,
        )


def lbfgs():
    header("table", "L-BFGS MSE", "L-BFGS s", "LM steps", "LM s", "ratio")
    for name in TABLES:
        X, y = map(scale, load_table(name))
        runs = []
        for seed in SEEDS[:3]:
            mlp = MLPRegressor(
                hidden_layer_sizes=(20,), activation="tanh", solver="lbfgs", alpha=0, tol=0
            ).set_params(max_iter=1000, random_state=seed)
            peer_seconds, _ = timed(partial(mlp.fit, X, y), repeats=1, warm_up=False)
            goal = np.mean((mlp.predict(X) - y) ** 2)
            reached = np.array(plain_lm(20, 300, seed).fit(X, y).loss_curve_) <= goal
            n_steps = int(reached.argmax()) + 1
            seconds, _ = timed(partial(plain_lm(20, n_steps, seed).fit, X, y), budget=0.3)
            seconds = seconds if reached.any() else np.inf
            runs.append((goal, peer_seconds, n_steps, seconds, peer_seconds / seconds))
        row(name, *np.median(runs, axis=0))


def study():
    X, y = make_windows(make_traffic(547, random_state=0), 150)
    header("150-60-1 on 397 windows", "steps", "seconds", "stop")
    # Left alone, the network fits every window exactly in a few dozen steps. Heavy damping that
    # never falls makes it take all 1,000.
    for label, damping in {"default damping": {}, "held back": {"mu": 100, "mu_dec": 1}}.items():
        model = plain_lm(60, 1000, activation="logistic").set_params(init="uniform", **damping)
        seconds, _ = timed(partial(model.fit, X, y), repeats=1, warm_up=False)
        row(label, model.n_iter_, seconds, model.stop_reason_)


def million():
    header("rows (10 inputs, 20 units)", "seconds per step", "peak MB")
    for n_rows in (100_000, 1_000_000):
        fit = partial(plain_lm(20, 5).fit, *synthetic(n_rows, 10))
        row(f"{n_rows:,}", timed(fit, repeats=1, warm_up=False)[0] / 5, peak_megabytes(fit))


if __name__ == "__main__":
    run_sections(steps, lbfgs, study, million)
