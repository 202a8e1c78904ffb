"""The front door for effort: estimate, range and reasons from a table of past projects."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer, check_number, check_option, is_auto
from annest._estimator import Estimator, atomic
from annest._frames import Frame, read_queries
from annest._solvers.prepare.replicates import group_codes
from annest._types import Floats
from annest.effort._cocomo.columns import suits_cocomo
from annest.effort._cocomo.regressor import CocomoRegressor, fit_as_published, formula_of
from annest.effort._explanation import Explanation
from annest.effort._model.baselines import (
    Baseline,
    CocomoBaseline,
    ExpertBaseline,
    fit_stand_in,
)
from annest.effort._model.correction import check_width
from annest.effort._model.distribution import Distribution, fit_spread
from annest.effort._model.gaps import NO_SHIFTS, Projects, Shifts, find_shifts, without_shifts
from annest.effort._model.portfolio import sample_totals, shared_loadings
from annest.effort._model.validation import cross_validate, fit_given, log_medians
from annest.effort._reasons import explain, remember
from annest.effort._table.encoder import (
    EffortEncoder,
    encoding_of,
    fit_encoder,
    refuse_nothing_to_learn,
    takes_project_tables,
)
from annest.effort._table.hindsight import refuse_the_effort_itself, warn_of_hindsight
from annest.effort._table.history import read_history
from annest.effort._total import Total, check_levels


class EffortRegressor(RegressorMixin, Estimator):
    """Estimate the effort of a project from a table of past ones.

    The table is encoded by `EffortEncoder`, and log effort is modelled as a correction to a
    baseline: COCOMO where the columns allow, or an expert's estimate. Medians, means, ranges and
    totals all come from one predictive distribution.

    Parameters
    ----------
    estimator : regressor, default=None
        Learns the correction from the encoded table. The default is a robust Bayesian regression
        that also draws on similar projects, and gives the same answer on every run.
    baseline : "auto", str, int, CocomoRegressor or None, default="auto"
        ``"auto"`` is COCOMO if the table has a size in lines of code and a mode or cost drivers,
        and otherwise none. A column's name or position makes that column, an expert's estimate, the
        baseline. A `CocomoRegressor` tells the version, size column, unit or mode to use.
    point : {"median", "mean"}, default="median"
        What `predict` gives. A project is as likely to overrun its median as not, but only means
        add up to a budget.
    categorical : "auto" or list of str or int, default="auto"
        Columns to take as categories whatever they hold, such as codes written as numbers.
    start_date : "auto", str, int or None, default="auto"
        The column of start dates, by which drift in productivity is followed. ``"auto"`` takes one
        named like a start, or else the earliest that is not named like an end.
    cv : int or None, default=5
        The number of folds that give out-of-sample errors, at the cost of one fit each. None skips
        them, which leaves only medians and `explain`.

    Attributes
    ----------
    encoder_ : EffortEncoder
        The fitted encoder.
    column_roles_ : dict
        What it took each column for.
    baseline_ : CocomoRegressor, str or None
        The uncalibrated COCOMO model, or the label of the expert's column.
    start_date_ : str or None
        The column of start dates in use.
    estimator_ : regressor
        The fitted model of log(effort / baseline).
    errors_ : ndarray of shape (n_errors,)
        Out-of-sample values of log(effort / median estimate), sorted.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from annest.datasets import make_projects
    >>> X, effort = make_projects(41, as_frame=True, random_state=0)
    >>> model = EffortRegressor().fit(X[:40], effort[:40])
    >>> lower, upper = model.predict_interval(X[40:])
    >>> bool(lower[0] < model.predict(X[40:])[0] < upper[0])
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        baseline: str | int | CocomoRegressor | None = "auto",
        point: str = "median",
        categorical: str | Sequence[str | int] = "auto",
        start_date: str | int | None = "auto",
        cv: int | None = 5,
    ) -> None:
        self.estimator = estimator
        self.baseline = baseline
        self.point = point
        self.categorical = categorical
        self.start_date = start_date
        self.cv = cv

    def __sklearn_tags__(self) -> Tags:
        tags = takes_project_tables(super().__sklearn_tags__())
        tags.target_tags.positive_only = True
        return tags

    @atomic
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from past projects.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            What was known of each project when it started. Empty rows are skipped.
        y : array-like of shape (n_samples,)
            The effort that each took, in any one unit.
        groups : array-like of shape (n_samples,), default=None
            Labels of related projects, such as releases of one product. Errors are then measured
            on whole groups left out, so that intervals hold for a project of a new group.

        Returns
        -------
        self
        """
        check_option("point", self.point, ("median", "mean"))
        if self.cv is None and self.point == "mean":
            raise ValueError("point='mean' rests on out-of-sample errors, so cv cannot be None.")
        if self.cv is not None:
            check_integer("cv", self.cv, at_least=2)
        table, effort, kept = read_history(X, y)
        needs_default = self.estimator is None or self.cv is not None
        if needs_default:  # Checked again once encoded, but that takes a while.
            check_width(len(table.columns))
        codes = None if groups is None else group_codes(groups, len(kept))[kept]
        table.note_columns(self)
        table = self._fit_baseline_and_encoder(table, effort)
        baseline = self._baseline()
        design = baseline.design(table)
        inputs = baseline.model_inputs(design)
        target = np.log(effort) - inputs[:, -1]
        if table.is_named:
            warn_of_hindsight(baseline.encoding, inputs, effort, self.baseline_)

        # The default model also tells how far a given regressor's estimates are to be doubted.
        self._default = baseline.new_correction()
        if needs_default:
            self._default.fit(inputs, target)
        self.estimator_ = self._default
        if self.estimator is not None:
            self.estimator_ = fit_given(self.estimator, inputs, target, codes)
        self._past = remember(baseline, self.column_roles_, table, design, effort)
        self.errors_, self._spread = np.empty(0), None
        if self.cv is not None and len(target) > 1:
            rows, (errors, medians, variances) = cross_validate(
                self._default, self.estimator, inputs, target, codes, self.cv
            )
            shifts = self._shifts(Projects(design[rows], self._past["gaps"][rows]))
            self._spread = fit_spread(without_shifts(errors, variances, shifts), medians, variances)
            self.errors_ = np.sort(errors)
        return self

    def predict(self, X: Any) -> Floats:
        """Estimate effort, in the unit of the history.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            New projects. Named columns may come in any order, and unused ones may be absent. So
            may the start date, which is then the latest of the history.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        table = self._read(X)
        if self._gives_means():
            return self._distribution(*self._inputs_and_shifts(table)).means()
        baseline = self._baseline()
        return np.exp(log_medians(self.estimator_, baseline.model_inputs(baseline.design(table))))

    def predict_quantiles(self, X: Any, quantiles: ArrayLike = (0.1, 0.5, 0.9)) -> Floats:
        """Give the efforts that each project stays within, with given probabilities.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            New projects.
        quantiles : array-like of shape (n_quantiles,), default=(0.1, 0.5, 0.9)
            The probabilities, each between 0 and 1. 0.5 gives the median.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
        """
        levels = check_levels("quantiles", quantiles)
        return self._distribution(*self._inputs_and_shifts(self._read(X))).quantiles(levels)

    def predict_interval(self, X: Any, coverage: float = 0.8) -> tuple[Floats, Floats]:
        """Give a range for each project, which it is as likely to fall short of as to overrun.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            New projects.
        coverage : float, default=0.8
            The share of projects whose effort should fall in their range.

        Returns
        -------
        lower, upper : ndarray of shape (n_samples,)
            Both are positive.
        """
        check_number("coverage", coverage, above=0, below=1)
        lower, upper = self.predict_quantiles(X, [(1 - coverage) / 2, (1 + coverage) / 2]).T
        return lower, upper

    def predict_total(self, X: Any) -> Total:
        """Estimate the sum of the efforts of a portfolio.

        What the model has wrong, it has wrong for similar projects alike. So the total's range
        shrinks less than if the projects were independent.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The projects of the portfolio.

        Returns
        -------
        Total
            With ``mean``, ``quantile(p)``, ``probability_above(budget)`` and ``samples``. It prints
            as a table, and has ``plot`` and ``to_frame``.
        """
        inputs, shifts = self._inputs_and_shifts(self._read(X))
        projects = self._distribution(inputs, shifts)
        if not self._default.prior_.any():
            raise ValueError(
                "This model was saved without what its projects' errors have in common, which a "
                "total needs. Fit it again."
            )
        loadings = shared_loadings(self._default, inputs, projects.variances, len(self.errors_))
        return Total(float(projects.means().sum()), sample_totals(projects, loadings), len(inputs))

    def explain(self, X: Any, n_similar: int = 3) -> Explanation:
        """Give the reasons for estimates.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The projects to explain.
        n_similar : int, default=3
            How many similar past projects to list for each.

        Returns
        -------
        Explanation
            Each input's factor against a typical past project, the most similar past projects, and
            the inputs outside the history. It prints as a table, and has ``plot`` and ``to_frame``.
        """
        check_integer("n_similar", n_similar)
        table, baseline = self._read(X), self._baseline()
        projects = Projects(baseline.design(table), baseline.encoding.gaps(table))
        shifts = self._shifts(projects) if self._gives_means() else NO_SHIFTS
        added, log_median = shifts.log_means(len(table.rows)), partial(log_medians, self.estimator_)
        return explain(
            X, table, projects, added, baseline, self._past, self._log_point, log_median, n_similar
        )

    def _fit_baseline_and_encoder(self, table: Frame, effort: Floats) -> Frame:
        """Choose the baseline and learn the encoding. Return the table as they have read it."""
        cocomo = CocomoRegressor() if is_auto(self.baseline) and suits_cocomo(table) else None
        cocomo = self.baseline if isinstance(self.baseline, CocomoRegressor) else cocomo
        expert = self.baseline_ = self._stand_in = None
        if cocomo is not None:
            self.baseline_ = clone(cocomo).set_params(calibrate=False)
            table = fit_as_published(self.baseline_, table, effort).with_defined_ratings(table)
        elif not (is_auto(self.baseline) or self.baseline is None):
            expert = self.baseline_ = table.named_by("baseline", self.baseline).label

        self.encoder_ = EffortEncoder(self.categorical, start_date=self.start_date)
        encoding = fit_encoder(self.encoder_, table, logged=expert)
        self.column_roles_ = self.encoder_.column_roles_
        self.start_date_ = self.encoder_.start_date_
        if cocomo is None:  # COCOMO has something to say even of a single project.
            refuse_nothing_to_learn(self.encoder_, len(effort))
        refuse_the_effort_itself(table, effort, expert)
        table = encoding.with_start_dates(table, is_history=True)
        if expert is not None:
            if expert not in encoding.plans:
                raise ValueError(f"The baseline {expert!r} is {self.column_roles_[expert]}.")
            self._stand_in = fit_stand_in(encoding, table, expert)
        return table

    def _baseline(self) -> Baseline:
        encoding = encoding_of(self.encoder_)
        if isinstance(self.baseline_, CocomoRegressor):
            return CocomoBaseline(encoding, formula_of(self.baseline_))
        if self._stand_in is not None:
            return ExpertBaseline(encoding, self.baseline_, self._stand_in)
        return Baseline(encoding)

    def _read(self, X: Any) -> Frame:
        check_is_fitted(self, "errors_")
        return self._baseline().prepare(read_queries(X, self))

    def _inputs_and_shifts(self, table: Frame) -> tuple[Floats, Shifts]:
        baseline = self._baseline()
        projects = Projects(baseline.design(table), baseline.encoding.gaps(table))
        return baseline.model_inputs(projects.design), self._shifts(projects)

    def _shifts(self, projects: Projects) -> Shifts:
        if "gaps" not in self._past:
            return NO_SHIFTS
        past = Projects(self._past["design"], self._past["gaps"])
        return find_shifts(self._baseline(), partial(log_medians, self.estimator_), past, projects)

    def _gives_means(self) -> bool:
        return self.point != "median" and self._spread is not None

    def _log_point(self, inputs: Floats) -> Floats:
        """Return the logarithm of what `predict` gives for projects without gaps."""
        if self._gives_means():
            return np.log(self._distribution(inputs, NO_SHIFTS).means())
        return log_medians(self.estimator_, inputs)

    def _distribution(self, inputs: Floats, shifts: Shifts) -> Distribution:
        if self._spread is None:
            raise ValueError("A range needs two or more past projects, and cv other than None.")
        medians = log_medians(self.estimator_, inputs)
        return Distribution(self._spread, medians, self._default.variance(inputs), shifts)
