"""The one learned expert: a regressor on a sliding window, for chaotic and input-driven series.

The gate cannot judge it, as its errors on the history that it was fitted to are too small. So it
is fitted without the last part of the history, and its errors there set its share of each lead.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import numpy as np
from sklearn.linear_model import Ridge

from annest._types import Floats, Ints
from annest.forecasting._lagged import Lagged
from annest.forecasting._mixture._tables import golden
from annest.forecasting._model import Calendar, Dates, History
from annest.regressors import ELMRegressor, LMMLPRegressor

#: The most readings that it learns from, and the fewest steps that are worth trying.
MAX_READINGS, MIN_STEPS = 4000, 100
#: The forecasts that judge it at each of `LEADS`, over all series.
N_BACKTESTS = 64
LEADS = np.array([1, 2, 3, 5, 8, 13, 21, 34, 55, 89])
#: It is kept if it cuts the error by this over the root of the count of backtests: by 22% for 64
#: of them. Less may be luck.
LUCK = 1.8
#: Its least share where the user chose its window or transform.
GIVEN_SHARE = 0.2

#: From origins and steps ahead to what happened, and the gate's 10%, 50% and 90% quantiles.
type Backtest = Callable[[Ints, Ints], tuple[Floats, Floats]]


class WindowExpert(TypedDict):
    """A fitted regressor with, at some leads, its share and the factor on the gate's bands."""

    model: Lagged
    leads: Ints
    shares: Floats
    widths: Floats


class _CalendarFrom(Calendar):
    """The calendar of a history that has lost its first steps."""

    def __init__(self, start: int, whole: Calendar) -> None:
        self.start, self.whole = start, whole

    def at(self, steps: Ints) -> Dates:
        return self.whole.at(steps + self.start)


class _Trial(NamedTuple):
    #: The blend's error over the gate's, at each lead.
    errors: Floats
    expert: WindowExpert


def fit_window_expert(
    history: History, backtest: Backtest, seasons: list[int], **settings: Any
) -> WindowExpert | None:
    """Return the best of a few regressors, or None if none helps. ``settings`` are `Lagged`'s."""
    window, transform = settings.pop("window"), settings["target_transform"]
    is_given = not isinstance(window, str) or transform != "auto"
    longest = 0 if isinstance(window, str) else int(window[-1])
    n_steps = max(MAX_READINGS // history.values.shape[1], 4 * longest, is_given * MIN_STEPS)
    start, n_steps = max(len(history) - n_steps, 0), min(n_steps, len(history))

    def fitted(regressor: Any, lags: Ints, stop: int) -> Lagged:
        model = Lagged(regressor, 1, seasons=[], window=lags, bounds="auto", **settings)
        calendar = _CalendarFrom(start, history.calendar)
        return model.fit(History(history.values[start:stop], history.inputs[start:stop], calendar))

    windows = [window] if longest else _windows(n_steps, seasons)
    split = len(history) - n_steps // 4
    learnable = ~np.isnan(history.values[start:split]).all(axis=1)
    if learnable.sum() < max(0.7 * MIN_STEPS, 1.5 * windows[-1][-1]):
        if not is_given:
            return None
        model = fitted(Ridge(), windows[0], len(history))
        return WindowExpert(
            model=model, leads=LEADS[:1], shares=np.full(1, GIVEN_SHARE), widths=np.ones(1)
        )

    leads = LEADS[n_steps // 8 >= LEADS]
    spread = golden(max(N_BACKTESTS // history.values.shape[1], 4))
    origins = np.unique(split + (spread * (len(history) - split - leads[-1] + 1)).astype(np.intp))
    actual, gated = backtest(origins, leads - 1)

    def trial(regressor: Any, lags: Ints) -> _Trial:
        model = fitted(regressor, lags, split)
        forecasts = model.forecast(history, origins, int(leads[-1]))[:, leads - 1]
        errors, shares, widths = _weigh(actual, gated, forecasts, is_given * GIVEN_SHARE)
        return _Trial(errors, WindowExpert(model=model, leads=leads, shares=shares, widths=widths))

    def score(trial: _Trial) -> float:
        return float(np.log(trial.errors).mean())

    def gain(trial: _Trial) -> float:
        # Far errors overlap, so a gain there alone is weak evidence, unless inputs explain it.
        return float(1 - trial.errors[: None if history.inputs.size else 6].mean())

    # A network costs the most, so it is trained only where a quick regressor shows promise.
    luck = LUCK / np.sqrt(np.isfinite(actual[:, 0]).sum() or 1)
    quick = ELMRegressor(150, weight_scale=1.0, relevance=1.0, random_state=0)
    trials = [trial(Ridge(1e-3), windows[-1]), *(trial(quick, lags) for lags in windows)]
    if history.inputs.size or max(map(gain, trials)) > luck / 2:
        network = LMMLPRegressor(10, n_networks=1, max_iter=60, random_state=0)
        trials.append(trial(network, min(trials, key=score).expert["model"].lags_))
    if not (trials := [trial for trial in trials if is_given or gain(trial) > luck]):
        return None
    expert = min(trials, key=score).expert
    expert["model"] = fitted(expert["model"].regressor, expert["model"].lags_, len(history))
    return expert


def blend_window_expert(
    expert: WindowExpert, history: History, origins: Ints, steps: Ints, medians: Floats
) -> tuple[Floats, Floats]:
    """Return the blend of the gate's medians with the expert, and the factor on each step's band.

    Beyond the leads that were tested it fades out, unless known inputs keep it informed.
    """
    leads, shares, widths = expert["leads"], expert["shares"], expert["widths"]
    if not history.inputs.size:
        leads = np.append(leads, 3 * leads[-1])
        shares, widths = np.append(shares, 0), np.append(widths, 1)
    shares, widths = (np.interp(steps + 1, leads, values) for values in (shares, widths))
    medians = medians.copy()
    if (used := shares > 0).any():
        forecasts = expert["model"].forecast(history, origins, int(steps[used][-1]) + 1)
        medians[:, used] += shares[used, None] * (forecasts[:, steps[used]] - medians[:, used])
    return medians, widths


def _windows(n_steps: int, seasons: list[int]) -> list[Ints]:
    """Return a short window, for simple dynamics, and a long one that reaches the seasons."""
    around = [season + k for season in seasons if 4 * season < n_steps for k in (0, 1)]
    recent = range(1, min(n_steps // 15, 24) + 2)
    return [np.arange(1, min(n_steps // 4, 2) + 2), np.unique([*recent, *around])]


def _weigh(
    actual: Floats, gated: Floats, forecasts: Floats, least: float
) -> tuple[Floats, Floats, Floats]:
    """Return, for each lead, the best blend's relative error, the expert's share, and the width."""
    low, median, high = np.moveaxis(gated, -1, 0)
    shares = np.linspace(least, 1, 11)
    errors = np.abs(median + shares[:, None, None, None] * (forecasts - median) - actual)
    # Each series counts alike. A tiny floor makes two exact forecasts equally good.
    missed = np.nan_to_num(np.abs(median - actual))
    unit = missed.mean(axis=(0, 1)) + 1e-12 * np.nan_to_num(errors[-1]).mean(axis=(0, 1)) + 1e-300
    totals = np.sum(np.nan_to_num(errors) / unit, axis=(1, 3)) + 1e-9
    relative = totals / (np.sum(missed / unit, axis=(0, 2)) + 1e-9)
    # Neighbouring leads vote too, since each alone is noisy.
    votes = np.pad(np.log(relative), [(0, 0), (1, 1)], "edge")
    best = np.argmin(votes[:, :-2] + 2 * votes[:, 1:-1] + votes[:, 2:], axis=0)
    leads = np.arange(len(best))
    # The band is to hold 80% of the blend's errors.
    needed = errors[best, :, leads] / ((high - low).swapaxes(0, 1) / 2 + 1e-3 * unit)
    widths = [np.quantile(np.append(row[np.isfinite(row)], 1), 0.8) for row in needed]
    return relative[best, leads], shares[best], np.where(shares[best] > 0, np.minimum(widths, 1), 1)
