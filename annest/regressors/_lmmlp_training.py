"""Run LMMLPRegressor's training: which rows validate, and which networks train when."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.utils.parallel import delayed

from annest._display import progress, run_tasks
from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.codes import (
    Code,
    is_unordered,
    missed_code,
    refitted,
    total_effect,
    whole_columns,
)
from annest._solvers.mlp.committee import Setup, check_size, climb, committee_size, member_shares
from annest._solvers.mlp.evidence import Hyperparameters
from annest._solvers.mlp.left_out import committee_left_out
from annest._solvers.mlp.problem import Data
from annest._solvers.mlp.training import Trained
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.replicates import group_folds
from annest._solvers.prepare.weights import shares
from annest._solvers.ridge import joint_log_error
from annest._types import Bools, Floats, Ints

_MIN_ROWS = 2
# The counts of independent rows that are tried lie about this many times apart, and are so many.
_COUNT_STEP, _MAX_COUNTS = 3, 4
_N_FOLDS = 4
# Rows dominate y if they hold its variance, and are no more than this many and this share of all.
_FEW_ROWS, _SMALL_SHARE = 25, 0.08
# A level's only row has all the leverage, and almost no residual to tell its error by.
_LEAST_SLACK = 0.05


@dataclass(frozen=True)
class Committee:
    """Networks that were trained by a setup, on rows that may come in groups.

    The effects of any ``codes`` were taken off the setup's targets.
    """

    members: list[Trained]
    setup: Setup
    groups: Ints | None
    codes: Sequence[Code] = ()

    @property
    def shares(self) -> Floats:
        """Each member's share of the answer."""
        return member_shares(self.members, by_risk=self.setup.by_evidence)

    def predict(self, X: Floats) -> Floats:
        """Return the networks' answer for scaled rows."""
        answers = [member.network.outputs(X) for member in self.members]
        return np.asarray(np.average(answers, axis=0, weights=self.shares))

    def left_out(self, rows: Ints) -> Floats:
        """Return its answer for some training rows, each as if left out with its group."""
        data, by_evidence = self.setup.data, self.setup.by_evidence
        expected = committee_left_out(
            self.members, self.shares, data, self.groups, rows, by_evidence=by_evidence
        )
        for code in self.codes:
            errors = (data.Y[rows] - expected) / np.maximum(1 - code.leverage[rows], _LEAST_SLACK)
            expected = data.Y[rows] - errors
        return expected + sum(code.effect[code.level[rows]] for code in self.codes)


@dataclass(frozen=True)
class Trainer:
    """Trains a committee by a setup, through joblib and under a progress bar."""

    setup: Setup
    groups: Ints | None
    seed: int
    n_jobs: int | None
    verbose: bool

    def fresh(self, hidden: tuple[int, ...] | None, count: int | None) -> Committee:
        """Train ``count`` networks with ``hidden`` layers; None leaves either to be chosen."""
        setup, members = self.setup, []
        if hidden is None or (setup.by_evidence and (count is None or self.groups is not None)):
            pilot = self._best(lambda setup: [self._pilot(setup, hidden)])
            hidden = pilot.members[0].network.layout.sizes[1:-1]
            if setup.by_evidence:
                setup, members = pilot.setup, pilot.members
        check_size(setup.layout(hidden), setup.data)
        # The first member shows if there can be a committee, and the first few how large.
        for _ in range(2):
            size = count or (committee_size(members, setup.data) if setup.by_evidence else 1)
            seeds = range(self.seed + len(members), self.seed + size)
            jobs = [partial(Setup.member, hidden=hidden, seed=seed) for seed in seeds]
            members = members + self._run(setup.guided_by(members[0]) if members else setup, jobs)
        return Committee(members, setup, self.groups)

    def resumed(self, members: list[tuple[Network, float, Hyperparameters | None]]) -> Committee:
        """Train networks further, each from its last damping and hyperparameters."""
        jobs = [
            partial(Setup.continued, start=start, damping=damping, hyper=hyper, seed=self.seed)
            for start, damping, hyper in members
        ]
        if not self.setup.by_evidence:
            return Committee(self._run(self.setup, jobs), self.setup, self.groups)
        return self._best(lambda setup: self._run(setup, jobs))

    def with_codes(
        self, first: Committee, mean: Floats, scale: Floats, count: int | None
    ) -> Committee:
        """Train again if ``first`` missed the effects of a column of codes, in X * scale + mean."""
        data = self.setup.data
        if not len(columns := whole_columns(data.X, mean, scale)):
            return first
        residuals, codes = data.Y - first.predict(data.X), []
        for column in columns.tolist():
            numbers = data.X[:, column] * scale[column] + mean[column]
            if code := missed_code(column, numbers, residuals, data.weight, self.groups):
                # With the column held still, all of its effects are left in the residuals.
                held = np.where(
                    np.arange(len(mean)) == column, np.median(data.X[:, column]), data.X
                )
                code = code.fitted(data.Y - first.predict(held), data.weight)
                codes += [code] if is_unordered(code) else []
        if not codes:
            return first
        # A lone network that takes up the rest sharpens the effects, before the committee does.
        for size in (1, count):
            rest = replace(data, Y=data.Y - total_effect(codes))
            committee = replace(self, setup=replace(self.setup, data=rest)).fresh(None, size)
            used, codes = codes, refitted(codes, data.Y - committee.predict(data.X), data.weight)
        return replace(committee, codes=used)

    def _best(self, train: Callable[[Setup], list[Trained]]) -> Committee:
        """Train under the evidence, which needs to know how many independent rows there are.

        Grouped rows are worth somewhere between one row each and one for each group. And where a
        few rows hold nearly all of y's variance, those few are all the evidence for a network that
        reaches them. A few counts are tried, and the one with the least error on rows left out is
        kept.
        """
        setup, data = self.setup.with_evidence(), self.setup.data
        groups = np.arange(len(data.X)) if self.groups is None else self.groups
        n_groups, fewest = len(np.unique(groups)), _dominant_rows(data)
        if n_groups < 2 or (self.groups is None and fewest == np.inf):
            return Committee(train(setup), setup, self.groups)
        fewest = min(fewest, n_groups, data.n_rows)  # Uneven weights may have lowered the last.
        n_counts = min(1 + math.ceil(math.log(data.n_rows / fewest, _COUNT_STEP)), _MAX_COUNTS)
        counts = np.geomspace(fewest, data.n_rows, n_counts)
        setups = [replace(setup, data=data.counting_as(count)) for count in counts]
        committees = [Committee(train(setup), setup, self.groups) for setup in setups]
        folds = group_folds(groups, _N_FOLDS)
        return min(committees, key=lambda committee: self._cross_validated(committee, folds))

    def _cross_validated(self, committee: Committee, folds: Ints) -> float:
        """Return the log error of networks like a committee's, each trained without one fold.

        Linearised errors would be cheaper, but flatter a network that has fitted each group.
        """
        setup, data = committee.setup, committee.setup.data
        hidden = committee.members[0].network.layout.sizes[1:-1]
        helds = [folds == fold for fold in np.unique(folds)]
        tasks = [
            delayed(replace(setup, data=data.take(~held)).member)(hidden, self.seed)
            for held in helds
        ]
        trained = run_tasks(tasks, n_jobs=self.n_jobs, label="Folds", show=self.verbose)
        squares = sum(
            shares(data.weight)[held] @ (own.network.outputs(data.X[held]) - data.Y[held]) ** 2
            for own, held in zip(trained, helds, strict=True)
        )
        return joint_log_error(np.asarray(squares).clip(min=np.finfo(np.float64).tiny))

    def _pilot(self, setup: Setup, hidden: tuple[int, ...] | None) -> Trained:
        """Train a first network, and find its layers if they are not given."""
        if hidden is not None:
            check_size(setup.layout(hidden), setup.data)
            return self._run(setup, [partial(Setup.member, hidden=hidden, seed=self.seed)])[0]
        *_, best = progress(climb(setup, self.seed), total=None, label="Growing", show=self.verbose)
        return setup.finished(best, self.seed)

    def _run(self, setup: Setup, jobs: Sequence[Callable[[Setup], Trained]]) -> list[Trained]:
        """Run the jobs; the bar counts the steps of a single one, else the jobs."""
        if len(jobs) < 2:
            watch = partial(progress, total=None, label="Steps", show=self.verbose)
            setup = replace(setup, settings=replace(setup.settings, watch=watch))
            return [job(setup) for job in jobs]
        tasks = [delayed(job)(setup) for job in jobs]
        return run_tasks(tasks, n_jobs=self.n_jobs, label="Networks", show=self.verbose)


def _dominant_rows(data: Data) -> float:
    """Return how many rows hold nearly all of y's variance, or infinity if it is spread wider."""
    squares = np.sum((data.Y - shares(data.weight) @ data.Y) ** 2, axis=1)
    # Kish's effective count, which is a third of the rows of a normal target.
    count = (data.weight @ squares) ** 2 / (data.weight @ squares**2 or np.nan)
    return float(count) if count < min(_FEW_ROWS, _SMALL_SHARE * data.n_rows) else np.inf


def held_out(rows: Rows, how: bool | str, fraction: float, rng: np.random.RandomState) -> Bools:
    """Mark the distinct rows to validate on: the last that were given, or a random share.

    All copies of a row, and all rows of a group, fall on one side.
    """
    n_rows = len(rows.X)
    n_held = round(fraction * n_rows)
    if min(n_held, n_rows - n_held) < _MIN_ROWS:
        raise ValueError(
            f"early_stopping needs at least {_MIN_ROWS} rows to train on and {_MIN_ROWS} to "
            f"validate on, but validation_fraction={fraction:g} of {n_rows} distinct samples "
            f"leaves {n_rows - n_held} and {n_held}. Change validation_fraction, pass X_val and "
            "y_val, or set early_stopping=False: alpha='auto' needs no validation rows."
        )
    if how == "last":
        seen, first_seen = np.unique(rows.position[rows.position >= 0], return_index=True)
        order = seen[np.argsort(first_seen)]
    else:
        order = rng.permutation(n_rows)
    if rows.group is None:
        return np.isin(np.arange(n_rows), order[-n_held:])
    # Whole groups are taken from the end of that order until they hold enough rows, but never all.
    backwards = rows.group[order[::-1]]
    groups = backwards[np.sort(np.unique(backwards, return_index=True)[1])]
    n_groups = 1 + np.searchsorted(np.cumsum(np.bincount(rows.group)[groups]), n_held)
    return np.isin(rows.group, groups[: min(n_groups, len(groups) - 1)])
