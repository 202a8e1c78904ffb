"""Boehm's COCOMO models, as published or calibrated to local history."""

import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_option, is_auto, warn
from annest._estimator import Estimator, atomic
from annest._frames import Frame, phrase, read_queries, read_table
from annest._types import Floats
from annest.effort import _constants as cocomo
from annest.effort._cocomo.columns import (
    DRIVERS,
    find_drivers,
    find_mode,
    find_size,
    find_version,
    read_sizes,
)
from annest.effort._cocomo.formula import KLOC_PER_UNIT, Cocomo
from annest.effort._table.encoder import takes_project_tables
from annest.effort._table.history import read_history
from annest.effort._table.plans import warn_of_other_unit

_THOUSANDS_NAME = re.compile(r"k ?(s?loc|dsi)|thousand")
_HOURS_PER_MONTH = 152
_USUAL_KLOC = 30  # About the median of Boehm's and NASA's projects.
_MOST_USUAL_KLOC = 5000  # A greater median under the name "kloc" may well be in lines.
_EXPONENT_SPREAD = 0.1  # About how far the published exponents lie from each other.


class CocomoRegressor(RegressorMixin, Estimator):
    """COCOMO 81 (basic or intermediate) or post-architecture COCOMO II.

    Effort is ``a * KLOC ** b * product of multipliers``. Columns are found by name, in any case:
    the size, the ``mode`` of COCOMO 81, and drivers such as ``rely`` and ``cplx``. A driver's cell
    is a rating in words, or its multiplier. A driver that is absent or empty is nominal.

    Parameters
    ----------
    version : {"auto", "basic", "intermediate", "II"}, default="auto"
        ``"auto"`` takes the one whose columns the table has.
    calibrate : bool, default=True
        Fit ``a`` and ``b`` to the known efforts, which then set the unit of the answer. ``b``
        moves only as far as the history can bear. Otherwise the answer is in person-months.
    size : "auto", str or int, default="auto"
        The column of sizes. ``"auto"`` looks for names such as ``kloc``, ``sloc`` and ``size``.
    size_unit : {"auto", "kloc", "loc"}, default="auto"
        Thousands of lines, or lines. With ``"auto"``, a name such as ``kloc`` tells, or else the
        known efforts do.
    mode : {"auto", "organic", "semidetached", "embedded"}, default="auto"
        COCOMO 81's mode for all projects. ``"auto"`` reads it from a column, and without one
        takes semidetached.

    Attributes
    ----------
    version_ : str
        The version in use.
    size_unit_ : str
        The unit of the sizes.
    columns_ : dict
        The column in use for ``"size"``, ``"mode"`` and each driver that has one.
    factor_ : float
        What calibration multiplies ``a`` by.
    exponent_shift_ : float
        What calibration adds to ``b``.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Boehm (1981), Software Engineering Economics. Boehm et al. (2000), Software Cost Estimation
    with COCOMO II.

    Examples
    --------
    >>> import pandas as pd
    >>> project = pd.DataFrame({"KLOC": [32], "mode": ["organic"], "cplx": ["high"]})
    >>> model = CocomoRegressor(calibrate=False).fit(project)
    >>> model.predict(project).round().tolist(), model.predict_schedule(project).round().tolist()
    ([140.0], [16.0])
    """

    version_: str
    size_unit_: str
    columns_: dict[str, Any]
    _gappy: list[str]
    _sizes: list[float]  # The smallest, the median and the largest.

    def __init__(
        self,
        version: str = "auto",
        calibrate: bool = True,
        size: str | int = "auto",
        size_unit: str = "auto",
        mode: str = "auto",
    ) -> None:
        self.version = version
        self.calibrate = calibrate
        self.size = size
        self.size_unit = size_unit
        self.mode = mode

    def __sklearn_tags__(self) -> Tags:
        tags = takes_project_tables(super().__sklearn_tags__())
        tags.target_tags.required = bool(self.calibrate)
        tags.target_tags.positive_only = True
        return tags

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns and the unit of size, and calibrate if asked to.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each project.
        y : array-like of shape (n_samples,), default=None
            The known efforts. Not needed with ``calibrate=False``.

        Returns
        -------
        self
        """
        if y is None and self.calibrate:
            raise ValueError(
                "Calibration requires y to be passed, but the target y is None. For the model as "
                "published, pass calibrate=False."
            )
        table, effort = (read_table(X), None) if y is None else read_history(X, y)[:2]
        formula = fit_as_published(self, table, effort)
        inputs = formula.inputs(formula.with_defined_ratings(table))
        if self.calibrate and effort is not None:
            is_sized = table.needed(self.columns_["size"]).is_filled
            self._calibrate(inputs[is_sized], effort[is_sized])
        elif self.version_ != "II" and "mode" not in self.columns_ and is_auto(self.mode):
            warn("X has no 'mode' column: taking semidetached. Pass mode=.")
        return self

    def predict(self, X: Any) -> Floats:
        """Estimate effort.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each project.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        formula, inputs = self._read(X)
        return np.exp(formula.log_effort(inputs))

    def predict_schedule(self, X: Any) -> Floats:
        """Estimate calendar months by COCOMO 81's ``2.5 * effort ** d``.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each project. A calibrated model must have been given person-months.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        formula, inputs = self._read(X)
        if self.version_ == "II":
            raise ValueError("The schedule is COCOMO 81's, but this model is COCOMO II.")
        usual_kloc = formula.usual_size * KLOC_PER_UNIT[formula.size_unit]
        scale = self.factor_ * usual_kloc**self.exponent_shift_
        if scale > 10:  # Days would give about 19, and hours 152.
            raise ValueError(
                f"The schedule needs efforts in person-months, but those given were {scale:.0f} "
                f"times COCOMO's. If they are hours, divide them by {_HOURS_PER_MONTH}."
            )
        exponent = np.take(cocomo.SCHEDULE_EXPONENTS, inputs[:, 1].astype(int))
        months: Floats = np.exp(exponent * formula.log_effort(inputs))
        return cocomo.SCHEDULE_COEFFICIENT * months

    def driver_values(self, X: Any) -> dict[str, Floats]:
        """Look up the multiplier, or scale factor, behind each rating.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each project.

        Returns
        -------
        dict
            An array of shape (n_samples,) for each driver that has a column.
        """
        formula, inputs = self._read(X)
        return dict(zip(formula.drivers, inputs[:, 2:].T, strict=True))

    def _calibrate(self, inputs: Floats, effort: Floats) -> None:
        """Fit a line to the log errors, with a prior that holds its slope near zero."""
        errors, log_size = np.log(effort) - formula_of(self).log_effort(inputs), inputs[:, 0]
        x, e = log_size - log_size.mean(), errors - errors.mean()
        if len(x) > 2 and np.ptp(x) > 0:
            noise = np.sum((e - x * (x @ e) / (x @ x)) ** 2) / (len(x) - 2)
            self.exponent_shift_ = float(x @ e / (x @ x + noise / _EXPONENT_SPREAD**2))
        self.factor_ = float(np.exp(np.mean(errors - self.exponent_shift_ * log_size)))

    def _read(self, X: Any) -> tuple[Cocomo, Floats]:
        """Return the fitted formula, and its inputs for new projects."""
        check_is_fitted(self)
        formula, table = formula_of(self), read_queries(X, self)
        formula.warn_of_gaps(table)
        warn_of_other_unit(table.needed(self.columns_["size"]), *self._sizes)
        return formula, formula.inputs(formula.with_defined_ratings(table))


def formula_of(model: CocomoRegressor) -> Cocomo:
    """Return the formula that a fitted model applies."""
    return Cocomo(
        version=model.version_,
        columns=model.columns_,
        mode=model.mode,
        size_unit=model.size_unit_,
        usual_size=model._sizes[1],
        gappy=model._gappy,
        factor=model.factor_,
        exponent_shift=model.exponent_shift_,
    )


def fit_as_published(model: CocomoRegressor, table: Frame, effort: Floats | None) -> Cocomo:
    """Fit a model, without calibration, on a table that has been read."""
    check_option("version", model.version, ("auto", *DRIVERS))
    check_option("calibrate", model.calibrate, (True, False))
    check_option("size_unit", model.size_unit, ("auto", *KLOC_PER_UNIT))
    check_option("mode", model.mode, ("auto", *cocomo.MODES))
    table.refuse_twins()
    table.note_columns(model)
    model.version_ = find_version(table) if is_auto(model.version) else model.version
    size = find_size(table) if is_auto(model.size) else table.named_by("size", model.size)
    mode = find_mode(table) if model.version_ != "II" and is_auto(model.mode) else None
    columns = {"size": size} | ({"mode": mode} if mode else {})
    columns |= find_drivers(table, model.version_)
    model.columns_ = {name: column.label for name, column in columns.items()}
    model._gappy = [name for name, column in columns.items() if not column.is_filled.all()]
    known = read_sizes(size)[size.is_filled]
    if not len(known):
        raise ValueError(f"Column {size.label!r} holds no sizes.")
    model._sizes = np.percentile(known, [0, 50, 100]).tolist()
    model.factor_, model.exponent_shift_, model.size_unit_ = 1.0, 0.0, model.size_unit
    if is_auto(model.size_unit):
        model.size_unit_ = _find_size_unit(formula_of(model), table, effort)
    return formula_of(model)


def _find_size_unit(formula: Cocomo, table: Frame, effort: Floats | None) -> str:
    """Tell lines from thousands of lines: by the column's name, or else by the known efforts."""
    label = formula.columns["size"]
    if _THOUSANDS_NAME.search(phrase(label)) and formula.usual_size < _MOST_USUAL_KLOC:
        return "kloc"
    if effort is None:
        raise ValueError(
            f"Column {label!r} may hold lines or thousands of lines. Pass size_unit='loc' or "
            "size_unit='kloc', or give fit the known efforts."
        )

    def implausibility(unit: str) -> float:
        inputs = replace(formula, size_unit=unit).inputs(table)
        excess = np.median(np.log(effort) - formula.log_effort(inputs))
        # Efforts may be in months or hours, and usual sizes vary twice as much as productivity.
        misfit = min(abs(excess), abs(excess - np.log(_HOURS_PER_MONTH)))
        return float(np.hypot(misfit, (np.median(inputs[:, 0]) - np.log(_USUAL_KLOC)) / 2))

    return min(KLOC_PER_UNIT, key=implausibility)
