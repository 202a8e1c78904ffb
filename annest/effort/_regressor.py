"""The front door for effort: estimate, range and reasons from a table of past projects."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit
from sklearn.base import RegressorMixin, clone
from sklearn.model_selection import GroupKFold
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from annest._checks import check_integer, check_number, check_option, is_auto
from annest._estimator import Estimator, atomic
from annest._frames import Column, Frame, frame_like, read_queries
from annest._solvers.prepare.distinct import distinct_rows
from annest._solvers.subsample import spread_rows
from annest._types import Floats, Ints
from annest.effort._attribution import nearest, shapley_values
from annest.effort._cocomo import CocomoRegressor
from annest.effort._cocomo_columns import suits_cocomo
from annest.effort._correction import Correction, check_width
from annest.effort._encoder import EffortEncoder, takes_project_tables
from annest.effort._explanation import Explanation
from annest.effort._history import read_history
from annest.effort._vocabulary import names_an_effort

_MAX_VALIDATED = 2000  # Projects. Their errors pin the coverage of an interval to about 1%.


class EffortRegressor(RegressorMixin, Estimator):
    """Estimate the effort of a project from a table of past ones.

    The table is encoded by `EffortEncoder`, and log effort is modelled as a correction to a
    baseline: COCOMO where the columns allow, or an expert's estimate.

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
    cv : int or None, default=5
        The number of folds that give out-of-sample errors, at the cost of one fit each. None skips
        them, and rules out `predict_interval` and ``point="mean"``.

    Attributes
    ----------
    encoder_ : EffortEncoder
        The fitted encoder.
    column_roles_ : dict
        What it took each column for.
    baseline_ : CocomoRegressor, str or None
        The uncalibrated COCOMO model, or the label of the expert's column.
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
        cv: int | None = 5,
    ) -> None:
        self.estimator = estimator
        self.baseline = baseline
        self.point = point
        self.categorical = categorical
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
        if self.estimator is None:  # Checked again once encoded, but that takes a while.
            check_width(len(table.columns))
        codes = None if groups is None else _group_codes(groups, len(kept))[kept]
        table.note_columns(self)
        self.baseline_ = self._find_baseline(table, effort)
        table = self._cocomo._with_defined_ratings(table) if self._cocomo else table
        self.encoder_ = EffortEncoder(self.categorical)._fit(table, logged=self._expert)
        self.column_roles_ = self.encoder_.column_roles_
        self._lay_out_design()
        self._check_inputs(table, effort)
        if self._expert is not None:
            self._fit_stand_in(table)

        design = self._design(table)
        encoded, target = self._encoded(design), np.log(effort) - self._log_baseline(design)
        self.estimator_ = self._fit_correction(encoded, target, codes)
        self.errors_ = self._out_of_sample_errors(encoded, target, codes)
        self._remember(table, design, effort)
        return self

    def predict(self, X: Any) -> Floats:
        """Estimate effort, in the unit of the history.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            New projects. Named columns may come in any order, and unused ones may be absent.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.exp(self._log_median(self._design(self._read(X)))) * self._point_factor()

    def predict_interval(self, X: Any, coverage: float = 0.8) -> tuple[Floats, Floats]:
        """Give a range for each project, from the errors made on past ones that were left out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            New projects.
        coverage : float, default=0.8
            The share of projects whose effort should fall in their range.

        Returns
        -------
        lower, upper : ndarray of shape (n_samples,)
            The median estimate divided and multiplied by one factor, so both are positive.
        """
        check_number("coverage", coverage, above=0, below=1)
        median = np.exp(self._log_median(self._design(self._read(X))))
        sizes, n = np.abs(self.errors_), len(self.errors_)
        if not n:
            raise ValueError("An interval needs two or more past projects, and cv other than None.")
        # The k-th of n errors exceeds a new one k times in n + 1. Past the largest, assume t tails.
        width = np.quantile(sizes, coverage, method="weibull")
        if coverage > n / (n + 1):
            width *= stdtrit(n, (1 + coverage) / 2) / stdtrit(n, (1 + n / (n + 1)) / 2)
        return median / np.exp(width), median * np.exp(width)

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
        table = self._read(X)
        design, outside = self._design(table), self.encoder_._outside(table)
        inputs = list(outside)
        blocks = [self._blocks[label] for label in inputs]
        factors = np.exp(shapley_values(self._log_median, design, self._typical, blocks))
        similar = nearest(self._log_median, design, self._history, self._typical, blocks, n_similar)
        base = float(np.exp(self._log_median(self._typical[None]))[0]) * self._point_factor()
        ranks = list(range(1, similar.shape[1] + 1))
        return Explanation(
            estimate=base * factors.prod(axis=1),
            base=base,
            factors=frame_like(X, factors, inputs),
            similar=frame_like(X, self._rows[similar], ranks),
            similar_efforts=frame_like(X, self._efforts[similar], ranks),
            outside=frame_like(X, np.array(list(outside.values())).T, inputs),
            typical={label: self._typical_cells[label] for label in inputs},
            _columns=[table.needed(label) for label in inputs],
            _names=self._project_names(table),
            _similar_names=self._names[similar],
        )

    @property
    def _cocomo(self) -> CocomoRegressor | None:
        return self.baseline_ if isinstance(self.baseline_, CocomoRegressor) else None

    @property
    def _expert(self) -> Any:
        return None if self._cocomo else self.baseline_

    def _find_baseline(self, table: Frame, effort: Floats) -> Any:
        if isinstance(self.baseline, CocomoRegressor):
            return clone(self.baseline).set_params(calibrate=False)._fit(table, effort)
        if is_auto(self.baseline) and suits_cocomo(table):
            return CocomoRegressor(calibrate=False)._fit(table, effort)
        if is_auto(self.baseline) or self.baseline is None:
            return None
        return table.named_by("baseline", self.baseline).label

    def _lay_out_design(self) -> None:
        """Note which columns of `_design` belong to each input."""
        sources = self.encoder_._sources()
        self._n_encoded = len(sources)
        sources += self._cocomo._sources() if self._cocomo else []
        blocks: dict[Any, list[int]] = {label: [] for label in self.column_roles_}
        for position, label in enumerate(sources):
            if label is not None:
                blocks[label].append(position)
        self._blocks = {label: np.array(block, dtype=np.intp) for label, block in blocks.items()}

    def _check_inputs(self, table: Frame, effort: Floats) -> None:
        if not any(map(len, self._blocks.values())):
            raise ValueError(
                f"No column of X varies in a way that can be learned from {len(effort)} sample(s). "
                f"They were taken for {self.column_roles_}."
            )
        if self._expert is not None and not len(self._blocks[self._expert]):
            raise ValueError(
                f"The baseline {self._expert!r} is {self.column_roles_[self._expert]}."
            )
        for column in table.columns if table.is_named and len(effort) > 2 else ():
            if column.label != self._expert and _gives_away(column, effort):
                raise ValueError(f"Column {column.label!r} is the effort itself. Drop it from X.")

    def _fit_stand_in(self, table: Frame) -> None:
        """Learn what the expert would have said, for the projects that have no estimate."""
        encoded, column = self.encoder_._encode(table), self._blocks[self._expert]
        known = encoded[table.needed(self._expert).is_filled]
        estimates = known[:, column[0]].copy()
        known[:, column] = 0
        self._stand_in = self._default_model(None).fit(known, estimates)

    def _default_model(self, baseline: str | None) -> Correction:
        sources = self.encoder_._sources()
        numbers = {label: number for number, label in enumerate(dict.fromkeys(sources))}
        roles = [self.column_roles_[label] for label in sources]
        return Correction(roles, [numbers[label] for label in sources], baseline)

    def _fit_correction(self, encoded: Floats, target: Floats, groups: Ints | None) -> Any:
        if self.estimator is None:
            kind = "cocomo" if self._cocomo else None if self._expert is None else "expert"
            return self._default_model(kind).fit(encoded, target)
        model = clone(self.estimator)
        takes_groups = groups is not None and has_fit_parameter(model, "groups")
        return model.fit(encoded, target, **({"groups": groups} if takes_groups else {}))

    def _out_of_sample_errors(self, encoded: Floats, target: Floats, groups: Ints | None) -> Floats:
        if self.cv is None or len(target) < 2:
            return np.empty(0)
        # Folds follow the order of the targets, not of the rows, and keep copies of a row together.
        rank = distinct_rows(encoded, target[:, None], np.ones(len(target))).position
        rows = np.argsort(rank)[spread_rows(len(rank), _MAX_VALIDATED)]
        units = (rank if groups is None else groups)[rows]
        n_folds = min(self.cv, len(np.unique(units)))
        if n_folds < 2:
            raise ValueError("Errors are measured on two or more distinct projects or groups.")
        errors = []
        for inside, outside in GroupKFold(n_folds).split(rows, groups=units):
            train, test = rows[inside], rows[outside]
            inner = None if groups is None else groups[train]
            model = self._fit_correction(encoded[train], target[train], inner)
            errors.append(target[test] - np.ravel(model.predict(encoded[test])))
        return np.sort(np.concatenate(errors))

    def _remember(self, table: Frame, design: Floats, effort: Floats) -> None:
        """Keep what `explain` needs: the history, and a project that is typical in every input."""
        self._history, self._efforts, self._rows = design, effort, table.rows
        self._names = self._project_names(table)
        self._typical, self._typical_cells = design[0].copy(), {}
        for column in table.columns:
            role, block = self.column_roles_[column.label], self._blocks[column.label]
            row = _typical_row(column, design[:, block], role)
            self._typical[block] = design[row, block]
            self._typical_cells[column.label] = column.cell(row)

    def _project_names(self, table: Frame) -> NDArray[Any]:
        """Return each project's cell in the first column of identifiers; "" where it has none."""
        for label, role in self.column_roles_.items():
            if role == "identifier" and (column := table.find(label)):
                names = column.as_words()
                return np.take(np.array([*names.words, ""], dtype=object), names.codes)
        return np.full(len(table.rows), "")

    def _read(self, X: Any) -> Frame:
        check_is_fitted(self, "errors_")
        table = read_queries(X, self)
        if not self._cocomo:
            return table
        self._cocomo._warn_of_gaps(table, but=self.encoder_._used())
        return self._cocomo._with_defined_ratings(table)

    def _design(self, table: Frame) -> Floats:
        """Return the numbers that an estimate depends on: the encoding, then COCOMO's inputs."""
        if self._expert is not None:
            expert = table.needed(self._expert)
            expert.refuse(
                expert.numbers <= 0, "is no positive estimate. Empty the cell if unknown."
            )
        if self._cocomo:
            inputs = self._cocomo._inputs(table)  # First, as it refuses what the encoder warns of.
            return np.hstack([self.encoder_._encode(table), inputs])
        design = self.encoder_._encode(table)
        if self._expert is not None:
            gaps = ~expert.is_filled
            design[gaps, self._blocks[self._expert][0]] = self._stand_in.predict(design[gaps])
        return design

    def _encoded(self, design: Floats) -> Floats:
        return design[:, : self._n_encoded]

    def _log_baseline(self, design: Floats) -> Floats:
        if self._cocomo:
            return self._cocomo._log_effort(design[:, self._n_encoded :])
        return design[:, self._blocks.get(self._expert, [])].sum(axis=1)

    def _log_median(self, design: Floats) -> Floats:
        correction: Floats = np.ravel(self.estimator_.predict(self._encoded(design)))
        return self._log_baseline(design) + correction

    def _point_factor(self) -> float:
        """Return the mean as a multiple of the median, by Duan's smearing, if it is asked for."""
        is_smeared = self.point == "mean" and len(self.errors_)
        return float(np.exp(self.errors_).mean()) if is_smeared else 1.0


def _group_codes(groups: ArrayLike, n_rows: int) -> Ints:
    labels = np.asarray(groups).astype(str)
    if labels.shape != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},), got {labels.shape}.")
    return np.unique(labels, return_inverse=True)[1]


def _gives_away(column: Column, effort: Floats) -> bool:
    """Tell whether a column is the effort: as it is, or in another unit and rounded."""
    if np.array_equal(column.numbers, effort):
        return True
    if not (names_an_effort(column.label) and np.all(column.numbers > 0)):
        return False
    ratios, spread = np.log(column.numbers / effort), np.log(effort).std()
    return bool(
        len(effort) > 5 and np.quantile(np.abs(ratios - np.median(ratios)), 0.8) < spread / 100
    )


def _typical_row(column: Column, block: Floats, role: str) -> int:
    """Return a row with the column's commonest category or median; blank if most rows are."""
    filled = np.flatnonzero(column.is_filled)
    if not block.size or not len(filled):
        return int(column.is_filled.argmax())
    if 2 * len(filled) < len(block):
        return int(column.is_filled.argmin())
    if role == "category":
        words = column.as_words()
        counts = words.count_keys()
        return int(np.nanargmax(words.look_up({max(sorted(counts), key=counts.__getitem__): 1})))
    middle = (len(filled) - 1) // 2
    return int(filled[np.argpartition(block[filled, 0], middle)[middle]])
