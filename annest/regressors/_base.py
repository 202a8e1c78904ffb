"""What the five regressors share: validation, scaling, outliers, intervals and output shapes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from annest._checks import check_finite, check_number, check_option, check_weights
from annest._display import progress
from annest._estimator import Estimator, State, atomic
from annest._solvers.blocks import Tick
from annest._solvers.prepare.designs import solve_design
from annest._solvers.prepare.distinct import Rows, distinct_rows
from annest._solvers.prepare.replicates import group_codes
from annest._solvers.prepare.scaling import input_scaling, minmax_scaling, standard_scaling
from annest._solvers.residuals.noise import Noise, fit_noise, noise_quantiles, noise_std
from annest._solvers.residuals.outliers import Judged, OutOfSample, fit_resistant
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints

# A textbook fit is quick, so its intervals rest on fewer rows than an automatic one's.
TEXTBOOK_ROWS = 1_000


class Given(NamedTuple):
    """Validated data in the caller's units, with a column per output. It may be their memory."""

    X: Floats
    Y: Floats
    weight: Floats


@dataclass(frozen=True)
class Training:
    """What is known just after a fit, and is not kept.

    ``out_of_sample`` predicts any of the distinct ``rows``, in the units of y, as if it and its
    replicates or group had been left out. ``verdict`` is that of the search for gross errors, if
    there was one.
    """

    given: Given
    rows: Rows
    out_of_sample: OutOfSample
    verdict: Judged | None

    @cached_property
    def judged(self) -> Judged:
        """The gross errors, and the out-of-sample predictions for a sample of the rows."""
        if self.verdict:
            return self.verdict
        sample = spread_rows(len(self.rows.X), TEXTBOOK_ROWS)
        return Judged(np.zeros(len(self.rows.X), dtype=bool), sample, self.out_of_sample(sample))

    def errors(self) -> tuple[Floats, Floats, Floats, Floats, Ints | None]:
        """Return the inputs, targets, predictions, weights and labels of the sound rows judged."""
        rows, (gross, sample, expected) = self.rows, self.judged
        sample, expected = sample[~gross[sample]], expected[~gross[sample]]
        X, labels = self.given.X[rows.source[sample]], rows.labels
        labels = None if labels is None else labels[sample]
        return X, rows.Y[sample], expected, rows.weight[sample], labels


class ScaledRegressor(RegressorMixin, Estimator):
    """A regressor that works on standardised, distinct rows and answers in the caller's units.

    A subclass has two methods. `_train` gets its rows from `_training_rows`, and hands its solver
    to `_solved`. `_predict` takes validated rows, and gives a column per output.
    """

    outliers: str
    verbose: bool
    scale: bool | str
    # Most fits, such as those of a search, are never asked for an interval. So this holds the
    # function that gives the noise model, until that is needed or the estimator is saved.
    _noise_model: Noise | Callable[[], Noise | None] | None

    _multi_output: ClassVar[bool] = True
    # Inputs keep their type if it is one of these, and otherwise take the first.
    _dtypes: ClassVar[tuple[type, ...]] = (np.float64,)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._multi_output
        return tags

    def __getstate__(self) -> State:
        if hasattr(self, "_noise_model"):
            self._settled_noise()
        return super().__getstate__()

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Return the range in which a new observation should fall.

        It comes from the model's errors on rows that it had not seen. It follows noise that varies
        with the inputs, is lopsided if those errors are, and widens away from the training rows.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The inputs.
        coverage : float, default=0.9
            The share of new observations that it should hold.

        Returns
        -------
        lower, upper : ndarray of shape (n_queries,) or (n_queries, n_outputs)
            Its ends, which always enclose the prediction.
        """
        coverage = check_number("coverage", coverage, above=0, below=1)
        queries = self._queries(X)
        Y = self._predict(queries)
        std = self._std(queries, Y)
        below, above = noise_quantiles(self._fitted_noise(), coverage)
        return self._shaped(Y + below * std), self._shaped(Y + above * std)

    def _train(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Training:
        """Fit everything but the intervals."""
        raise NotImplementedError

    def _predict(self, queries: Floats) -> Floats:
        """Predict validated rows, in the units of y and with a column per output."""
        raise NotImplementedError

    @atomic
    def _fit_out_of_sample(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Fit, without intervals, and return each given row's out-of-sample prediction."""
        training = self._train(X, y, sample_weight, groups)
        self._noise_model = None
        rows, expected = training.rows, training.judged.expected
        if len(expected) < len(rows.X):
            expected = training.out_of_sample(np.arange(len(rows.X)))
        expected, unused = expected[rows.position], rows.position < 0
        if unused.any():
            expected[unused] = self._predict(training.given.X[unused])
        return expected

    def _training_rows(
        self, given: Given, groups: ArrayLike | None, *, find_replicates: bool
    ) -> Rows:
        """Merge repeated rows, scale their inputs, and label those that belong together."""
        check_option("outliers", self.outliers, ("auto", "keep"))
        codes = None if groups is None else group_codes(groups, len(given.X))
        if codes is not None and np.ptp(codes[given.weight > 0]) == 0:
            raise ValueError("groups names one group only, so none can be left out. Omit groups.")
        rows = distinct_rows(*given)
        self.x_mean_, self.x_scale_ = self._scaling(
            rows.X, lambda: input_scaling(rows.X, rows.Y, rows.weight)
        )
        self._scale_inputs(rows.X)
        return rows.labelled(codes, find_replicates=find_replicates)

    def _solved(
        self, given: Given, rows: Rows, solve: Callable[[Rows], OutOfSample], *, is_automatic: bool
    ) -> Training:
        """Fit the rows by ``solve``; without their gross errors, if the smoothing is automatic.

        ``solve`` takes rows whose targets are scaled too, and predicts on that scale. It is called
        again if its errors show that a wrong target has bent it.
        """
        out_of_sample: OutOfSample

        def fit(kept: Bools, Y: Floats) -> OutOfSample:
            nonlocal out_of_sample
            clean = replace(rows, Y=Y).take(np.flatnonzero(kept))

            def fitted(some: Ints) -> Floats:
                return (self._predict(given.X[clean.source[some]]) - self.y_mean_) / self.y_scale_

            left_out = solve_design(self._with_scaled_targets(clean), solve, fitted)
            place = np.cumsum(kept) - 1

            def out_of_sample(some: Ints) -> Floats:
                expected, seen = np.empty((len(some), self.n_outputs_)), kept[some]
                expected[seen] = self._unscaled(left_out(place[some[seen]]))
                if not seen.all():
                    expected[~seen] = self._predict(given.X[rows.source[some[~seen]]])
                return expected

            return out_of_sample

        if is_automatic and self.outliers == "auto":
            twins = rows.setting if rows.replicate is None else rows.replicate
            verdict = fit_resistant(rows.X, rows.Y, rows.weight, fit, twins)
            gross = verdict.gross
        else:
            verdict, gross = None, np.zeros(len(rows.X), dtype=bool)
            fit(~gross, rows.Y)
        self.outliers_: Bools = gross[rows.position] & (rows.position >= 0)
        return Training(given, rows, out_of_sample, verdict)

    def _learn_noise(self, training: Training, n_tuned: int = 0) -> None:
        """Base the intervals on errors that ``n_tuned`` automatic settings have made too small."""
        self._noise_model = partial(fit_noise, *training.errors(), n_tuned)

    def _settled_noise(self) -> Noise | None:
        noise = self._noise_model
        if callable(noise):
            self._noise_model = noise = noise()
        return noise

    def _fitted_noise(self) -> Noise:
        if (noise := self._settled_noise()) is None:
            raise ValueError(
                f"This {type(self).__name__} has no record of its errors, which error bars need. "
                "Fit it again, to two distinct rows or more."
            )
        return noise

    def _std(self, queries: Floats, predictions: Floats) -> Floats:
        """Return the standard deviation of a new observation, which sets an interval's width."""
        return noise_std(self._fitted_noise(), queries, predictions)

    def _ticker(self, label: str) -> Tick:
        """Return a function that counts a piece of work on a progress bar, if one is wanted."""
        return iter(progress(count(), total=None, label=label, show=self.verbose)).__next__

    def _validated(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, *, reset: bool = True
    ) -> Given:
        are_plain = _is_plain(X) and _is_plain(y) and X.ndim == 2 and len(X) == len(y)
        if reset and are_plain and y.ndim <= 1 + self._multi_output:
            self.__dict__.pop("feature_names_in_", None)
            inputs, targets, self.n_features_in_ = self._typed(X), y, X.shape[1]
        else:
            inputs, targets = validate_data(
                self,
                X,
                y,
                reset=reset,
                dtype=list(self._dtypes),
                ensure_all_finite=False,
                multi_output=self._multi_output,
                y_numeric=True,
            )
        check_finite("X", inputs, getattr(self, "feature_names_in_", None))
        Y = np.asarray(targets, dtype=np.float64).reshape(len(inputs), -1)
        check_finite("y", Y)
        if reset:
            self.n_outputs_: int = Y.shape[1]
        elif Y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {Y.shape[1]} outputs, but the model has {self.n_outputs_}.")
        return Given(inputs, Y, check_weights(sample_weight, len(inputs)))

    def _kind_of_scaling(self) -> bool | str:
        check_option("scale", self.scale, (True, False))
        return self.scale

    def _scaling(
        self, values: Floats, standard: Callable[[], tuple[Floats, Floats]]
    ) -> tuple[Floats, Floats]:
        kind = self._kind_of_scaling()
        if kind == "minmax":
            return minmax_scaling(values)
        return standard() if kind else (np.zeros(values.shape[1]), np.ones(values.shape[1]))

    def _scale_inputs(self, X: Floats) -> None:
        X -= self.x_mean_
        X /= self.x_scale_

    def _with_scaled_targets(self, rows: Rows) -> Rows:
        """Learn the scaling of y, and return the rows with it applied."""
        self.y_mean_, self.y_scale_ = self._scaling(
            rows.Y, lambda: standard_scaling(rows.Y, rows.weight)
        )
        return replace(rows, Y=(rows.Y - self.y_mean_) / self.y_scale_)

    def _queries(self, X: Any) -> Floats:
        """Validate the rows to predict for."""
        names = getattr(self, "feature_names_in_", None)
        plain: Any = X if names is None else None
        if names is not None and list(getattr(X, "columns", ())) == list(names):
            plain = np.asarray(X)
        if hasattr(self, "x_mean_") and _is_plain(plain) and plain.shape[1:] == self.x_mean_.shape:
            X = self._typed(plain)
        else:
            check_is_fitted(self, "x_mean_")
            X = validate_data(
                self, X, reset=False, dtype=list(self._dtypes), ensure_all_finite=False
            )
        queries: Floats = X
        check_finite("X", queries, names)
        return queries

    def _typed(self, X: Floats) -> Floats:
        return X if X.dtype in self._dtypes else X.astype(self._dtypes[0])

    def _scaled(self, queries: Floats) -> Floats:
        """Return a scaled float64 copy of validated rows."""
        scaled = queries - self.x_mean_
        scaled /= self.x_scale_
        return scaled

    def _shaped(self, Y: Floats) -> Floats:
        """Drop the output axis if there is one output, as scikit-learn's regressors do."""
        return Y[:, 0] if self.n_outputs_ == 1 else Y

    def _unscaled(self, Y: Floats) -> Floats:
        """Turn scaled predictions, with a column per output, into the units of y."""
        return Y * self.y_scale_ + self.y_mean_


def _is_plain(values: Any) -> bool:
    """Tell an array of numbers, which can skip scikit-learn's validation.

    That costs more than predicting a few rows, and a good part of a small fit.
    """
    is_array = type(values) is np.ndarray and values.ndim > 0
    return is_array and values.dtype.kind in "fiu" and values.size > 0
