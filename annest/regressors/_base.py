"""What the five regressors share: validation, scaling and the shape of predictions."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from annest._checks import check_finite, check_option, check_weights
from annest._estimator import Estimator
from annest._solvers.prepare.distinct import Rows, distinct_rows
from annest._solvers.prepare.scaling import input_scaling, minmax_scaling, standard_scaling
from annest._types import Floats


class ScaledRegressor(RegressorMixin, Estimator):
    """A regressor that works on standardised, distinct rows and answers in the caller's units.

    ``fit`` starts from `_training_rows`. ``predict`` starts from `_scaled_queries` and ends with
    `_unscaled`.
    """

    scale: bool | str

    _multi_output: ClassVar[bool] = True
    # Inputs keep their type if it is one of these, and otherwise take the first.
    _dtypes: ClassVar[tuple[type, ...]] = (np.float64,)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._multi_output
        return tags

    def _training_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool = True
    ) -> Rows:
        """Validate the data, merge repeated rows, learn the scaling and apply it."""
        rows = distinct_rows(*self._validated(X, y, sample_weight, reset=reset))
        self._learn_scaling(rows)
        self._scale_in_place(rows)
        return rows

    def _validated(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool = True
    ) -> tuple[Floats, Floats, Floats]:
        """Return X, y with a column per output, and weights. All may be the caller's memory."""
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
        return inputs, Y, check_weights(sample_weight, len(inputs))

    def _kind_of_scaling(self) -> bool | str:
        check_option("scale", self.scale, (True, False))
        return self.scale

    def _learn_scaling(self, rows: Rows) -> None:
        kind = self._kind_of_scaling()
        if kind == "minmax":
            x, y = minmax_scaling(rows.X), minmax_scaling(rows.Y)
        elif kind:
            x, y = input_scaling(rows.X, rows.Y, rows.weight), standard_scaling(rows.Y, rows.weight)
        else:
            x, y = ((np.zeros(v.shape[1]), np.ones(v.shape[1])) for v in (rows.X, rows.Y))
        (self.x_mean_, self.x_scale_), (self.y_mean_, self.y_scale_) = x, y

    def _scale_in_place(self, rows: Rows) -> None:
        X, Y = rows.X, rows.Y
        X -= self.x_mean_
        X /= self.x_scale_
        Y -= self.y_mean_
        Y /= self.y_scale_

    def _queries(self, X: Any) -> Floats:
        """Validate the rows to predict for."""
        names = getattr(self, "feature_names_in_", None)
        # scikit-learn's validation costs more than predicting a few rows, and a forecast predicts
        # at every step. Plain numbers under the expected columns need none.
        plain = X if names is None else None
        if names is not None and list(getattr(X, "columns", ())) == list(names):
            plain = np.asarray(X)
        if (
            hasattr(self, "x_mean_")
            and type(plain) is np.ndarray
            and plain.dtype.kind in "fiu"
            and plain.shape[1:] == self.x_mean_.shape
            and len(plain)
        ):
            X = plain if plain.dtype in self._dtypes else plain.astype(self._dtypes[0])
        else:
            check_is_fitted(self, "x_mean_")
            X = validate_data(
                self, X, reset=False, dtype=list(self._dtypes), ensure_all_finite=False
            )
        queries: Floats = X
        check_finite("X", queries, names)
        return queries

    def _scaled_queries(self, X: ArrayLike) -> Floats:
        """Validate the rows to predict for, and return a scaled float64 copy."""
        scaled = self._queries(X) - self.x_mean_
        scaled /= self.x_scale_
        return scaled

    def _shaped(self, Y: Floats) -> Floats:
        """Drop the output axis if there is one output, as scikit-learn's regressors do."""
        return Y[:, 0] if self.n_outputs_ == 1 else Y

    def _unscaled(self, Y: Floats) -> Floats:
        """Turn scaled predictions, with a column per output, into the caller's units and shape."""
        return self._shaped(Y * self.y_scale_ + self.y_mean_)
