"""The model of one output: an encoding, members with their weights, and the noise about them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.parallel import delayed

from annest._estimator import Saved
from annest._solvers.blocks import row_blocks
from annest._solvers.prepare.scaling import standard_scaling
from annest._solvers.residuals.noise import Noise, fit_noise, noise_quantiles, noise_std
from annest._solvers.residuals.outliers import OutOfSample, fit_resistant
from annest._solvers.stacking.blend import blend_weights
from annest._solvers.stacking.levels import Levels, find_levels, interpolate, onto_levels
from annest._solvers.stacking.problem import Problem
from annest._solvers.subsample import spread_rows
from annest._types import Bools, Floats, Ints
from annest.tabular._encoding import borrow_cells, encode, learn_encoding, unforeseen_cells
from annest.tabular._members import Member, first_members, further_members
from annest.tabular._rows import TrainingRows, deal_folds

#: Runs joblib's delayed calls, and returns their results.
type Runner = Callable[[Sequence[Any]], list[Any]]

# Training rows that are kept, to measure importances on, and how many of them lend their cells.
_N_EXAMPLES, _N_DONORS = 256, 16
# A target rests on its least or greatest value if this share of the rows, and this many, have it.
_RESTING_SHARE, _RESTING_ROWS = 0.05, 5
# With this many rows and no negative target, none is predicted.
_ROWS_FOR_SIGN = 20
_BLOCK_CELLS = 2**22


class Stack(Saved):
    """Members that predict one output from variables, blended by their out-of-sample errors.

    Attributes
    ----------
    members : dict
        The fitted members that have any weight, by name.
    weights : dict
        The weight of every member that was tried.
    errors : dict
        Their out-of-sample RMSE, and that of their blend, ``"stack"``.
    spread : float
        The standard deviation of the targets that were held out.
    n_rows : int
        The distinct rows that were learned from.
    levels : sequence
        Those of the numbers that took only a few values, between which the blend is interpolated.
    """

    levels: Sequence[Levels] = ()

    def fit(self, rows: TrainingRows, is_category: Bools, run: Runner, *, resist: bool) -> Bools:
        """Learn, and return which rows were gross errors. Only with ``resist`` are there any."""
        expected = np.empty(len(rows.y))

        def fit_to(kept: Bools, Y: Floats) -> OutOfSample:
            expected[:] = np.nan
            expected[kept] = self._fit_members(rows, kept, Y[:, 0], is_category, run)
            return out_of_sample

        def out_of_sample(some: Ints) -> Floats:
            # A row that no fold held out was left out altogether, or is one of so many that it
            # hardly moves its own prediction.
            guess = expected[some]
            guess[np.isnan(guess)] = self.predict(rows.values[some[np.isnan(guess)]])
            return guess[:, None]

        gross = np.zeros(len(rows.y), dtype=bool)
        if resist and rows.values.size:
            # Neighbours are sought before the targets can be trusted, so none enters the features.
            blind = np.zeros(len(rows.y))
            X = learn_encoding(rows.values, is_category, blind, rows.weight, blind.astype(int))[1]
            gross = fit_resistant(X, rows.y[:, None], rows.weight, fit_to, rows.twins).gross
        else:
            fit_to(~gross, rows.y[:, None])
        self._fit_noise(rows, np.flatnonzero(~gross & ~np.isnan(expected)), expected)
        self.examples = rows.values[spread_rows(len(rows.y), _N_EXAMPLES)]
        self.donors = self.examples[spread_rows(len(self.examples), _N_DONORS)]
        return gross

    def predict(self, values: Floats) -> Floats:
        """Return the blend's prediction for each row of variables."""
        return self._interpolated(values)[0]

    def predict_interval(self, values: Floats, coverage: float) -> tuple[Floats, Floats]:
        """Return the ends of an interval for each row."""
        predictions, doubt = self._interpolated(values)
        std = self._noise_std(values, predictions)
        # Where a gap or a level was not foreseen, the spread is that over what the cell might be.
        cells = unforeseen_cells(self.encoding, values)
        if (rows := cells.any(axis=1)).any():
            spreads = []
            for donor in self.donors:
                drawn = borrow_cells(self.encoding, values[rows], cells[rows], donor)
                answers = self.predict(drawn)
                spreads.append(
                    np.hypot(self._noise_std(drawn, answers), answers - predictions[rows])
                )
            std[rows] = np.hypot.reduce(spreads) / np.sqrt(len(spreads))
        std = np.hypot(std, doubt)
        lower, upper = (predictions + end * std for end in noise_quantiles(self._noise(), coverage))
        return lower.clip(*self.bounds), upper.clip(*self.bounds)

    def importances(self, sources: Ints, n_columns: int) -> Floats:
        """Return the mean squared change in the prediction as each column is shuffled."""
        examples, usual = self.examples, self.predict(self.examples)
        donors = np.random.default_rng(0).permutation(examples)
        changes = np.zeros(n_columns)
        for column in np.unique(sources):
            shuffled = self.predict(np.where(sources == column, donors, examples))
            changes[column] = np.mean(((shuffled - usual) / self.y_scale) ** 2)
        return changes

    def _interpolated(self, values: Floats) -> tuple[Floats, Floats]:
        predictions, doubt = interpolate(self._blended, self.levels, values)
        return predictions.clip(*self.bounds), doubt

    def _blended(self, values: Floats) -> Floats:
        blend = np.zeros(len(values))
        for rows in self._blocks(values):
            X = encode(self.encoding, values[rows])
            for name, member in self.members.items():
                blend[rows] += self.weights[name] * member.predict(X)
        return self._in_units(blend)

    def _fit_members(
        self, rows: TrainingRows, kept: Bools, targets: Floats, is_category: Bools, run: Runner
    ) -> Floats:
        """Fit to the kept rows; return their out-of-sample predictions, or NaN if not held out."""
        part, fold = deal_folds(rows.group[kept])
        order = np.random.default_rng(0).permutation(len(fold))
        used = np.flatnonzero(kept)[order]
        y, weight = targets[used], rows.weight[used] / rows.weight[used].mean()
        self.n_rows, self.bounds = len(used), _bounds(rows.y[used])
        self.y_mean, self.y_scale = (float(v[0]) for v in standard_scaling(y[:, None], weight))
        y = (y - self.y_mean) / self.y_scale
        self.encoding, X = learn_encoding(rows.values[used], is_category, y, weight, part[order])
        self.levels = find_levels(rows.values[used], self.encoding["numbers"])
        variable, is_indicator = self.encoding["variable"], self.encoding["is_indicator"]
        problem = Problem(X, y, weight, rows.group[used], fold[order], variable, is_indicator)

        return self._in_units(self._blend(problem, run))[np.argsort(order)]

    def _blend(self, problem: Problem, run: Runner) -> Floats:
        """Fit and weigh the members; return the blend of their out-of-sample predictions."""
        held = problem.fold >= 0
        y, weight = problem.y[held], problem.weight[held]
        members, predictions = {}, {}

        def squared_error(guess: Floats) -> float:
            return float(np.average((y - guess[held]) ** 2, weights=weight))

        def learn(candidates: dict[str, Member]) -> dict[str, float]:
            results = run([delayed(_learn)(member, problem) for member in candidates.values()])
            for name, result in zip(candidates, results, strict=True):
                members[name], predictions[name] = result
            return {name: squared_error(predictions[name]) for name in candidates}

        errors = learn(first_members(problem))
        if further := further_members(problem, errors):
            errors |= learn(further)
        each = np.column_stack(list(predictions.values()))
        shares = blend_weights(y[:, None] - each[held], weight)
        blend: Floats = each @ shares
        self.weights = dict(zip(members, shares.tolist(), strict=True))
        self.members = {name: member for name, member in members.items() if self.weights[name]}
        errors["stack"] = squared_error(blend)
        self.errors = {name: self.y_scale * error**0.5 for name, error in errors.items()}
        self.spread = self.y_scale * squared_error(np.zeros(len(held))) ** 0.5
        return blend

    def _fit_noise(self, rows: TrainingRows, judged: Ints, expected: Floats) -> None:
        X = encode(self.encoding, rows.values[judged], clip=False)
        Y, weight, group = rows.y[judged, None], rows.weight[judged], rows.group[judged]
        self.noise = fit_noise(X, Y, expected[judged, None], weight, group)

    def _noise(self) -> Noise:
        if self.noise is None:
            raise ValueError("Intervals need two distinct training rows or more.")
        return self.noise

    def _noise_std(self, values: Floats, predictions: Floats) -> Floats:
        std = np.empty(len(values))
        for rows in self._blocks(values):
            # A row between levels is not remote. Its doubt comes from the interpolation.
            X = encode(self.encoding, onto_levels(self.levels, values[rows]), clip=False)
            std[rows] = noise_std(self._noise(), X, predictions[rows, None])[:, 0]
        return std

    def _in_units(self, scores: Floats) -> Floats:
        return (self.y_mean + self.y_scale * scores).clip(*self.bounds)

    def _blocks(self, values: Floats) -> list[slice]:
        return row_blocks(len(values), len(self.encoding["variable"]), _BLOCK_CELLS)


def _learn(member: Member, problem: Problem) -> tuple[Member, Floats]:
    """Return the member too, since a worker process fits a copy of it."""
    return member, member.learn(problem)


def _bounds(y: Floats) -> tuple[float, float]:
    """Return the floor and ceiling that the targets plainly keep to, as zero sales or 100% do."""
    many = max(_RESTING_SHARE * len(y), _RESTING_ROWS)
    floor = 0.0 if y.min() >= 0 and len(y) >= _ROWS_FOR_SIGN else -np.inf
    return (
        float(y.min()) if np.sum(y == y.min()) >= many else floor,
        float(y.max()) if np.sum(y == y.max()) >= many else np.inf,
    )
