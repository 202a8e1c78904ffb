"""Support vector regression, tuned by a particle swarm."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer, check_memory, check_number, check_option, is_auto, warn
from annest._display import progress
from annest._estimator import atomic
from annest._solvers.blocks import Tick
from annest._solvers.gaussian import kernel_sums
from annest._solvers.one_row import RowFunction, gaussian_function
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.scaling import input_scaling, standard_scaling
from annest._solvers.residuals.outliers import OutOfSample
from annest._solvers.svr.left_out import svr_left_out
from annest._solvers.svr.search import Search
from annest._solvers.svr.working_set import solve_svr
from annest._solvers.swarm import Generation, Settings
from annest._types import Axes, Floats, Seed
from annest.regressors._base import Given, ScaledRegressor, Training
from annest.regressors._columns import varying_columns
from annest.regressors._svr_plot import plot_candidates
from annest.regressors._svr_validation import Judge, make_folds, make_scoring

# For a y of unit spread, rows of unit weight, and inputs whose variances sum to one. The kernel
# runs from almost linear to almost local. Above this C, libsvm's float32 kernel no longer
# reproduces a solution.
_BOUNDS = {"C": (0.1, 1e3), "gamma": (1e-3, 30.0), "epsilon": (1e-3, 1.0)}
# The final fit's time grows with the square of the rows: this many take several minutes.
_MAX_ROWS = 100_000
# A fold of this many rows needs over 1 GiB, and seconds for each candidate.
_MAX_SAMPLES = 5_000


class PSOSVR(ScaledRegressor):
    """Epsilon-SVR with a Gaussian kernel, whose C, gamma and epsilon a particle swarm chooses.

    Every particle is scored by cross-validation on the same folds. The best parameters are then
    fitted on all rows, which gives the model of ``sklearn.svm.SVR(**best_params_)`` on the scaled
    data.

    Parameters
    ----------
    n_particles : int, default=10
        The number of candidates in each generation.
    max_iter : int, default=12
        The most generations, counting the first.
    n_iter_no_change : int or None, default=4
        Stop after this many generations in which the best score gains less than ``tol``. None
        never stops early.
    tol : float, default=1e-3
        The share of the best score that counts as a gain.
    cv : "auto", int, cross-validation splitter or iterable of splits, default="auto"
        ``"auto"`` is five folds, or as few as two where each would still train on ``max_samples``.
        A number gives that many random folds, each spanning the range of y, with the copies and
        replicates of a row kept together; with ``groups``, it gives ``GroupKFold``. Anything else
        splits the rows as they were given.
    scoring : str, callable or None, default="neg_root_mean_squared_error"
        Any scikit-learn scorer or its name, or a key of ``annest.metrics.SCORERS``; None is R². It
        sees X, as an array, and y in their own units. A candidate that it refuses or scores as
        NaN ranks last.
    bounds : dict, default=None
        A ``(low, high)`` range, or a fixed number, for any of ``"C"``, ``"gamma"`` and
        ``"epsilon"``, on scaled data. Ranges are searched in log space. The defaults are 0.1 to
        1,000 over the mean weight, 0.001 to 30 over the number of features, and 0.001 to 1.
    max_samples : int, default=800
        The search trains on at most this many rows of each fold, and tests on as many; up to
        5,000. The final fit uses all rows.
    inertia : float, default=0.4
        The share of its velocity that a particle keeps.
    cognitive : float, default=1.0
        The strongest pull towards a particle's own best point.
    social : float, default=1.5
        The strongest pull towards the swarm's best point.
    outliers : {"auto", "keep"}, default="auto"
        ``"auto"`` keeps gross errors in y from bending the fit and the search.
    scale : bool, default=True
        Whether to standardise X and y. If not, the default bounds follow their spread.
    n_jobs : int, default=None
        The number of jobs that share each generation. It does not change the result.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the swarm.

    Attributes
    ----------
    best_params_ : dict
        ``C``, ``gamma`` and ``epsilon``, on scaled data.
    best_score_ : float
        Their mean score over the folds. It is the best of many, and so a little optimistic.
    history_ : ndarray of shape (n_iter_,)
        The best score after each generation.
    candidates_ : dict of ndarray of shape (n_iter_, n_particles)
        The ``C``, ``gamma``, ``epsilon`` and ``score`` of every point tried. The score is NaN for
        one that failed, or was dropped for trailing its particle's best.
    n_iter_ : int
        The number of generations.
    support_vectors_ : ndarray of shape (n_vectors, n_features)
        The scaled rows that the model rests on.
    dual_coef_ : ndarray of shape (n_vectors,)
        Their coefficients, on scaled y.
    intercept_ : float
        The intercept, on scaled y.
    varying_ : ndarray of shape (n_features,)
        False for a feature that was constant in training, which `predict` ignores.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows whose targets were found to be gross errors.
    x_mean_, x_scale_ : ndarray of shape (n_features,)
        The scaling of X.
    y_mean_, y_scale_ : ndarray of shape (1,)
        The scaling of y.
    n_outputs_ : int
        Always 1.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the features, if X had them.

    References
    ----------
    Kennedy and Eberhart, "Particle swarm optimization", Proceedings of ICNN, 1995.

    Examples
    --------
    >>> import numpy as np
    >>> from annest import PSOSVR
    >>> X = np.linspace(0, 6, 60)[:, None]
    >>> model = PSOSVR(random_state=0).fit(X, np.sin(X[:, 0]))
    >>> sorted(model.best_params_)
    ['C', 'epsilon', 'gamma']
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    _multi_output = False

    def __init__(
        self,
        n_particles: int = 10,
        *,
        max_iter: int = 12,
        n_iter_no_change: int | None = 4,
        tol: float = 1e-3,
        cv: Any = "auto",
        scoring: Any = "neg_root_mean_squared_error",
        bounds: Mapping[str, Any] | None = None,
        max_samples: int = 800,
        inertia: float = 0.4,
        cognitive: float = 1.0,
        social: float = 1.5,
        outliers: str = "auto",
        scale: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_particles = n_particles
        self.max_iter = max_iter
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.cv = cv
        self.scoring = scoring
        self.bounds = bounds
        self.max_samples = max_samples
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.outliers = outliers
        self.scale = scale
        self.n_jobs = n_jobs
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
        """Search for the best parameters, and fit them on all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs; at most 100,000 distinct rows.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in fitting and in scoring. Whole numbers equal repeated rows.
        groups : array-like of shape (n_samples,), default=None
            Labels for ``cv``: rows with the same one stay in the same fold.

        Returns
        -------
        self : PSOSVR
            The fitted model.
        """
        self._learn_noise(self._train(X, y, sample_weight, groups))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict, in the units of the training targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._shaped(self._predict(self._queries(X)))

    def plot_search(self, x: str = "gamma", y: str = "C", ax: Axes | None = None) -> Axes:
        """Plot every candidate, coloured by its score, with the best one starred.

        Parameters
        ----------
        x, y : {"C", "gamma", "epsilon", "generation", "score"}, default="gamma" and "C"
            What the axes show. ``x="generation", y="score"`` shows the search converging.
        ax : matplotlib Axes, default=None
            Where to draw; by default, in a new figure.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        check_is_fitted(self, "candidates_")
        return plot_candidates(self.candidates_, self.history_, x, y, ax)

    def _train(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Training:
        settings, given = self._settings(), self._validated(X, y, sample_weight)
        rows = self._training_rows(given, groups, find_replicates=True)
        self._check_size(len(rows.X))
        # A generator of splits is read once, and must serve a second fit too.
        cv = self.cv if is_auto(self.cv) or isinstance(self.cv, Integral) else check_cv(self.cv)
        solve = partial(self._solve, given=given, cv=cv, groups=groups, settings=settings)
        return self._solved(given, rows, solve, is_automatic=True)

    def _solve(
        self, rows: Rows, given: Given, cv: Any, groups: ArrayLike | None, settings: Settings
    ) -> OutOfSample:
        rng = check_random_state(self.random_state)
        folds = make_folds(cv, given, groups, rows, self.max_samples, rng)
        swarm = f"{self.n_particles:,} particles on {len(folds):,} folds"
        check_memory(32.0 * self.n_particles * (len(folds) + 8), swarm, "Lower n_particles.")
        self.varying_ = varying_columns(rows.X, self.x_mean_, self.x_scale_)

        scoring = make_scoring(self, self.scoring)
        judge = Judge(scoring, given, rows, float(self.y_scale_[0]), self._blank()._fitted_copy)
        search = Search(rows.X[:, self.varying_], rows.Y[:, 0], folds, judge, *self._bounds(rows))
        flight = search.run(settings, rng, self.n_jobs)
        generations = list(progress(flight, total=self.max_iter, label="Swarm", show=self.verbose))
        params = generations[-1].best_point
        if generations[-1].best_score == -np.inf:
            # If the scorer refused, this raises its own reason.
            replace(search, judge=replace(judge, strict=True)).score(params)
            raise ValueError(
                f"scoring={self.scoring!r} gave NaN for every candidate. Check that it is defined "
                "on each fold of cv: R² needs two test rows, for one."
            )

        self._store_search(generations)
        solution = _final_fit(search, rows.weight, params, self._ticker("Final fit"))
        self._store_model(params, rows.X, *solution)
        return lambda some: svr_left_out(
            replace(rows, X=search.X), params, self._sums(rows.X[some]), some, self.max_samples
        )[:, None]

    def _predict(self, queries: Floats) -> Floats:
        return self._unscaled(self._sums(self._scaled(queries))[:, None])

    def _sums(self, X: Floats) -> Floats:
        """Predict scaled targets from scaled rows."""
        vectors = self.support_vectors_
        if not self.varying_.all():
            X, vectors = X[:, self.varying_], vectors[:, self.varying_]
        return (
            kernel_sums(X, vectors, self.dual_coef_, self.best_params_["gamma"]) + self.intercept_
        )

    def _row_function(self) -> RowFunction | None:
        stretch = np.sqrt(2 * self.best_params_["gamma"]) * self.varying_
        return gaussian_function(
            self.x_mean_,
            stretch / self.x_scale_,
            self.support_vectors_ * stretch,
            self.dual_coef_ * self.y_scale_,
            self._unscaled(np.array([self.intercept_]))[0],
        )

    def _settings(self) -> Settings:
        patience = self.n_iter_no_change
        if patience is not None:
            patience = check_integer("n_iter_no_change", patience)
        return Settings(
            n_particles=check_integer("n_particles", self.n_particles),
            max_iter=check_integer("max_iter", self.max_iter),
            n_iter_no_change=patience,
            tol=check_number("tol", self.tol, at_least=0),
            inertia=check_number("inertia", self.inertia, at_least=0),
            cognitive=check_number("cognitive", self.cognitive, at_least=0),
            social=check_number("social", self.social, at_least=0),
        )

    def _check_size(self, n_rows: int) -> None:
        if n_rows > _MAX_ROWS:
            raise ValueError(
                f"PSOSVR fits at most {_MAX_ROWS:,} distinct rows, got {n_rows:,}: its time grows "
                "with their square. Fit a sample of them, or use ELMRegressor or LMMLPRegressor."
            )
        if min(n_rows, check_integer("max_samples", self.max_samples, at_least=2)) > _MAX_SAMPLES:
            raise ValueError(
                f"The search can train on at most {_MAX_SAMPLES:,} of the {n_rows:,} rows. "
                f"Lower max_samples from {self.max_samples:,}."
            )

    def _bounds(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the lowest and the highest C, gamma and epsilon."""
        given = {} if self.bounds is None else self.bounds
        if not isinstance(given, Mapping):
            raise ValueError(f"bounds must be a dict such as {{'C': (1, 100)}}, got {given!r}.")
        x_spread = input_scaling(rows.X, rows.Y, rows.weight)[1][self.varying_]
        y_spread = standard_scaling(rows.Y, rows.weight)[1][0]
        units = (y_spread / rows.weight.mean(), 1 / (x_spread @ x_spread or 1.0), y_spread)
        ranges = {
            name: (low * unit, high * unit)
            for (name, (low, high)), unit in zip(_BOUNDS.items(), units, strict=True)
        }
        for name, value in given.items():
            check_option("A key of bounds", name, _BOUNDS)
            ranges[name] = _check_range(f"bounds[{name!r}]", value)
        low, high = np.array(list(ranges.values())).T
        return low, high

    def _blank(self) -> PSOSVR:
        """Return a model that holds this one's scaling and nothing else."""
        blank = PSOSVR()
        blank.x_mean_, blank.x_scale_, blank.varying_ = self.x_mean_, self.x_scale_, self.varying_
        blank.y_mean_, blank.y_scale_, blank.n_outputs_ = self.y_mean_, self.y_scale_, 1
        blank.n_features_in_ = self.n_features_in_
        return blank

    def _fitted_copy(self, params: Floats, X: Floats, coef: Floats, intercept: float) -> Self:
        model = copy.copy(self)
        model._store_model(params, X, coef, intercept)
        return model

    def _store_model(self, params: Floats, X: Floats, coef: Floats, intercept: float) -> None:
        self.best_params_: dict[str, float] = dict(zip(_BOUNDS, params.tolist(), strict=True))
        self.support_vectors_: Floats = X[coef != 0]
        self.dual_coef_: Floats = coef[coef != 0]
        self.intercept_ = float(intercept)

    def _store_search(self, generations: list[Generation]) -> None:
        points, scores, _, self.history_ = map(np.array, zip(*generations, strict=True))
        self.candidates_ = dict(zip(_BOUNDS, np.moveaxis(points, 2, 0), strict=True), score=scores)
        self.best_score_, self.n_iter_ = generations[-1].best_score, len(generations)


def _check_range(name: str, value: Any) -> tuple[float, float]:
    ends = [value, value] if np.ndim(value) == 0 else list(value)
    if len(ends) != 2:
        raise ValueError(f"{name} must be a (low, high) pair or one number, got {value!r}.")
    low = check_number(f"The low end of {name}", ends[0], above=0)
    return low, check_number(f"The high end of {name}", ends[1], at_least=low)


def _final_fit(search: Search, weight: Floats, params: Floats, tick: Tick) -> tuple[Floats, float]:
    """Fit the chosen parameters on all rows, and return the coefficients and the intercept."""
    C, gamma, epsilon = params.tolist()
    coef, intercept, violation = solve_svr(search.X, search.y, C * weight, gamma, epsilon, tick)
    chosen = f"C={C:.3g}, gamma={gamma:.3g} and epsilon={epsilon:.3g}"
    if not np.isfinite(coef).all():
        raise ValueError(f"The SVR with {chosen} is singular to rounding. Lower the bounds of C.")
    if violation > 1:
        warn(
            f"The final SVR, with {chosen}, ran out of work at {violation:.3g} times its "
            "tolerance. Lower the bounds of C, or raise those of epsilon.",
            ConvergenceWarning,
        )
    return coef, intercept
