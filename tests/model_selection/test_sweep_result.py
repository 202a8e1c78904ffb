import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

from annest.model_selection import TrainingSizeSweep, training_size_rules

SIZES = np.arange(100, 1001, 100)
CURVE = 2 + 30 / np.sqrt(SIZES)


def sweep_of(curve, noise=0.0, seed=0, name="rmse", is_score=False):
    sizes = SIZES[: len(curve)]
    jitter = np.random.default_rng(seed).normal(0, noise, (len(sizes), 5))
    scores = {name: np.asarray(curve)[:, None] * (1 + jitter)}
    times = np.ones(jitter.shape)
    return TrainingSizeSweep(sizes, scores, scores, times, {name: is_score}, {name: 1.0 * is_score})


def test_smallest_sufficient_size():
    errors = sweep_of([9, 2.2, 2.09, 2.0, 2.05])
    assert errors.smallest_sufficient_size() == 300
    assert errors.smallest_sufficient_size("rmse", tolerance=0) == 400
    assert sweep_of([-1, 0.7, 0.88, 0.9], is_score=True).smallest_sufficient_size() == 300
    with pytest.raises(ValueError, match="metric must be one of 'rmse'"):
        errors.smallest_sufficient_size("mae")


def test_power_law_recovers_an_error_and_a_score():
    law = sweep_of(CURVE).power_law()
    assert_allclose([law.limit, law.scale, law.exponent], [2, 30, 0.5], rtol=0.08)
    assert_allclose(law.predict([4000]), 2 + 30 / np.sqrt(4000), rtol=0.01)
    rising = sweep_of(1 - CURVE / 10, is_score=True).power_law()
    assert_allclose(rising.predict(4000), 1 - law.predict(4000) / 10)
    assert "Twice the data" in repr(rising)


def test_power_law_is_the_weighted_least_squares_fit():
    sweep = sweep_of(CURVE, noise=0.03)
    mean = sweep.test_scores["rmse"].mean(axis=1)

    def law(size, limit, scale, exponent):
        return limit + scale * size**-exponent

    best, _ = curve_fit(law, SIZES, mean, [2, 30, 0.5], mean / np.sqrt(SIZES), bounds=(0, np.inf))
    assert_allclose(sweep.power_law().predict(SIZES), law(SIZES, *best), rtol=3e-3)


def test_ranges_hold_the_truth_and_widen_with_distance():
    ranges = np.array(
        [
            sweep_of(CURVE, 0.03, seed).power_law().predict_interval([2000, 8000])
            for seed in range(40)
        ]
    )
    truth = 2 + 30 / np.sqrt([2000, 8000])
    assert np.mean((ranges[..., 0] <= truth) & (truth <= ranges[..., 1])) > 0.85
    near, far = np.diff(ranges).mean(axis=0)
    assert near < far < 0.5 * truth[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("curve", "reason"),
    [
        (CURVE[:4], "needs 5 sizes"),
        (CURVE[::-1], "does not improve"),
        (np.ones(10), "does not improve"),
        ([9, 3, 8, 2, 7, 2, 6, 2, 5, 2], "explains only|does not improve"),
        ([5, 5, 5, 5, 5, 5, 5, 3, 3, 3], "explains only"),
        (np.zeros(10), "perfect already"),
        ([np.nan, *CURVE[1:]], "not defined"),
    ],
)
def test_power_law_refuses_to_guess(curve, reason):
    sweep = sweep_of(curve)
    law = sweep.power_law()
    assert not law.supported
    assert law.refusal in repr(law)
    assert law.refusal in repr(sweep)
    with pytest.raises(ValueError, match=reason):
        law.predict(2000)
    assert sweep.plot().dataLim.x1 == sweep.train_sizes[-1]


def test_flat_noisy_curves_are_refused():
    assert sum(sweep_of(np.ones(10), 0.05, seed).power_law().supported for seed in range(40)) <= 1


def test_plot_shows_means_law_and_rules():
    sweep = sweep_of(CURVE, noise=0.03)
    ax = sweep.plot(rules=training_size_rules(20, 5))
    assert_allclose(ax.lines[0].get_ydata(), sweep.test_scores["rmse"].mean(axis=1))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert {"power law, 90% range", "Hush: 12,600 (off the scale)"} < set(labels)
    assert [line.get_xdata()[0] for line in ax.lines[-2:]] == [555, 1110]
    assert sweep.plot(ax, extrapolate=1) is ax


def test_metric_names_stay_text():
    sweep = sweep_of(CURVE, name="<b>$x^$")
    assert "<b>" not in sweep._repr_html_() + sweep.power_law()._repr_html_()
    sweep.plot().figure.canvas.draw()
    assert list(sweep.to_frame())[:3] == ["size", "train_<b>$x^$", "test_<b>$x^$"]
