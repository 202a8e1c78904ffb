"""The extreme learning machine."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from annest._checks import check_integer, check_memory, check_number, check_option, is_auto
from annest._estimator import atomic
from annest._solvers.blocks import Tick, row_blocks
from annest._solvers.layers.layer_search import (
    choose_scale,
    choose_width,
    fit_output,
    useful_widths,
)
from annest._solvers.layers.random_layer import (
    ACTIVATIONS,
    layer_design,
    layer_moments,
    link_gain,
    scaled_layer,
)
from annest._solvers.one_row import RowFunction, network_function
from annest._solvers.prepare.distinct import Rows, distinct_rows
from annest._solvers.prepare.scaling import standard_scaling
from annest._solvers.prepare.tails import compress
from annest._solvers.residuals.noise import fit_noise
from annest._solvers.residuals.outliers import OutOfSample
from annest._solvers.ridge import Moments, Ridge, solve_ridge
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints, Seed
from annest.regressors._base import Given, ScaledRegressor, Training
from annest.regressors._columns import long_tails, settle_relevance, varying_columns

# Below this many hidden activations, float32 input is worked on in float64.
_SMALL = 2**22
# The most rows whose errors are kept, so that `partial_fit` can bring the intervals up to date.
_REMEMBERED = 1_000


class ELMRegressor(ScaledRegressor):
    """Extreme learning machine: a random hidden layer, and output weights by ridge regression.

    The inputs also go straight to the output, so a linear trend costs no hidden units.

    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The number of hidden units. ``"auto"`` doubles it from 400, to at most 1,600, while that
        lowers the generalised cross-validation error.
    activation : {"tanh", "logistic", "relu", "sine", "threshold"}, default="tanh"
        The hidden units' function. ``"threshold"`` is 1 above zero, and 0 otherwise.
    alpha : float or "auto", default="auto"
        The ridge penalty on the output weights. ``"auto"`` minimises the generalised
        cross-validation error over all rows seen.
    weight_scale : float or "auto", default="auto"
        The spread of a hidden unit's weighted sum over standardised inputs: small is smooth.
        ``"auto"`` chooses it by generalised cross-validation.
    relevance : "auto", float or array-like of shape (n_features,), default="auto"
        A factor on each input's hidden weights. ``"auto"`` learns the factors along with an
        automatic ``weight_scale``, and is 1 for a given one.
    outliers : {"auto", "keep"}, default="auto"
        ``"auto"`` keeps gross errors in y from bending the fit, if ``alpha="auto"``.
    scale : bool, default=True
        Whether to standardise X and y, and compress the long tails of inputs.
    verbose : bool, default=False
        Whether to show progress.
    random_state : int, RandomState or None, default=None
        Seeds the hidden layer.

    Attributes
    ----------
    n_hidden_ : int
        The number of hidden units.
    alpha_ : float or ndarray of shape (n_outputs,)
        The penalty in use. Each of several outputs gets an automatic one of its own.
    weight_scale_ : float
        The weight scale in use.
    relevance_ : ndarray of shape (n_features,)
        The factors in use. Learned ones have a mean square of one.
    compressed_ : ndarray of int
        The features whose long tails are compressed.
    hidden_coef_ : ndarray of shape (n_features, n_hidden)
        The hidden layer's weights, on scaled inputs.
    hidden_intercept_ : ndarray of shape (n_hidden,)
        Its biases.
    output_coef_ : ndarray of shape (n_hidden, n_outputs)
        The weights from the hidden units to the scaled outputs.
    linear_coef_ : ndarray of shape (n_features + n_compressed, n_outputs)
        The weights from the scaled inputs to the scaled outputs. The last are for the compressed
        ones as they were before, so that a straight trend in them stays straight.
    output_intercept_ : ndarray of shape (n_outputs,)
        The outputs' biases.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows whose targets were found to be gross errors.
    x_mean_, x_scale_ : ndarray of shape (n_features,)
        The scaling of X.
    y_mean_, y_scale_ : ndarray of shape (n_outputs,)
        The scaling of y.
    n_outputs_ : int
        The number of outputs.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the features, if X had them.

    Examples
    --------
    >>> import numpy as np
    >>> from annest import ELMRegressor
    >>> X = np.linspace(0, 6, 100)[:, None]
    >>> model = ELMRegressor(random_state=0).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    _dtypes = (np.float64, np.float32)

    def __init__(
        self,
        n_hidden: int | str = "auto",
        *,
        activation: str = "tanh",
        alpha: float | str = "auto",
        weight_scale: float | str = "auto",
        relevance: str | ArrayLike = "auto",
        outliers: str = "auto",
        scale: bool = True,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.activation = activation
        self.alpha = alpha
        self.weight_scale = weight_scale
        self.relevance = relevance
        self.outliers = outliers
        self.scale = scale
        self.verbose = verbose
        self.random_state = random_state

    @atomic
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Draw the hidden layer and solve for the output weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Whole numbers equal repeated rows.
        groups : array-like of shape (n_samples,), default=None
            Rows with the same label, such as a batch's, are left out together in every automatic
            choice. Plain replicates need none.

        Returns
        -------
        self : ELMRegressor
            The fitted model.
        """
        training = self._train(X, y, sample_weight, groups)
        self._learn_noise(training, self.n_features_in_ if is_auto(self.weight_scale) else 0)
        self._remember_first(training)
        return self

    @atomic
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch, exactly as if all rows had come at once.

        The first batch fixes the scaling and the hidden layer, so it should be a fair sample.
        Memory does not grow with the number of batches. Every row is taken as it is: neither
        outliers nor replicates are looked for.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Whole numbers equal repeated rows.

        Returns
        -------
        self : ELMRegressor
            The updated model.
        """
        if not hasattr(self, "_sums"):
            training = self._train(X, y, sample_weight, None, is_stream=True)
            self._learn_noise(training)
            self._remember_first(training)
            return self
        alpha, earlier = self._penalty(), Moments(**self._sums)
        given = self._validated(X, y, sample_weight, reset=False)
        rows = distinct_rows(*self._in_working_precision(given, self.n_hidden_, earlier.n_rows))
        self._wake_columns(rows)
        self._scale_inputs(rows.X)
        rows = replace(rows, X=self._inputs(rows.X), Y=(rows.Y - self.y_mean_) / self.y_scale_)
        moments = earlier + layer_moments(
            rows.X, rows.Y, rows.weight, self._layer, self._activation, self._ticker("Blocks")
        )
        ridge = solve_ridge(moments, self.n_outputs_, alpha)
        self._store(ridge)
        self.outliers_ = np.zeros(len(given.X), dtype=bool)
        self._remember_more(given, rows, ridge)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict the target for each row.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The inputs.

        Returns
        -------
        y : ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predictions.
        """
        return self._shaped(self._predict(self._queries(X)))

    def _train(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        *,
        is_stream: bool = False,
    ) -> Training:
        check_option("activation", self.activation, ACTIVATIONS)
        alpha, given = self._penalty(), self._validated(X, y, sample_weight)
        width = None if is_auto(self.n_hidden) else check_integer("n_hidden", self.n_hidden)
        given = self._in_working_precision(given, width or useful_widths(len(given.X))[-1])
        tunes = any(map(is_auto, (self.alpha, self.weight_scale, self.n_hidden)))
        rows = self._training_rows(given, groups, find_replicates=tunes and not is_stream)
        solve = partial(self._solve, alpha=alpha, width=width, tick=self._ticker("Blocks"))
        return self._solved(given, rows, solve, is_automatic=alpha is None and not is_stream)

    def _solve(self, rows: Rows, alpha: float | None, width: int | None, tick: Tick) -> OutOfSample:
        rows, specimen = rows.merged()
        self._first_row = rows.X[0].astype(np.float64)
        self._varying = varying_columns(rows.X, self.x_mean_, self.x_scale_)
        self._tails = long_tails(rows, self.scale)
        self.compressed_ = self._tails["columns"]
        self._tail_spread = standard_scaling(rows.X[:, self.compressed_], rows.weight)[1]
        rows = replace(rows, X=self._inputs(rows.X))
        self._activation = self.activation
        self._layer = self._hidden_layer(
            rows, [width] if width else useful_widths(len(rows.X)), tick
        )
        ridge = fit_output(rows, self._layer, self._activation, alpha, tick)
        self._store(ridge)
        return lambda some: self._left_out(ridge, rows, specimen[some])

    def _left_out(self, ridge: Ridge, rows: Rows, some: Ints) -> Floats:
        def design_of(part: Ints) -> Floats:
            return layer_design(rows.X[part], self._layer, self._activation)

        return ridge.left_out(design_of, rows.Y, rows.weight, rows.group, some)

    def _remember_first(self, training: Training) -> None:
        """Keep a sample of the rows and their out-of-sample predictions, for `partial_fit`."""
        *parts, _ = training.errors()
        kept = spread_rows(len(parts[0]), _REMEMBERED)
        self._remembered = [part[kept] for part in parts]

    def _remember_more(self, given: Given, rows: Rows, ridge: Ridge) -> None:
        """Give a batch its share of that sample, and fit the intervals to it again."""
        n_rows = ridge.moments.n_rows
        # One row in `stride` is kept, of the old ones and the new alike.
        stride = 2 ** max(int(np.ceil(np.log2(n_rows / _REMEMBERED))), 0)
        n_old = (n_rows - len(rows.X)) // stride
        new = spread_rows(len(rows.X), n_rows // stride - n_old)
        if len(new):
            old, source = spread_rows(len(self._remembered[0]), n_old), rows.source[new]
            expected = self._unscaled(self._left_out(ridge, rows, new))
            more = given.X[source], given.Y[source], expected, rows.weight[new]
            self._remembered = [
                np.concatenate([earlier[old], later])
                for earlier, later in zip(self._remembered, more, strict=True)
            ]
            X, Y, expected, weight = self._remembered
            self._noise_model = partial(fit_noise, X, Y, expected, weight)

    def _predict(self, queries: Floats) -> Floats:
        queries = self._inputs(self._scaled(queries))
        activate = ACTIVATIONS[self._activation]
        Y = queries @ self.linear_coef_ + self.output_intercept_
        for rows in row_blocks(len(queries), min(self.n_hidden_, 1024), 2**15):
            hidden = queries[rows, : self.n_features_in_] @ self.hidden_coef_
            hidden += self.hidden_intercept_
            Y[rows] += activate(hidden) @ self.output_coef_
        return self._unscaled(Y)

    def _row_function(self) -> RowFunction | None:
        if self._activation not in ("tanh", "logistic") or len(self.compressed_):
            return None
        hidden = self.hidden_coef_ / self.x_scale_[:, None]
        direct = self.linear_coef_[:, 0] * self.y_scale_ / self.x_scale_
        biases = [
            self.hidden_intercept_ - self.x_mean_ @ hidden,
            self.output_intercept_ * self.y_scale_ + self.y_mean_ - self.x_mean_ @ direct,
        ]
        coefs = [hidden, self.output_coef_ * self.y_scale_]
        return network_function(coefs, biases, self._activation, direct)

    def _inputs(self, X: Floats) -> Floats:
        """Compress the long tails of scaled rows, and append those columns as they were."""
        if not len(self.compressed_):
            return X
        straight = X[:, self.compressed_] / self._tail_spread
        return np.hstack([compress(X.copy(), self._tails), straight], dtype=X.dtype)

    def _penalty(self) -> float | None:
        return None if is_auto(self.alpha) else check_number("alpha", self.alpha, at_least=0)

    def _in_working_precision(self, given: Given, n_hidden: int, n_earlier: int = 0) -> Given:
        """Keep float32 only where it saves time; refuse a problem that is too large."""
        n_rows, n_features = given.X.shape
        n_columns, n_seen = n_hidden + n_features + self.n_outputs_, n_rows + n_earlier
        check_memory(
            8 * (5 * n_columns * min(n_seen, n_columns) + 3 * n_features * n_hidden),
            f"{n_hidden:,} hidden units on {n_seen:,} rows of {n_features:,} features",
            "Lower n_hidden, or use fewer features.",
        )
        if n_rows * n_hidden >= _SMALL:
            return given
        return given._replace(X=given.X.astype(np.float64, copy=False))

    def _hidden_layer(self, rows: Rows, widths: list[int], tick: Tick) -> Floats:
        """Draw the weights, with the biases last, and settle their scale and number."""
        n_features = self.n_features_in_
        # Drawn unit by unit, so that a narrower layer is the start of a wider one.
        draws = (
            check_random_state(self.random_state).standard_normal((widths[-1], n_features + 1)).T
        )
        self.relevance_, length = settle_relevance(
            self.relevance,
            self.weight_scale,
            replace(rows, X=rows.X[:, :n_features]),
            self._varying,
        )
        if is_auto(self.weight_scale):
            start = float(np.sqrt(n_features) / length)
            self.weight_scale_ = choose_scale(
                rows, draws, self.relevance_, start, self.activation, tick
            )
        else:
            self.weight_scale_ = check_number("weight_scale", self.weight_scale, above=0)
        layer = scaled_layer(draws, self.weight_scale_, self.relevance_)
        self.n_hidden_ = choose_width(rows, layer, widths, self.activation, tick)
        return layer[:, : self.n_hidden_].copy()

    def _wake_columns(self, rows: Rows) -> None:
        """Note the columns that vary for the first time, and give them the scale they lacked.

        Every earlier row is zero in such a column whatever its scale, so the sums stay true.
        """
        asleep = np.flatnonzero(~self._varying)
        mean, scale = self.x_mean_[asleep], self.x_scale_[asleep]
        X = np.vstack([self._first_row[asleep], (rows.X[:, asleep] - mean) / scale])
        woken = varying_columns(X, mean, scale)
        self._varying, self.x_scale_ = self._varying.copy(), self.x_scale_.copy()
        self._varying[asleep[woken]] = True
        if self.scale and woken.any():
            offset, spread = standard_scaling(X[1:, woken], rows.weight)
            self.x_scale_[asleep[woken]] = np.hypot(offset, spread * (np.ptp(X[1:, woken], 0) > 0))

    def _store(self, ridge: Ridge) -> None:
        self._sums = vars(ridge.moments)
        self.alpha_ = ridge.alpha
        self.output_coef_, linear = np.vsplit(ridge.coef, [self.n_hidden_])
        # Nothing is known of a column that never varied, so it is held at the value it had.
        weights, held = self._layer[:-1], self._first_row * ~self._varying
        linear, straight = np.vsplit(linear * link_gain(self._layer), [self.n_features_in_])
        self.hidden_coef_ = np.ascontiguousarray(weights * self._varying[:, None])
        self.hidden_intercept_ = self._layer[-1] + held @ weights
        self.linear_coef_ = np.vstack([linear * self._varying[:, None], straight])
        self.output_intercept_ = ridge.intercept + held @ linear
