"""The general regression neural network."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer, check_option, is_auto
from annest._estimator import atomic
from annest._solvers.blocks import Tick
from annest._solvers.gaussian import FARTHEST
from annest._solvers.grnn.bandwidth import WIDEST, choose_bandwidths
from annest._solvers.grnn.cells import make_cells, nearby
from annest._solvers.grnn.kernel_mean import (
    LeftOut,
    heaviest_rows,
    kernel_means,
    make_keys,
    neighbourhoods,
)
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.scaling import input_scaling, standard_scaling
from annest._solvers.prepare.weights import shares
from annest._solvers.residuals.outliers import OutOfSample
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints
from annest.regressors._base import Given, ScaledRegressor, Training
from annest.regressors._columns import check_per_feature, varying_columns

# The rows whose leave-one-out errors calibrate `return_std`: enough for about 5%.
_N_PROBES = 256


class GRNNRegressor(ScaledRegressor):
    """General regression neural network: a Gaussian-weighted mean of the training targets.

    A training row at distance d from the query, on scaled inputs, counts ``exp(-d² / 2σ²)``.
    Predictions never leave the range of the targets; far from the data they are the nearest row's.

    Parameters
    ----------
    bandwidth : {"auto", "isotropic"}, float or array-like of shape (n_features,), default="auto"
        σ, on scaled inputs. ``"auto"`` chooses one per feature by leave-one-out error, and
        ``"isotropic"`` one for all. MATLAB's ``newgrnn(P, T, spread)`` is
        ``bandwidth=0.84932 * spread, scale=False``.
    outliers : {"auto", "keep"}, default="auto"
        ``"auto"`` keeps gross errors in y from bending the fit, unless ``bandwidth`` is given.
    scale : bool, default=True
        Whether to standardise X and y.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_features,)
        The bandwidths in use. Times ``x_scale_``, they are in the units of X.
    feature_importances_ : ndarray of shape (n_features,)
        How sharply the kernel tells rows apart along each feature, as shares that sum to one.
    loo_predictions_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        Each training row's prediction from all the others, less its copies, replicates and group.
        Computed on first use, since it costs as much as predicting for the whole training set.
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
    >>> from annest import GRNNRegressor
    >>> model = GRNNRegressor(bandwidth=0.4).fit([[0], [1]], [10, 20])
    >>> model.predict([[0.5], [100]]).round(3)
    array([15., 20.])
    """

    def __init__(
        self,
        bandwidth: str | ArrayLike = "auto",
        *,
        outliers: str = "auto",
        scale: bool = True,
        verbose: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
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
        """Store the training rows and choose the bandwidths.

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
        self : GRNNRegressor
            The fitted model.
        """
        training = self._train(X, y, sample_weight, groups)
        self._learn_noise(training, self.n_features_in_ if is_auto(self.bandwidth) else 0)
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict the target for each row.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The inputs.
        return_std : bool, default=False
            Whether to return also the standard deviation of a new observation, noise included.

        Returns
        -------
        y : ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predictions.
        std : ndarray of the same shape
            Only with ``return_std=True``.
        """
        if not return_std:
            return self._shaped(self._predict(self._queries(X)))
        queries = self._in_bandwidths(self._scaled(self._queries(X)))
        means, scatter, count, distance = self._neighbourhoods(queries)
        variance = self._std_factor * (scatter + self._noise / count)
        # Further from the data than any training row is from the rest, y could be anything seen.
        variance += np.clip(distance / self._reach - 1, 0, 1) * self._targets.any(axis=0)
        std = np.sqrt(variance) * self._unit * self.y_scale_
        return self._shaped(self._in_units(means)), self._shaped(std)

    def influential_rows(self, X: ArrayLike, n_rows: int = 5) -> tuple[Floats, Ints]:
        """Return the training rows that weigh most in each prediction.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The inputs.
        n_rows : int, default=5
            How many rows to return for each query, if there are that many distinct ones.

        Returns
        -------
        weights : ndarray of shape (n_queries, n_rows)
            Each row's share in the prediction, largest first. Over all rows they sum to one.
        indices : ndarray of shape (n_queries, n_rows)
            The rows' positions in the training data. The first copy of a repeated row stands
            for all, with their joint share.
        """
        queries = self._in_bandwidths(self._scaled(self._queries(X)))
        distinct, first = np.unique(self._position, return_index=True)
        distinct, first = distinct[distinct >= 0], first[distinct >= 0]
        # A row of a truth table is stored several times in succession; one key stands for all.
        keys = self._keys[:, distinct]
        keys[-1] += np.log(np.diff(distinct, append=len(self._targets)))
        n_rows = min(check_integer("n_rows", n_rows), len(first))
        weights, rows = heaviest_rows(queries, keys, n_rows)
        return weights, first[rows]

    @cached_property
    def loo_predictions_(self) -> Floats:
        """Each training row's prediction from all the others."""
        check_is_fitted(self)
        means = self._left_out_means(np.arange(len(self._targets)))[self._position]
        if len(self._unused):
            means[self._position < 0] = self._means(self._unused)
        return self._shaped(self._in_units(means))

    def __dir__(self) -> list[str]:
        # A notebook's display reads every listed attribute, and this one can take minutes.
        return [name for name in object.__dir__(self) if name != "loo_predictions_"]

    def _train(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Training:
        given, is_automatic = self._validated(X, y, sample_weight), isinstance(self.bandwidth, str)
        rows = self._training_rows(given, groups, find_replicates=is_automatic)
        solve = partial(self._solve, given=given, tick=self._ticker("Trials"))
        self.__dict__.pop("loo_predictions_", None)
        return self._solved(given, rows, solve, is_automatic=is_automatic)

    def _with_scaled_targets(self, rows: Rows) -> Rows:
        self._y_range = np.array([rows.Y.min(axis=0), rows.Y.max(axis=0)])
        return super()._with_scaled_targets(rows)

    def _solve(self, rows: Rows, given: Given, tick: Tick) -> OutOfSample:
        varying = varying_columns(rows.X, self.x_mean_, self.x_scale_)
        # Centring again matters without scaling: the kernel's matrix product cancels otherwise.
        self._origin, spread = input_scaling(rows.X, rows.Y, rows.weight)
        self._level, self._unit = standard_scaling(rows.Y, rows.weight)
        self._targets = (rows.Y - self._level) / self._unit

        self.bandwidth_ = self._bandwidths(rows, spread, np.flatnonzero(varying), tick)
        self._stretch = varying / np.maximum(self.bandwidth_, spread / FARTHEST)
        self.feature_importances_ = _importances(spread * self._stretch)

        places = self._in_bandwidths(rows.X)
        self._keys = make_keys(places, rows.weight)
        self._cells = make_cells(places, rows.weight, self._targets)
        self._position, self._labels = rows.position, rows.labels
        # Outliers and rows of no weight are no part of the model, yet have `loo_predictions_`.
        self._unused = self._in_bandwidths(self._scaled(given.X[rows.position < 0]))
        self._calibrate_std(rows)
        return lambda some: self._left_out_means(some) * self._unit + self._level

    def _predict(self, queries: Floats) -> Floats:
        queries = self._in_bandwidths(self._scaled(queries))
        return self._in_units(self._means(queries))

    def _means(self, queries: Floats, own: LeftOut | None = None) -> Floats:
        if self._cells:
            return nearby(queries, self._keys, self._targets, self._cells, own).means
        return kernel_means(queries, self._keys, self._targets, own)

    def _left_out_means(self, rows: Ints) -> Floats:
        return self._means(self._keys[:-1, rows].T, self._left_out(rows))

    def _bandwidths(self, rows: Rows, spread: Floats, varying: Ints, tick: Tick) -> Floats:
        if not isinstance(self.bandwidth, str):
            return check_per_feature("bandwidth", self.bandwidth, len(spread), above=0)
        check_option("bandwidth", self.bandwidth, ("auto", "isotropic"))
        bandwidth = WIDEST * spread
        if len(varying):
            isotropic = self.bandwidth == "isotropic"
            unit = spread[varying].max() if isotropic else spread[varying]
            X = (rows.X[:, varying] - self._origin[varying]) / unit
            specimens = replace(rows, X=X, Y=self._targets).merged()[0]
            found = unit * choose_bandwidths(specimens, isotropic=isotropic, tick=tick)
            bandwidth[:] = found[0] if isotropic else bandwidth
            bandwidth[varying] = found
        return bandwidth

    def _calibrate_std(self, rows: Rows) -> None:
        """Size the standard deviations so that they match the leave-one-out errors."""
        probes = spread_rows(len(rows.X), _N_PROBES)
        share = shares(rows.weight[probes])
        means, scatter, count, distance = self._neighbourhoods(
            self._keys[:-1, probes].T, self._left_out(probes)
        )
        squares = (means - self._targets[probes]) ** 2
        self._noise = share @ squares
        self._std_factor = share @ (squares / (scatter + self._noise / count + 1e-300))
        if is_auto(self.bandwidth):
            # Errors that chose the bandwidths are too small, by Akaike's 2 / n for each.
            self._std_factor *= 1 + 2 * min(self.n_features_in_ / rows.n_independent, 1)
        self._reach = max(float(distance.max()), 1.0)

    def _neighbourhoods(
        self, queries: Floats, own: LeftOut | None = None
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the targets' mean and variance, and the neighbours' number and least distance."""
        values = np.hstack([self._targets, self._targets**2])
        if self._cells:
            powers, count, distance = nearby(queries, self._keys, values, self._cells, own)
        else:
            powers, count, distance = neighbourhoods(queries, self._keys, values, own)
        means, squares = np.hsplit(powers, 2)
        return means, np.maximum(squares - means**2, 0), count[:, None], distance[:, None]

    def _left_out(self, rows: Ints) -> LeftOut | None:
        """Return the rows to leave out, unless that would leave none to predict from."""
        return LeftOut.of(rows, self._labels) if len(self._targets) > 1 else None

    def _in_bandwidths(self, X: Floats) -> Floats:
        """Turn scaled rows into multiples of the bandwidths."""
        X = X - self._origin
        X *= self._stretch
        return X.clip(-FARTHEST, FARTHEST, out=X)

    def _in_units(self, means: Floats) -> Floats:
        """Undo both scalings, and the rounding that could carry a mean out of range."""
        return np.asarray(self._unscaled(means * self._unit + self._level).clip(*self._y_range))


def _importances(spread: Floats) -> Floats:
    """Return shares of one minus the mean kernel between two normal values of this spread.

    That grows as 1/σ² for wide bandwidths, and levels off once rows are told apart anyway.
    """
    sharpness = -np.expm1(-0.5 * np.log1p(2 * spread**2))
    return sharpness / sharpness.sum() if sharpness.any() else sharpness
