"""The radial basis function network."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from annest._checks import check_integer, check_memory, check_number, is_auto
from annest._estimator import atomic
from annest._solvers.blocks import Tick
from annest._solvers.gaussian import FARTHEST, Distances, kernel_sums
from annest._solvers.layers.radial_layer import (
    MAX_ROWS,
    choose_bandwidth,
    output_weights,
    select_centers,
)
from annest._solvers.one_row import RowFunction, gaussian_function
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.tails import compress
from annest._solvers.residuals.outliers import OutOfSample
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints
from annest.regressors._base import ScaledRegressor, Training
from annest.regressors._columns import long_tails, settle_relevance, tuning_weights, varying_columns


class RBFNetworkRegressor(ScaledRegressor):
    """Radial basis function network, grown one Gaussian unit at a time.

    Each unit is centred on the training row that lowers the error most (orthogonal least squares),
    and answers ``exp(-d² / 2σ²)`` at a distance d on scaled inputs.

    Parameters
    ----------
    n_centers : int or "auto", default="auto"
        The number of units; fewer if there are fewer distinct rows, or ``goal`` is met first.
        ``"auto"`` chooses it by generalised cross-validation.
    bandwidth : float or "auto", default="auto"
        σ, on scaled inputs. ``"auto"`` chooses it by the error on held-out rows. MATLAB's
        ``spread`` is ``bandwidth=0.84932 * spread, scale=False``.
    relevance : "auto", float or array-like of shape (n_features,), default="auto"
        A factor on each input before distances are taken. ``"auto"`` learns the factors along
        with an automatic ``bandwidth``, and is 1 for a given one.
    alpha : float or "auto", default="auto"
        The penalty on the roughness of the fitted function. ``"auto"`` chooses it by generalised
        cross-validation; 0 is plain least squares, as in MATLAB's ``newrb``.
    goal : float, default=None
        Add units until the unpenalised mean squared training error of each output, in the units
        of y, is this low.
    outliers : {"auto", "keep"}, default="auto"
        ``"auto"`` keeps gross errors in y from bending the fit, if ``alpha`` and ``bandwidth``
        are automatic.
    scale : bool, default=True
        Whether to standardise X and y, and compress the long tails of inputs.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    centers_ : ndarray of shape (n_centers, n_features)
        The centres, in the order chosen and the units of X.
    n_centers_ : int
        Their number.
    bandwidth_ : float
        The bandwidth in use.
    relevance_ : ndarray of shape (n_features,)
        The factors in use. Learned ones have a mean square of one.
    compressed_ : ndarray of int
        The features whose long tails are compressed.
    alpha_ : float or ndarray of shape (n_outputs,)
        The penalty in use. Each of several outputs gets an automatic one of its own.
    output_coef_ : ndarray of shape (n_centers, n_outputs)
        The weights from the units to the scaled outputs.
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
    >>> from annest import RBFNetworkRegressor
    >>> X = np.linspace(0, 6, 61)[:, None]
    >>> bump = np.exp(-((X[:, 0] - 2) ** 2) / 2)
    >>> RBFNetworkRegressor(1, bandwidth=1, scale=False).fit(X, bump).centers_
    array([[2.]])
    """

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        bandwidth: float | str = "auto",
        relevance: str | ArrayLike = "auto",
        alpha: float | str = "auto",
        goal: float | None = None,
        outliers: str = "auto",
        scale: bool = True,
        verbose: bool = False,
    ) -> None:
        self.n_centers = n_centers
        self.bandwidth = bandwidth
        self.relevance = relevance
        self.alpha = alpha
        self.goal = goal
        self.outliers = outliers
        self.scale = scale
        self.verbose = verbose

    @atomic
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Select the centres and solve for the output weights.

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
        self : RBFNetworkRegressor
            The fitted model.
        """
        training = self._train(X, y, sample_weight, groups)
        n_relevances = self.n_features_in_ if is_auto(self.bandwidth) else 0
        self._learn_noise(training, n_relevances + self.n_centers_)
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
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Training:
        alpha = None if is_auto(self.alpha) else check_number("alpha", self.alpha, at_least=0)
        count = None if is_auto(self.n_centers) else check_integer("n_centers", self.n_centers)
        goal = None if self.goal is None else check_number("goal", self.goal, at_least=0)
        given = self._validated(X, y, sample_weight)
        tunes = alpha is None or is_auto(self.bandwidth) or (count is None and goal is None)
        rows = self._training_rows(given, groups, find_replicates=tunes)
        most = min(2 * (count or 0), len(rows.X))
        check_memory(32 * most**2, f"Selecting among {most:,} rows", "Lower n_centers.")
        solve = partial(
            self._solve, alpha=alpha, count=count, goal=goal, tick=self._ticker("Steps")
        )
        is_automatic = alpha is None and is_auto(self.bandwidth)
        return self._solved(given, rows, solve, is_automatic=is_automatic)

    def _solve(
        self, rows: Rows, alpha: float | None, count: int | None, goal: float | None, tick: Tick
    ) -> OutOfSample:
        # A goal is for the error on the rows as given, which their means would understate.
        rows, specimen = (rows if goal is None else replace(rows, replicate=None)).merged()
        goals = None if goal is None else goal / self.y_scale_ / self.y_scale_
        varying = varying_columns(rows.X, self.x_mean_, self.x_scale_)
        scaled, self._tails = rows.X, long_tails(rows, self.scale)
        self.compressed_ = self._tails["columns"]
        tuning = rows = replace(rows, X=compress(scaled.copy(), self._tails))
        if count is None and goal is None:
            tuning = replace(rows, weight=tuning_weights(rows, varying))

        self.relevance_, length = settle_relevance(self.relevance, self.bandwidth, tuning, varying)
        self._origin, self._stretch = rows.X.mean(axis=0), self.relevance_ * varying
        if is_auto(self.bandwidth):
            sample = tuning.take(spread_rows(len(rows.X), MAX_ROWS))
            sample = replace(sample, X=self._stretched(sample.X))
            self.bandwidth_ = choose_bandwidth(sample, length, count, goals, alpha, tick)
        else:
            self.bandwidth_ = check_number("bandwidth", self.bandwidth, above=0)
        self._stretch /= max(self.bandwidth_, 1 / FARTHEST)

        Z = self._stretched(rows.X)
        chosen = select_centers(Z, rows.Y, tuning.weight, count, goals)
        self._centers, self.n_centers_ = Z[chosen], len(chosen)
        self.centers_ = scaled[chosen] * self.x_scale_ + self.x_mean_
        ridge, basis = output_weights(replace(tuning, X=Z), self._centers, alpha, tick)
        if tuning.weight is not rows.weight:  # The settings stand; the fit obeys the given weights.
            ridge, basis = output_weights(replace(rows, X=Z), self._centers, ridge.alpha, tick)
        self.output_coef_, self.output_intercept_ = basis @ ridge.coef, ridge.intercept
        self.alpha_ = ridge.alpha

        def design_of(part: Ints) -> Floats:
            return np.asarray(Distances(self._centers).kernel(Z[part]) @ basis)

        return lambda some: ridge.left_out(
            design_of, rows.Y, rows.weight, rows.group, specimen[some]
        )

    def _predict(self, queries: Floats) -> Floats:
        queries = self._stretched(compress(self._scaled(queries), self._tails))
        Y = kernel_sums(queries, self._centers, self.output_coef_)
        return self._unscaled(Y + self.output_intercept_)

    def _row_function(self) -> RowFunction | None:
        if len(self.compressed_):
            return None
        return gaussian_function(
            self.x_mean_ + self._origin * self.x_scale_,
            self._stretch / self.x_scale_,
            self._centers,
            self.output_coef_[:, 0] * self.y_scale_,
            self._unscaled(self.output_intercept_)[0],
        )

    def _stretched(self, X: Floats) -> Floats:
        """Turn scaled rows into the coordinates in which units are round."""
        Z = X - self._origin
        Z *= self._stretch
        return Z.clip(-FARTHEST, FARTHEST, out=Z)
