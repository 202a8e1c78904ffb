"""Boehm's COCOMO models, as published or calibrated to local history."""

import re
from collections.abc import Container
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
from annest.effort._cocomo_columns import (
    DRIVERS,
    find_drivers,
    find_mode,
    find_size,
    find_version,
    nearest_defined,
    read_driver,
    read_sizes,
)
from annest.effort._encoder import takes_project_tables
from annest.effort._history import read_history
from annest.effort._plans import warn_of_gaps, warn_of_other_unit
from annest.effort._roles import read_ranks
from annest.effort._vocabulary import MODE_CODES

_THOUSANDS_NAME = re.compile(r"k ?(s?loc|dsi)|thousand")
_KLOC_PER_UNIT = {"kloc": 1.0, "loc": 1e-3}
_SEMIDETACHED = cocomo.MODES.index("semidetached")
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
        self._fit(table, effort)
        inputs = self._inputs(self._with_defined_ratings(table))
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
        return np.exp(self._log_effort(self._query_inputs(X)))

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
        inputs = self._query_inputs(X)
        if self.version_ == "II":
            raise ValueError("The schedule is COCOMO 81's, but this model is COCOMO II.")
        scale = self.factor_ * (self._sizes[1] * self._kloc_per_unit) ** self.exponent_shift_
        if scale > 10:  # Days would give about 19, and hours 152.
            raise ValueError(
                f"The schedule needs efforts in person-months, but those given were {scale:.0f} "
                f"times COCOMO's. If they are hours, divide them by {_HOURS_PER_MONTH}."
            )
        exponent = np.take(cocomo.SCHEDULE_EXPONENTS, inputs[:, 1].astype(int))
        months: Floats = cocomo.SCHEDULE_COEFFICIENT * np.exp(exponent * self._log_effort(inputs))
        return months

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
        values = self._query_inputs(X)[:, 2:]
        return dict(zip(self._drivers(), values.T, strict=True))

    def _fit(self, table: Frame, effort: Floats | None) -> Self:
        """Set up the published model for a table that has been read."""
        check_option("version", self.version, ("auto", *DRIVERS))
        check_option("calibrate", self.calibrate, (True, False))
        check_option("size_unit", self.size_unit, ("auto", *_KLOC_PER_UNIT))
        check_option("mode", self.mode, ("auto", *cocomo.MODES))
        table.refuse_twins()
        table.note_columns(self)
        self.version_ = find_version(table) if is_auto(self.version) else self.version
        size = find_size(table) if is_auto(self.size) else table.named_by("size", self.size)
        mode = find_mode(table) if self.version_ != "II" and is_auto(self.mode) else None
        columns = {"size": size} | ({"mode": mode} if mode else {})
        columns |= find_drivers(table, self.version_)
        self.columns_ = {name: column.label for name, column in columns.items()}
        self._gappy = [name for name, column in columns.items() if not column.is_filled.all()]
        known = read_sizes(size)[size.is_filled]
        if not len(known):
            raise ValueError(f"Column {size.label!r} holds no sizes.")
        self._sizes = np.percentile(known, [0, 50, 100]).tolist()
        self.factor_, self.exponent_shift_ = 1.0, 0.0
        self.size_unit_ = self.size_unit
        if is_auto(self.size_unit):
            self._choose_size_unit(table, effort)
        return self

    @property
    def _kloc_per_unit(self) -> float:
        return _KLOC_PER_UNIT[self.size_unit_]

    def _choose_size_unit(self, table: Frame, effort: Floats | None) -> None:
        label, self.size_unit_ = self.columns_["size"], "kloc"
        if _THOUSANDS_NAME.search(phrase(label)) and self._sizes[1] < _MOST_USUAL_KLOC:
            return
        if effort is None:
            raise ValueError(
                f"Column {label!r} may hold lines or thousands of lines. Pass size_unit='loc' or "
                "size_unit='kloc', or give fit the known efforts."
            )
        inputs = self._inputs(table)

        def implausibility(unit: str) -> float:
            shifted = inputs.copy()
            shifted[:, 0] += np.log(_KLOC_PER_UNIT[unit])
            excess = np.median(np.log(effort) - self._log_effort(shifted))
            # Efforts may be in months or hours, and usual sizes vary twice as much as productivity.
            misfit = min(abs(excess), abs(excess - np.log(_HOURS_PER_MONTH)))
            return float(np.hypot(misfit, (np.median(shifted[:, 0]) - np.log(_USUAL_KLOC)) / 2))

        self.size_unit_ = min(_KLOC_PER_UNIT, key=implausibility)

    def _calibrate(self, inputs: Floats, effort: Floats) -> None:
        """Fit a line to the log errors, with a prior that holds its slope near zero."""
        errors, log_size = np.log(effort) - self._log_effort(inputs), inputs[:, 0]
        x, e = log_size - log_size.mean(), errors - errors.mean()
        if len(x) > 2 and np.ptp(x) > 0:
            noise = np.sum((e - x * (x @ e) / (x @ x)) ** 2) / (len(x) - 2)
            self.exponent_shift_ = float(x @ e / (x @ x + noise / _EXPONENT_SPREAD**2))
        self.factor_ = float(np.exp(np.mean(errors - self.exponent_shift_ * log_size)))

    def _query_inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        table = read_queries(X, self)
        self._warn_of_gaps(table)
        warn_of_other_unit(table.needed(self.columns_["size"]), *self._sizes)
        return self._inputs(self._with_defined_ratings(table))

    def _warn_of_gaps(self, table: Frame, but: Container[Any] = ()) -> None:
        for name, label in self.columns_.items():
            if label not in but and (name not in self._gappy or name == "size"):
                stand_in = {"size": "the median size", "mode": "semidetached"}.get(name, "nominal")
                warn_of_gaps(table.needed(label), stand_in)

    def _with_defined_ratings(self, table: Frame) -> Frame:
        """Replace each rating that COCOMO does not define by the nearest, with a warning."""
        for name in self._drivers():
            column = table.needed(self.columns_[name])
            ranks = read_ranks(column, "rating")
            levels = nearest_defined(ranks, DRIVERS[self.version_][name])
            if (is_undefined := np.abs(levels - ranks) > 0).any():
                warn(
                    f"{column.locate(is_undefined)} is not defined for {name.upper()}. Using the "
                    f"nearest rating that is, {cocomo.LEVELS[levels[is_undefined.argmax()]]!r}."
                )
                codes = np.where(is_undefined, len(column.words) + levels, column.codes)
                mended = replace(column, codes=codes, words=[*column.words, *cocomo.LEVELS])
                table = replace(
                    table, columns=[mended if c is column else c for c in table.columns]
                )
        return table

    def _sources(self) -> list[Any]:
        """Return the label behind each column of `_inputs`; None for a mode that has none."""
        return list(({"size": None, "mode": None} | self.columns_).values())

    def _drivers(self) -> list[str]:
        return [name for name in self.columns_ if name not in ("size", "mode")]

    def _inputs(self, table: Frame) -> Floats:
        """Return columns of log KLOC, the mode's code and each driver's value."""
        sizes = read_sizes(table.needed(self.columns_["size"]))
        kloc = np.where(np.isnan(sizes), self._sizes[1], sizes) * self._kloc_per_unit
        modes = np.full(len(kloc), float(MODE_CODES.get(self.mode, _SEMIDETACHED)))
        if "mode" in self.columns_:
            column = table.needed(self.columns_["mode"]).as_words()
            modes = np.nan_to_num(read_ranks(column, "mode"), nan=_SEMIDETACHED)
        drivers = [
            read_driver(table.needed(self.columns_[name]), name, self.version_)
            for name in self._drivers()
        ]
        return np.array([np.log(kloc), modes, *drivers]).T

    def _log_effort(self, inputs: Floats) -> Floats:
        log_size, modes, values = inputs[:, 0], inputs[:, 1].astype(int), inputs[:, 2:]
        is_scale = np.array([name in cocomo.SCALE_FACTORS_II for name in self._drivers()], bool)
        if self.version_ == "II":
            absent = [n for n in cocomo.SCALE_FACTORS_II if n not in self.columns_]
            nominal = sum(cocomo.SCALE_FACTORS_II[name][cocomo.NOMINAL] for name in absent)
            a = cocomo.COEFFICIENT_II
            b = cocomo.EXPONENT_II + (nominal + values[:, is_scale].sum(axis=1)) / 100
        else:
            a = np.take(cocomo.COEFFICIENTS_81[self.version_], modes)
            b = np.take(cocomo.EXPONENTS, modes)
        adjusted = self.factor_ * a * values[:, ~is_scale].prod(axis=1)
        log_effort: Floats = np.log(adjusted) + (b + self.exponent_shift_) * log_size
        return log_effort
