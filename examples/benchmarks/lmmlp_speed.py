"""Time LMMLPRegressor beside torch-levenberg-marquardt and scikit-learn's L-BFGS.

Usage: python lmmlp_speed.py [fits] [lbfgs] [study] [million]
"""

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

# Rows, inputs, hidden layers, outputs.
SHAPES = [
    (100, 12, (8,), 1),
    (450, 130, (55,), 1),
    (1_000, 8, (10,), 1),
    (15_000, 20, (30,), 1),
    (5_000, 8, (12, 12), 1),
    (5_000, 8, (20,), 3),
]
N_STEPS = 15
SEEDS = range(3)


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


def ours(X, Y, hidden, seed):
    """Return the seconds of a whole fit, and the final mean squared error."""
    seconds, model = timed(
        partial(plain_lm(hidden, N_STEPS, seed).fit, X, Y), repeats=15, budget=0.2
    )
    return seconds, np.mean((model.predict(X).reshape(Y.shape) - Y) ** 2)


def peer(X, Y, hidden, seed):
    """Do the same with the peer at its fastest: in float32, by Cholesky, with no data loader."""
    import torch
    import torch_levenberg_marquardt as tlm

    def fit():
        inputs, targets = (torch.tensor(part, dtype=torch.float32) for part in (X, Y))
        torch.manual_seed(seed)
        layers = []
        for fan_in, fan_out in pairwise([X.shape[1], *hidden, Y.shape[1]]):
            layers += [torch.nn.Linear(fan_in, fan_out), torch.nn.Tanh()]
        network = torch.nn.Sequential(*layers[:-1])
        trainer = tlm.training.LevenbergMarquardtModule(
            network, tlm.loss.MSELoss(), learning_rate=1.0, solve_method="cholesky"
        )
        for _ in range(N_STEPS):
            if trainer.training_step(inputs, targets)[2]:
                break
        return float(((network(inputs).detach() - targets) ** 2).mean())

    return timed(fit, budget=0.3, warm_up=seed == 0)


def fits():
    header("rows x inputs", "network", "ms", "peer ms", "ratio", "least", "MSE", "peer MSE")
    for n_rows, n_inputs, hidden, n_outputs in SHAPES:
        X, Y = synthetic(n_rows, n_inputs, n_outputs)
        runs = np.array([[side(X, Y, hidden, seed) for seed in SEEDS] for side in (ours, peer)])
        (seconds, loss), (peer_seconds, peer_loss) = np.median(runs, axis=1)
        ratios = runs[1, :, 0] / runs[0, :, 0]
        shape = f"{n_rows:,} x {n_inputs}", "-".join(map(str, [*hidden, n_outputs]))
        times = seconds * 1e3, peer_seconds * 1e3, np.median(ratios), ratios.min()
        row(*shape, *times, loss, peer_loss)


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
    run_sections(fits, lbfgs, study, million)
