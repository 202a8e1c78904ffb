"""Choose a network's topology, and train a committee of such networks.

Effort is limited by a count of arithmetic, never by the clock, so that a fit can be repeated.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from annest._checks import check_memory
from annest._solvers.mlp.algebra import Network
from annest._solvers.mlp.embedding import Embedding, find_embedding
from annest._solvers.mlp.evidence import NEGLIGIBLE, Hyperparameters, committee_risk
from annest._solvers.mlp.initial import along_axes, nguyen_widrow, uniform
from annest._solvers.mlp.network import Layout
from annest._solvers.mlp.problem import Data
from annest._solvers.mlp.training import ROUGH_TOL, Settings, Trained, train
from annest._solvers.prepare.scaling import input_scaling, standard_scaling
from annest._solvers.subsample import spread_rows
from annest._types import Floats

# Hidden layers, from almost linear upward. Small networks can all miss a pattern that only a
# larger one sees, so the first few rungs are tried even if none helps.
_LADDER = ((1,), (4,), (10,), (8, 6), (14, 10), (24, 14), (36, 20))
_ALWAYS_TRIED = 4
# From this rung on, a network is wide enough to show later ones how to read indicators.
_FIRST_GUIDE = 2
# A larger network must win by this much log evidence: odds of twenty to one.
_CLEAR_GAIN = 3.0
_TYPICAL_STEPS, _PATIENCE = 60, 9
_FEWEST, _MOST = 3, 8
# A further member must be expected to lower the squared error by this share.
_WORTHWHILE = 0.001
_COMPARED_ROWS = 1_000
# Operations for a table of 1,000 rows and 8 inputs: about a second on one core.
_BASE_BUDGET = 5e10
# From twice this many rows, the evidence does most of its work on a sample.
_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Setup:
    """The data and the settings that all members share."""

    data: Data
    settings: Settings
    activation: str
    init: str
    is_standardised: bool
    embedding: Embedding | None = None

    @property
    def by_evidence(self) -> bool:
        """Whether the penalties are learned."""
        return self.settings.penalty is None

    def with_evidence(self) -> Setup:
        """Return the setup with learned penalties, without which larger would always be better."""
        if self.by_evidence:
            return self
        tol = evidence_tol(self.data)
        return replace(
            self, settings=replace(self.settings, penalty=None, tol=tol, patience=_PATIENCE)
        )

    def layout(self, hidden: tuple[int, ...]) -> Layout:
        """Return the layout of a network with these hidden layers."""
        return Layout((self.data.X.shape[1], *hidden, self.data.Y.shape[1]), self.activation)

    def member(self, hidden: tuple[int, ...], seed: int) -> Trained:
        """Train a network from a random start."""
        sample = self.sampled()
        if sample is not self:
            return self.finished(sample.member(hidden, seed), seed)
        if self.embedding:
            data = replace(self.data, X=self.embedding.narrowed(self.data.X))
            rough = replace(self, data=data, embedding=None).member(hidden, seed)
            start, hyper = self.embedding.widened(rough.network, rough.hyper)
            last = self._hurried().continued(start, rough.damping, hyper, seed)
            best_step = len(rough.losses) + last.best_step
            return replace(last, losses=rough.losses + last.losses, best_step=best_step)
        rng = np.random.default_rng(seed)
        return train(self.data, self._start(self.layout(hidden), rng), self.settings, rng)

    def guided_by(self, trained: Trained) -> Setup:
        """Return the setup whose members start from what a network made of any indicators."""
        if self.settings.validation or not self.by_evidence:
            return self
        return replace(self, embedding=find_embedding(self.data.X, trained.network))

    def sampled(self) -> Setup:
        """Return the setup for an even sample of the rows, or this one if there is no call."""
        stride = len(self.data.X) // _SAMPLE_ROWS
        if stride < 2 or not self.by_evidence:
            return self
        return replace(self, data=self.data.take(slice(None, None, stride)))

    def finished(self, trained: Trained, seed: int) -> Trained:
        """Adapt to all rows a network that was trained on `sampled`; a few steps do most of it."""
        if self.sampled() is self:
            return trained
        return self._hurried().continued(trained.network, trained.damping, trained.hyper, seed)

    def continued(
        self, start: Network, damping: float, hyper: Hyperparameters | None, seed: int
    ) -> Trained:
        """Train a network further."""
        check_size(start.layout, self.data)
        rule = self.settings.damping
        settings = replace(self.settings, damping=replace(rule, start=min(damping, rule.ceiling)))
        rng = np.random.default_rng(seed)
        return train(self.data, start.using(self.activation), settings, rng, hyper)

    def _hurried(self) -> Setup:
        tol, patience = 10 * self.settings.tol, min(self.settings.patience, _PATIENCE / 2)
        return replace(self, settings=replace(self.settings, tol=tol, patience=patience))

    def _start(self, layout: Layout, rng: np.random.Generator) -> Network:
        data = self.data
        if self.init == "uniform":
            network = uniform(layout, rng)
        else:
            tabular = self.init == "auto" and self.by_evidence
            network = (along_axes if tabular else nguyen_widrow)(layout.sizes, rng)
            if not self.is_standardised:
                network = network.reading(*input_scaling(data.X, data.Y, data.weight))
                network = network.answering(*standard_scaling(data.Y, data.weight))
        return network.using(self.activation)


def climb(setup: Setup, seed: int) -> Iterator[Trained]:
    """Train ever larger networks under the evidence, and after each yield the best so far.

    The climb ends when two in a row are no better, one is exact, or the next costs too much.
    """
    setup = setup.sampled()
    data = setup.data
    best, to_beat, failures = None, np.inf, 0
    for rung, hidden in enumerate(_LADDER):
        layout = setup.layout(hidden)
        if rung and _TYPICAL_STEPS * _step_work(layout, data) > _budget(data) / 4:
            return
        check_size(layout, data)
        trained = setup.member(hidden, seed)
        failures += 1
        risk = trained.score
        if not setup.settings.validation:
            risk = committee_risk(risk, trained.hyper, data.n_rows)
        if best is None or risk < to_beat:
            best, to_beat, failures = trained, risk * np.exp(-2 * _CLEAR_GAIN / data.n_values), 0
        yield best
        if rung >= _FIRST_GUIDE:
            setup = setup.guided_by(best)
        if _is_exact(best) or (failures >= 2 and rung + 1 >= _ALWAYS_TRIED):
            return


def evidence_tol(data: Data) -> float:
    """Return the fall in risk that is worth more steps: eight units of log evidence, or 1%.

    A table so large that most steps are taken on a sample can afford to go on to 0.3%.
    """
    least = 0.003 if len(data.X) >= 2 * _SAMPLE_ROWS else ROUGH_TOL
    return float(np.clip(16 / data.n_values, least, 0.02))


def committee_size(members: list[Trained], data: Data) -> int:
    """Return how many members a committee can afford and would gain by, judged by its first ones.

    If members differ by a variance v, the mean of m has v / m of it left. So a further member
    lowers the squared error by v / (m (m + 1)).
    """
    first = members[0]
    n_steps = max(len(first.losses), _TYPICAL_STEPS)
    affordable = _budget(data) / (n_steps * _step_work(first.network.layout, data))
    if affordable < 1:
        return 1
    if len(members) < _FEWEST or _is_exact(first):
        return _FEWEST
    X = data.X[spread_rows(len(data.X), _COMPARED_ROWS)]
    answers = [member.network.outputs(X) for member in members]
    variance = np.var(answers, axis=0, ddof=1).mean(axis=0) / (first.hyper.noise + NEGLIGIBLE)
    # Members differ about twice as much on new rows as on those that they were fitted to.
    worthwhile = np.sqrt(2 * variance.mean() / _WORTHWHILE)
    # On a large table each member is surer, and the budget goes to their size.
    return int(np.clip(min(worthwhile, affordable / np.sqrt(_size(data))), _FEWEST, _MOST))


def _is_exact(trained: Trained) -> bool:
    return trained.score < 3 * NEGLIGIBLE


def member_shares(members: list[Trained], by_risk: bool) -> Floats:
    """Return each member's share of the answer.

    By risk, the better members count equally, and one that got stuck hardly at all. A training
    loss says nothing of new rows, so without a risk the shares are equal.
    """
    if not by_risk:
        return np.full(len(members), 1 / len(members))
    scores = np.array([member.score for member in members]).clip(1e-30, 1e30)
    usual = min(np.median(scores), 2 * scores.min())
    merit: Floats = np.minimum(usual / scores, 1.0) ** 2
    return merit / float(merit.sum())


def check_size(layout: Layout, data: Data) -> None:
    """Refuse a network whose normal equations would not fit in memory."""
    order = min(layout.n_weights, data.Y.size)
    # Up to six such matrices are alive at once, and a few dozen copies of the weights.
    check_memory(
        8 * (6 * order**2 + 40 * layout.n_weights),
        f"Training {layout.n_weights:,} weights on {data.Y.size:,} target values",
        "Lower hidden_layer_sizes, or use ELMRegressor.",
    )


def _size(data: Data) -> float:
    """Return the size of a table as a multiple of 1,000 rows of 8 inputs, from 1 to 12."""
    return float(np.clip(data.Y.size * max(data.X.shape[1], 8) / 8000, 1, 12))


def _budget(data: Data) -> float:
    return float(_BASE_BUDGET * _size(data) ** 1.25)


def _step_work(layout: Layout, data: Data) -> float:
    """Estimate the operations of one step, with Python's overhead counted among them."""
    n_residuals, n_weights = data.Y.size, layout.n_weights
    if n_weights > n_residuals:
        return 1.5e7 + n_residuals**2 * (3 * n_residuals + 4 * sum(layout.sizes))
    return 1.5e7 + n_weights**2 * (n_residuals + n_weights)
