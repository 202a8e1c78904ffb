"""Synthetic projects and series, for examples and tests that must run anywhere."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from annest._checks import check_integer, check_memory, check_number
from annest._display import import_extra
from annest._types import Floats, Seed
from annest.effort import _constants as cocomo

# How the imagined company departs from COCOMO.
_LANGUAGES = {"C": 1.35, "COBOL": 1.1, "Java": 0.9, "Python": 0.65}
_LOCAL_COST = 1.2
_WEAK_TEAM_ON_HARD_JOB = 1.4

_STEPS_PER_SAMPLE = 10
_TRANSIENT = 500  # Time units for Mackey-Glass to forget its start.


def make_projects(
    n_samples: int = 100,
    *,
    noise: float = 0.25,
    expert_noise: float | None = None,
    as_frame: bool = False,
    random_state: Seed = None,
) -> tuple[Any, Any]:
    """Generate a synthetic history of software projects.

    Effort follows intermediate COCOMO 81, but for three things that a model must learn: the
    company is 20% slower, the language matters, and a complex job in the hands of programmers
    rated below nominal costs 40% more.

    Parameters
    ----------
    n_samples : int, default=100
        The number of projects.
    noise : float, default=0.25
        The standard deviation of the noise in log effort.
    expert_noise : float, default=None
        If given, a last column ``expert_estimate`` holds the real effort, off by this standard
        deviation in logs.
    as_frame : bool, default=False
        Return pandas objects, with named columns, and ratings and categories in words.
    random_state : int, RandomState or None, default=None
        Seeds the draw. The same seed gives the same projects with and without ``as_frame``.

    Returns
    -------
    X : ndarray or DataFrame of shape (n_samples, 18), or 19 columns with an expert
        ``kloc``, ``mode``, ``language`` and COCOMO 81's fifteen cost drivers. In an array, mode and
        language are codes and ratings run from 0 (very low) to 5 (extra high).
    y : ndarray or Series of shape (n_samples,)
        Effort in person-months.

    Examples
    --------
    >>> X, y = make_projects(40, as_frame=True, random_state=0)
    >>> list(X.columns[:5]), bool(y.min() > 0)
    (['kloc', 'mode', 'language', 'rely', 'data'], True)
    """
    _check_length(n_samples, numbers_per_sample=40)
    check_number("noise", noise, at_least=0)
    rng = check_random_state(random_state)
    kloc = np.maximum(np.round(rng.lognormal(np.log(30), 1.1, n_samples), 1), 0.5)
    mode = rng.randint(len(cocomo.MODES), size=n_samples)
    language = rng.randint(len(_LANGUAGES), size=n_samples)
    effort = _LOCAL_COST * np.take(list(_LANGUAGES.values()), language)
    effort *= np.take(cocomo.COEFFICIENTS_81["intermediate"], mode)
    effort *= kloc ** np.take(cocomo.EXPONENTS, mode)
    ratings = {}
    for driver, multipliers in cocomo.MULTIPLIERS_81.items():
        defined = np.flatnonzero(np.isfinite(multipliers))
        drawn = np.rint(rng.normal(cocomo.NOMINAL + 0.3, 0.9, n_samples)).astype(int)
        ratings[driver] = drawn.clip(defined[0], defined[-1])
        effort *= np.take(multipliers, ratings[driver])
    is_overmatched = (ratings["cplx"] > cocomo.NOMINAL) & (ratings["pcap"] < cocomo.NOMINAL)
    effort[is_overmatched] *= _WEAK_TEAM_ON_HARD_JOB
    effort *= rng.lognormal(0, noise, n_samples)

    columns = {"kloc": kloc, "mode": mode, "language": language, **ratings}
    if expert_noise is not None:
        check_number("expert_noise", expert_noise, at_least=0)
        columns["expert_estimate"] = effort * rng.lognormal(0, expert_noise, n_samples)
    if not as_frame:
        return np.column_stack(list(columns.values())), effort
    pandas = import_extra("pandas", "as_frame=True")
    words = {"mode": cocomo.MODES, "language": tuple(_LANGUAGES)}
    for name, labels in (words | dict.fromkeys(ratings, cocomo.LEVELS)).items():
        columns[name] = np.array(labels, dtype=object)[columns[name]]
    return pandas.DataFrame(columns), pandas.Series(effort, name="effort")


def make_traffic(
    n_samples: int = 1008,
    *,
    samples_per_day: int = 24,
    growth: float = 0.3,
    noise: float = 0.05,
    n_links: int | None = None,
    as_frame: bool = False,
    random_state: Seed = None,
) -> Any:
    """Generate synthetic traffic on a link: a daily cycle, quiet weekends, growth and noise.

    Parameters
    ----------
    n_samples : int, default=1008
        The length of the series; by default six weeks of hours.
    samples_per_day : int, default=24
        288 gives five-minute samples, and 1 daily ones.
    growth : float, default=0.3
        The share of the starting level that is added each year.
    noise : float, default=0.05
        The standard deviation of the noise in log traffic, which is correlated from step to step.
    n_links : int, default=None
        If given, a fleet of this many links. Each has a size and a busy hour of its own, and its
        growth is drawn around ``growth``.
    as_frame : bool, default=False
        Return a pandas series, or for a fleet a frame, dated from Monday 1 January 2024.
    random_state : int, RandomState or None, default=None
        Seeds the noise.

    Returns
    -------
    ndarray, Series or DataFrame of shape (n_samples,) or (n_samples, n_links)
        Positive values, of the order of 100.

    Examples
    --------
    >>> make_traffic(48, random_state=0).shape
    (48,)
    >>> list(make_traffic(48, n_links=2, as_frame=True).columns)
    ['link-1', 'link-2']
    """
    width = 1 if n_links is None else check_integer("n_links", n_links)
    _check_length(n_samples, numbers_per_sample=8 * width)
    check_integer("samples_per_day", samples_per_day)
    check_number("growth", growth, at_least=0)
    check_number("noise", noise, at_least=0)
    rng = check_random_state(random_state)
    size, busy_hour, pace = np.ones(1), np.full(1, 15.0), np.ones(1)
    if n_links is not None:
        size, pace = rng.lognormal(0, 0.5, (2, width))
        busy_hour = rng.normal(15, 2, width)

    days = np.arange(n_samples)[:, None] / samples_per_day
    phase = 2 * np.pi * (days - busy_hour / 24)
    busy = np.exp(0.9 * np.cos(phase) - 0.25 * np.cos(2 * phase))
    weekend = np.where(days % 7 >= 5, 0.55, 1.0)
    memory = 0.7
    shocks = rng.normal(0, noise, (n_samples, width))
    shocks[1:] *= np.sqrt(1 - memory**2)
    values = size * (40 + 60 * busy * weekend) * (1 + pace * growth * days / 365)
    values *= np.exp(_decaying_sum(shocks, memory))
    if n_links is None:
        return _dated(values[:, 0], samples_per_day, "traffic") if as_frame else values[:, 0]
    names = [f"link-{link + 1:0{len(str(width))}}" for link in range(width)]
    return _dated(values, samples_per_day, names) if as_frame else values


def make_mackey_glass(
    n_samples: int = 1000,
    *,
    tau: int = 17,
    noise: float = 0.0,
    as_frame: bool = False,
    random_state: Seed = None,
) -> Any:
    """Generate the synthetic Mackey-Glass series, a standard test of nonlinear forecasting.

    It solves ``dx/dt = 0.2 x(t - tau) / (1 + x(t - tau)¹⁰) - 0.1 x(t)`` and samples it at whole
    times, once the start is forgotten.

    Parameters
    ----------
    n_samples : int, default=1000
        The length of the series.
    tau : int, default=17
        The delay. The series is chaotic from 17 up.
    noise : float, default=0.0
        The standard deviation of noise added to the samples.
    as_frame : bool, default=False
        Return a pandas series, with a sample a day from 1 January 2024.
    random_state : int, RandomState or None, default=None
        Seeds the starting value and the noise.

    Returns
    -------
    ndarray or Series of shape (n_samples,)

    Examples
    --------
    >>> series = make_mackey_glass(500, random_state=0)
    >>> bool(0.4 < series.min() < series.max() < 1.4)
    True
    """
    check_integer("tau", tau)
    _check_length(check_integer("n_samples", n_samples) + tau, _STEPS_PER_SAMPLE)
    check_number("noise", noise, at_least=0)
    rng = check_random_state(random_state)
    step, delay = 1 / _STEPS_PER_SAMPLE, tau * _STEPS_PER_SAMPLE
    first = delay + _TRANSIENT * _STEPS_PER_SAMPLE
    x = np.full(first + n_samples * _STEPS_PER_SAMPLE + delay, rng.uniform(1.1, 1.3))
    decay = np.exp(-0.1 * step)
    # The method of steps: for one delay ahead the first term is known already, which leaves a
    # linear equation. It is integrated by the trapezoid rule.
    for now in range(delay, len(x) - delay, delay):
        past = x[now - delay : now + 1]
        inflow = 0.2 * past / (1 + past**10)
        gains = step / 2 * (decay * inflow[:-1] + inflow[1:])
        gains[0] += decay * x[now]
        x[now + 1 : now + delay + 1] = _decaying_sum(gains, decay)
    values = x[first::_STEPS_PER_SAMPLE][:n_samples] + rng.normal(0, noise, n_samples)
    return _dated(values, 1, "mackey_glass") if as_frame else values


def _check_length(n_samples: int, numbers_per_sample: int) -> None:
    n_bytes = 8 * numbers_per_sample * check_integer("n_samples", n_samples)
    check_memory(n_bytes, f"{n_samples:,} samples", "Lower n_samples.")


def _decaying_sum(terms: Floats, decay: float) -> Floats:
    """Return ``s[t] = decay * s[t - 1] + terms[t]``."""
    from scipy.signal import lfilter  # Slow to import, and not needed elsewhere.

    sums: Floats = lfilter([1.0], [1.0, -decay], terms, axis=0)
    return sums


def _dated(values: Floats, samples_per_day: int, name: str | list[str]) -> Any:
    pandas = import_extra("pandas", "as_frame=True")
    step = pandas.Timedelta(days=1) / samples_per_day
    # In seconds where the step allows, since nanoseconds run out in the year 2262.
    unit = "ns" if 86_400 % samples_per_day else "s"
    times = pandas.date_range("2024-01-01", periods=len(values), freq=step, unit=unit, name="time")
    if values.ndim == 2:
        return pandas.DataFrame(values, times, name)
    return pandas.Series(values, times, name=name)
