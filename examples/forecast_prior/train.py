"""Train the prior that the default forecaster starts from, on synthetic series alone.

python examples/forecast_prior/train.py [--series N] [--steps N] [--output FILE]

The defaults write the shipped file. Rounding differs between machines, and so will the weights.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from generator import Series

from annest.forecasting import _mixture
from annest.forecasting._mixture._gate import LEVELS, Pass, Samples, descend, pinball
from annest.forecasting._mixture._tables import Tables
from annest.forecasting._mixture._tuning import make_samples

SEED = 0
PER_SERIES = 80
BATCH = 256
#: The widths of an expert's vector, of the trunk and of the head.
UNITS, TRUNK, HEAD = 24, 160, 64
#: The experts' features are stored as bytes in steps of this size, so that millions fit in memory.
RESOLUTION = np.float32(1 / 16)


def draw_samples(rng):
    """Return forecasts of one random series, from random origins and with random leads."""
    while True:
        series = Series(rng)
        values, n = series.values, series.n
        # Leads are even over the horizon, with more near the origin. A few origins come very early.
        leads = (
            series.horizon * rng.random(PER_SERIES) ** rng.choice([1, 1, 3], PER_SERIES)
        ).astype(int)
        late = rng.uniform(0.3, 1, PER_SERIES) ** rng.choice([1, 5], PER_SERIES, p=[0.93, 0.07])
        origins = 1 + (late * (n - series.horizon)).astype(int)
        # Some follow a sudden change. Those are rare, but it is then that forecasts go wrong.
        jumps = np.nan_to_num(np.abs(np.diff(values[: n - series.horizon], prepend=values[0])))
        for jump in np.argsort(-jumps)[:2]:
            if jumps[jump] > 8 * np.median(jumps):
                after = jump + 1 + (series.fast * rng.random(4) ** 3).astype(int)
                origins[rng.choice(PER_SERIES, 4)] = after.clip(max=n - series.horizon)
        known = ~np.isnan(values)
        kept = known[origins + leads] & (origins > known.argmax())
        if kept.sum() > 1 and np.nanstd(values) > 0:
            break
    tables, origins = Tables(values[:, None], series.seasons), origins[kept]
    return make_samples(tables, np.zeros_like(origins), origins, origins + leads[kept])


def generate(numbers):
    """Return the samples of these series. Each number seeds one, so ranges can be made apart."""
    store, stop = None, 0
    for number in numbers:
        new = draw_samples(np.random.default_rng([SEED, number]))
        packed = np.rint(new.of_experts / RESOLUTION).clip(-127, 127).astype(np.int8)
        new = new._replace(of_experts=packed)
        size = len(numbers) * PER_SERIES
        store = store or Samples(*(np.empty((size, *a.shape[1:]), a.dtype) for a in new))
        start, stop = stop, stop + len(new.actual)
        for field, part in zip(store, new, strict=True):
            field[start:stop] = part
    return store.take(slice(stop))


def unpack(samples):
    return samples._replace(of_experts=samples.of_experts * RESOLUTION)


def initial_weights(samples, rng):
    n_features, n_experts = samples.of_experts.shape[1:]
    n_common = samples.of_series.shape[1]
    layers = {  # Inputs, outputs, and the size of the first weights.
        "context": (n_common, UNITS, 0.3),
        "first": (UNITS + n_common + 2 * n_experts, TRUNK, 1),
        "second": (TRUNK, TRUNK, 1),
        "wanted": (TRUNK, 2 * UNITS, 0.1),
        "favoured": (TRUNK, n_experts, 0.1),
        "head": (TRUNK + UNITS + 3, HEAD, 1),
        "gaps": (HEAD, len(LEVELS) - 1, 0.1),
    }
    weights = {
        "expert": rng.normal(0, 0.6 / np.sqrt(n_features), (UNITS, n_features)),
        "identity": rng.normal(0, 0.3, (UNITS, n_experts)),
    }
    for name, (n_inputs, n_outputs, size) in layers.items():
        weights[name] = rng.normal(0, size / np.sqrt(n_inputs), (n_inputs, n_outputs))
        weights[f"{name} bias"] = np.zeros(n_outputs)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def train(samples, n_steps, rng, rate=3e-3, decay=0.05):
    held_out = unpack(samples.take(slice(20_000)))

    def batches():
        while True:
            yield unpack(samples.take(rng.integers(20_000, len(samples.actual), BATCH)))

    progress = np.arange(1, n_steps + 1) / n_steps
    rates = rate * np.minimum(progress / 0.03, 1.005 - progress)
    steps = descend(initial_weights(samples, rng), batches(), rates, decay)
    for step, weights in enumerate(steps, start=1):
        if step % (n_steps // 5) == 0:
            loss = pinball(Pass(weights, held_out).quantiles, held_out)[0].mean()
            print(f"Step {step}: held-out loss {loss:.4f}, {time.process_time():.0f} s", flush=True)
    return weights


def save(weights, path):
    np.savez_compressed(path, **{name: array.astype(np.float16) for name, array in weights.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=36_000)
    parser.add_argument("--steps", type=int, default=90_000)
    parser.add_argument("--output", default=Path(_mixture.__file__).with_name("prior.npz"))
    options = parser.parse_args()
    samples = generate(range(options.series))
    save(train(samples, options.steps, np.random.default_rng(SEED)), options.output)
