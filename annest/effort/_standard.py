"""The baselines that a new method of effort estimation is expected to beat."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from sklearn.base import RegressorMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from annest._checks import check_integer
from annest._estimator import Estimator, atomic
from annest._frames import read_queries
from annest._types import Floats
from annest.effort._table.encoder import (
    EffortEncoder,
    encoding_of,
    fit_encoder,
    refuse_nothing_to_learn,
    takes_project_tables,
)
from annest.effort._table.hindsight import refuse_the_effort_itself
from annest.effort._table.history import read_history
from annest.effort._table.plans import Encoding


class _StandardBaseline(RegressorMixin, Estimator, ABC):
    """Reads a table as `EffortEncoder` does, but leaves its numbers as they are."""

    def __init__(self, *, categorical: Any = "auto") -> None:
        self.categorical = categorical

    def __sklearn_tags__(self) -> Tags:
        tags = takes_project_tables(super().__sklearn_tags__())
        tags.target_tags.positive_only = True
        return tags

    @atomic
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from past projects.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            A row for each project. Ratings count as their ranks, and empty cells as the median.
        y : array-like of shape (n_samples,)
            The effort that each took.

        Returns
        -------
        self
        """
        table, effort, _ = read_history(X, y)
        table.note_columns(self)
        self._encoder = EffortEncoder(self.categorical)
        fit_encoder(self._encoder, table)
        self.column_roles_ = self._encoder.column_roles_
        encoding = self._encoding()
        refuse_nothing_to_learn(self._encoder, len(effort))
        refuse_the_effort_itself(table, effort, None)
        roles = np.array([self.column_roles_[label] for label in encoding.sources])
        self._is_category, self._least_effort = roles == "category", float(effort.min())
        self._learn(encoding.encode(table), effort)
        return self

    def predict(self, X: Any) -> Floats:
        """Estimate effort. Where the method gives zero or less, take the least past effort.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            New projects.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        estimates = self._estimate(self._encoding().encode(read_queries(X, self)))
        return np.where(estimates > 0, estimates, self._least_effort)

    def _encoding(self) -> Encoding:
        return encoding_of(self._encoder).without_logarithms()

    @abstractmethod
    def _learn(self, X: Floats, effort: Floats) -> None: ...

    @abstractmethod
    def _estimate(self, X: Floats) -> Floats: ...


class ATLMRegressor(_StandardBaseline):
    """The automatically transformed linear model.

    Each numeric column, and effort, is left alone, square-rooted or logged, whichever is least
    skewed in the history. Categories become dummies. Then comes least squares.

    Parameters
    ----------
    categorical : "auto" or list of str or int, default="auto"
        Columns to take as categories whatever they hold, such as codes written as numbers.

    Attributes
    ----------
    transforms_ : dict
        For each numeric column, ``"none"``, ``"sqrt"`` or ``"log"``.
    effort_transform_ : str
        The same for effort.
    coef_, intercept_ : ndarray of shape (n_terms,), float
        The linear model, on the transformed columns and the dummies.
    column_roles_ : dict
        What each column was taken for.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Whigham, Owen and MacDonell (2015), A baseline model for software effort estimation. ACM
    Transactions on Software Engineering and Methodology 24(3).

    Examples
    --------
    >>> model = ATLMRegressor().fit([[10], [100], [1000]], [2, 20, 200])
    >>> model.effort_transform_, model.predict([[500]]).round().tolist()
    ('log', [100.0])
    """

    def _learn(self, X: Floats, effort: Floats) -> None:
        sources = self._encoding().sources
        self.transforms_ = {
            sources[j]: _least_skewed(X[:, j]) for j in np.flatnonzero(~self._is_category)
        }
        self.effort_transform_ = _least_skewed(effort)
        self._lowest = X.min(axis=0)
        terms, target = self._terms(X), _TRANSFORMS[self.effort_transform_](effort)
        mean, scale = terms.mean(axis=0), np.ptp(terms, axis=0)
        scale[scale == 0] = 1
        # Dummies and redundant columns leave many solutions, of which lstsq takes the smallest.
        weights = np.linalg.lstsq((terms - mean) / scale, target - target.mean(), rcond=1e-10)[0]
        self.coef_ = weights / scale
        self.intercept_ = float(target.mean() - mean @ self.coef_)

    def _estimate(self, X: Floats) -> Floats:
        line: Floats = self._terms(X) @ self.coef_ + self.intercept_
        if self.effort_transform_ == "log":
            return np.exp(line.clip(max=np.log(np.finfo(np.float64).max) / 2))
        return line.clip(min=0) ** 2 if self.effort_transform_ == "sqrt" else line

    def _terms(self, X: Floats) -> Floats:
        terms = X.copy()
        for j, label in enumerate(self._encoding().sources):
            if (name := self.transforms_.get(label, "none")) != "none":
                # A new value for which the transform is undefined counts as the lowest past one.
                is_defined = X[:, j] > 0 if name == "log" else X[:, j] >= 0
                terms[:, j] = _TRANSFORMS[name](np.where(is_defined, X[:, j], self._lowest[j]))
        return terms


_TRANSFORMS: dict[str, Any] = {"none": np.asarray, "sqrt": np.sqrt, "log": np.log}


def _least_skewed(values: Floats) -> str:
    """Name the transform that is defined for all values and leaves them least skewed."""

    def skew(name: str) -> float:
        centred = (transformed := _TRANSFORMS[name](values)) - transformed.mean()
        # Rounded, so that a column of two values, which no transform changes, is left alone.
        return round(float(abs(np.mean(centred**3)) / (centred.std() ** 3 or 1.0)), 9)

    lowest = values.min()
    return min(["none", *["sqrt"] * int(lowest >= 0), *["log"] * int(lowest > 0)], key=skew)


class LP4EERegressor(_StandardBaseline):
    """Linear programming for effort estimation.

    Effort is a sum of the numeric columns, with weights that are not negative and no intercept.
    The weights give the least sum of absolute errors. Categories are not used.

    Parameters
    ----------
    categorical : "auto" or list of str or int, default="auto"
        Columns to take as categories whatever they hold, such as codes written as numbers.

    Attributes
    ----------
    coef_ : ndarray of shape (n_numeric,)
        The weight of each numeric column or rating, in the table's order.
    column_roles_ : dict
        What each column was taken for.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Sarro and Petrozziello (2018), Linear programming as a baseline for software effort estimation.
    ACM Transactions on Software Engineering and Methodology 27(3).

    Examples
    --------
    >>> LP4EERegressor().fit([[10], [20], [40]], [30, 900, 120]).coef_.round(6).tolist()
    [3.0]
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # Without an intercept it cannot fit centred columns.
        return tags

    def _learn(self, X: Floats, effort: Floats) -> None:
        if self._is_category.all():
            raise ValueError(f"LP4EE needs a numeric column, but X has {self.column_roles_}.")
        X = X[:, ~self._is_category]
        scale, unit = np.abs(X).max(axis=0), effort.mean()
        # The dual programme is far smaller, with a constraint for each column and not each row.
        # Its shadow prices are the weights.
        dual = linprog(-effort / unit, (X / scale).T, np.zeros(len(scale)), bounds=(-1, 1))
        if not dual.success:
            raise ValueError(f"The linear programme could not be solved: {dual.message}")
        self.coef_ = np.abs(dual.ineqlin.marginals) * unit / scale

    def _estimate(self, X: Floats) -> Floats:
        estimates: Floats = X[:, ~self._is_category] @ self.coef_
        return estimates


class AnalogyRegressor(_StandardBaseline):
    """Estimation by analogy: the mean effort of the nearest past projects.

    Distance is Euclidean, on numbers scaled to [0, 1] and on categories that differ by 0 or 1.

    Parameters
    ----------
    n_neighbors : int, default=3
        How many projects to average; all of them if the history has fewer.
    categorical : "auto" or list of str or int, default="auto"
        Columns to take as categories whatever they hold, such as codes written as numbers.

    Attributes
    ----------
    column_roles_ : dict
        What each column was taken for.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Shepperd and Schofield (1997), Estimating software project effort using analogies. IEEE
    Transactions on Software Engineering 23(11).

    Examples
    --------
    >>> AnalogyRegressor(2).fit([[10], [20], [90]], [30, 50, 400]).predict([[25]]).tolist()
    [40.0]
    """

    def __init__(self, n_neighbors: int = 3, *, categorical: Any = "auto") -> None:
        self.n_neighbors = n_neighbors
        self.categorical = categorical

    def _learn(self, X: Floats, effort: Floats) -> None:
        check_integer("n_neighbors", self.n_neighbors)
        # Two categories differ in two dummies, which together must make a distance of 1.
        self._span = np.where(self._is_category, np.sqrt(2), np.ptp(X, axis=0))
        self._lowest = X.min(axis=0)
        self._places, self._efforts = self._scaled(X), effort

    def _estimate(self, X: Floats) -> Floats:
        search = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(self._efforts)))
        found = search.fit(self._places).kneighbors(self._scaled(X), return_distance=False)
        estimates: Floats = self._efforts[found].mean(axis=1)
        return estimates

    def _scaled(self, X: Floats) -> Floats:
        # An unknown category is encoded as shares of the known ones. Here it is like none of them.
        scaled: Floats = (np.where(self._is_category, X == 1, X) - self._lowest) / self._span
        return scaled
