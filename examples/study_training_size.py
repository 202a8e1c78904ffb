"""Rerun Moyo and Sibanda's study of training-set size on public traffic series.

    python examples/study_training_size.py [--quick] [--out FOLDER] [--jobs N]

The study is "Training Set Size for Generalization Ability of Artificial Neural Networks in
Forecasting TCP/IP Traffic Trends". Its own series is not available, so two public ones stand in.
They are downloaded once. docs/study-training-size.md discusses the results.
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from annest import LMMLPRegressor
from annest.datasets import fetch_traffic, make_mackey_glass
from annest.forecasting import make_windows
from annest.metrics import rmse
from annest.model_selection import training_size_rules, training_size_sweep

POOR_FIT = 0.7  # The study's threshold for both R and R².
METRICS = {"RMSE": "rmse", "R": "pearson_r", "R²": "r2"}
# The study names one input, and also a window of 150. These are both readings of its two networks.
NETWORKS = [(150, (60,)), (150, (5, 35)), (1, (60,)), (1, (5, 35))]
# Small enough for the five-minute series to reach well past ten rows a weight.
SMALL_NETWORKS = [(6, (3,)), (12, (5,))]
FEW_SHARES = np.array([0.1, 0.5, 1.0])
ROWS_PER_WEIGHT = np.array([1, 2, 3, 5, 7, 10, 20, 40])


class Study:
    """The study's protocol: random training windows, and the last quarter of a series to test."""

    def __init__(self, quick, out, n_jobs):
        self.quick, self.out, self.n_jobs = quick, out, n_jobs
        self.shares = FEW_SHARES if quick else np.linspace(0.1, 1, 10)

    def plain(self, hidden):
        """Return the study's network: Levenberg-Marquardt with no penalty, for 1,000 epochs."""
        return LMMLPRegressor(
            hidden,
            alpha=0,
            n_networks=1,
            init="uniform",
            scale="minmax",
            max_iter=2 if self.quick else 1000,
            n_iter_no_change=None,
            # The study ran in MATLAB and names no damping, so these are trainlm's defaults.
            mu=0.001,
            mu_dec=0.1,
            mu_inc=10,
        )

    def default(self):
        return LMMLPRegressor(max_iter=2, n_networks=1) if self.quick else LMMLPRegressor()

    def sweep(self, model, series, window, sizes):
        X, y = make_windows(series, window)
        n_train = len(y) - len(series) // 4
        return training_size_sweep(
            model,
            X,
            y,
            train_sizes=sizes,
            cv=[(np.arange(n_train), np.arange(n_train, len(y)))],
            n_repeats=1 if self.quick else 4,
            metrics=METRICS,
            n_jobs=self.n_jobs,
            random_state=0,
        )

    def save(self, figure, name):
        if self.out:
            self.out.mkdir(parents=True, exist_ok=True)
            figure.savefig(self.out / f"study-size-{name}.png", dpi=80)
        plt.close(figure)


def scaled(series):
    """Map the training part onto [-1, 1], the scale on which the study gives its RMSE."""
    values = np.asarray(series)
    known = values[: -(len(values) // 4)]
    return 2 * (values - known.min()) / np.ptp(known) - 1


def last_value_error(series):
    n_test = len(series) // 4
    return rmse(series[-n_test:], series[-n_test - 1 : -1])


def name_of(window, hidden):
    return "-".join(map(str, (window, *hidden, 1)))


def mean(sweep, metric, side="test"):
    return getattr(sweep, f"{side}_scores")[metric].mean(axis=1)


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|")


def draw(sweeps, series, title, rules=None):
    """Draw a column per sweep as the study does: RMSE above, and R and R² below."""
    size = (max(7, 1 + 3 * len(sweeps)), 6)
    figure, axes = plt.subplots(
        2,
        len(sweeps),
        figsize=size,
        sharex="col",
        sharey="row",
        squeeze=False,
        layout="constrained",
    )
    for (name, sweep), (top, bottom) in zip(sweeps.items(), axes.T, strict=True):
        top.axhline(last_value_error(series), color="k", linewidth=1, label="last value")
        sweep.plot(top, extrapolate=1, rules=rules and rules[name])
        top.set(title=name, xlabel="", yscale="log")
        for side, color in (("test", "C0"), ("train", "C1")):
            for metric, style in (("R", "--"), ("R²", "-")):
                scores = mean(sweep, metric, side)
                bottom.plot(
                    sweep.train_sizes, scores, style, color=color, label=f"{metric}, {side}"
                )
        bottom.axhline(POOR_FIT, color="crimson", linewidth=1, label=f"poor below {POOR_FIT}")
        bottom.set(xlabel="training windows", ylim=(-1, 1.05))
    # An interpolating network's training error is rounding, which would stretch the axis.
    errors = np.concatenate([sweep.test_scores["RMSE"].ravel() for sweep in sweeps.values()])
    axes[0, 0].set_ylim(errors.min() / 3, max(errors.max(), last_value_error(series)) * 1.5)
    axes[1, 0].set_ylabel("R and R²")
    axes[1, -1].legend(fontsize="small", loc="lower right")
    for ax in axes[0, 1:]:
        ax.set_ylabel("")
    figure.suptitle(title)
    return figure


def ten_sizes(study, key, title, series, networks=NETWORKS):
    """Figures 3 and 4, under both readings, and then annest's defaults on the same windows."""
    sweeps = {
        name_of(window, hidden): study.sweep(study.plain(hidden), series, window, study.shares)
        for window, hidden in networks
    }
    sweeps["defaults, window 150"] = study.sweep(study.default(), series, 150, FEW_SHARES)
    rows = []
    for name, sweep in sweeps.items():
        errors, is_good = mean(sweep, "RMSE"), mean(sweep, "R²") >= POOR_FIT
        shares = sweep.train_sizes / sweep.train_sizes[-1]
        rows.append(
            [
                name,
                *(errors[np.abs(shares - share).argmin()] for share in FEW_SHARES),
                mean(sweep, "RMSE", "train")[-1],
                mean(sweep, "R")[-1],
                mean(sweep, "R²")[-1],
                f"{shares[errors.argmin()]:.0%}",
                f"{shares[is_good.argmax()]:.0%}" if is_good.any() else "never",
            ]
        )
    header = ["Network", "RMSE at 10%", "50%", "100%", "Training RMSE", "R", "R²"]
    title += f"; the last value scores {last_value_error(series):.3g}"
    print_table(title, [*header, "Best at", "R² first 0.7"], rows)
    study.save(draw(sweeps, series, title.partition(";")[0]), key)


def three_rules(study, series):
    """Figure 5. Two of the rules ask for more than 547 rows, so this takes a longer series."""
    rules = training_size_rules(1, 60)
    sizes = {
        "Hush": rules.hush,
        "Klimasauskas": rules.klimasauskas,
        "Baum-Haussler": rules.baum_haussler,
    }
    sweep = study.sweep(study.plain((60,)), series, 1, list(sizes.values()))
    scores = [mean(sweep, metric, side) for side in ("test", "train") for metric in METRICS]
    print_table(
        f"The three rules, for 1-60-1; the last value scores {last_value_error(series):.3g}",
        ["Rule", "Windows", *METRICS, *(f"Training {metric}" for metric in METRICS)],
        zip(sizes, sizes.values(), *scores, strict=True),
    )
    study.save(draw({"1-60-1": sweep}, series, "The three rules", {"1-60-1": rules}), "rules")


def rows_per_weight(study, series):
    """Test the advice of 5 to 10 rows a weight, with and without annest's penalty."""
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    rows = []
    for (window, hidden), ax in zip(SMALL_NETWORKS, axes, strict=True):
        name, rules = name_of(window, hidden), training_size_rules(window, hidden)
        sizes = ROWS_PER_WEIGHT * rules.n_weights
        penalised = study.default().set_params(hidden_layer_sizes=hidden, n_networks=1)
        for label, model in (("plain", study.plain(hidden)), ("penalised", penalised)):
            sweep = study.sweep(model, series, window, sizes)
            enough = sweep.smallest_sufficient_size() // rules.n_weights
            rows.append([f"{name}, {label}", rules.n_weights, *mean(sweep, "RMSE"), f"{enough} Nw"])
            errors = sweep.test_scores["RMSE"]
            ax.plot(sizes, errors.mean(axis=1), "o-", markersize=4, label=label)
            ax.fill_between(sizes, errors.min(axis=1), errors.max(axis=1), alpha=0.18)
        ax.axhline(last_value_error(series), color="k", linewidth=1, label="last value")
        rules.plot(ax).set(title=name, xscale="log", yscale="log")
    axes[0].set_ylabel("test RMSE")
    print_table(
        f"Test RMSE by rows a weight; the last value scores {last_value_error(series):.3g}",
        ["Network", "Nw", *(f"{n} Nw" for n in ROWS_PER_WEIGHT), "Within 5% of its best"],
        rows,
    )
    study.save(figure, "advice")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="only check that every part runs")
    parser.add_argument("--out", type=Path, help="a folder for the figures")
    parser.add_argument("--jobs", type=int, help="parallel jobs (default: one)")
    options = parser.parse_args()
    study = Study(options.quick, options.out, options.jobs)

    hourly = fetch_traffic("backbone-hourly").iloc[-729:]
    # The study, too, fills its missing days by linear interpolation.
    daily = fetch_traffic("wikipedia-daily").asfreq("D").interpolate()["2011-12-26":].iloc[:700]
    five_minute = scaled(fetch_traffic("backbone-5min"))
    chaotic = make_mackey_glass(729, random_state=0)

    ten_sizes(study, "backbone", "Backbone, 729 hours", scaled(hourly))
    ten_sizes(study, "wikipedia", "Wikipedia, 700 days", scaled(daily), NETWORKS[:3])
    ten_sizes(
        study, "mackey-glass", "Mackey-Glass (synthetic), 729 points", scaled(chaotic), NETWORKS[:2]
    )
    three_rules(study, five_minute)
    rows_per_weight(study, five_minute)


if __name__ == "__main__":
    # Windows of one value repeat by chance. The test rows are later days, and no replicates.
    warnings.filterwarnings("ignore", ".*have a replicate")
    main()
