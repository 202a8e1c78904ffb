"""A Gaussian process for tables: an additive model, plus a Matérn kernel for all that is left.

The covariance of two rows is

    1 + (1 + r) exp(-r) + Σ a² φ(x) φ(x') + what a group shares + noise,

where r is their distance once each feature is stretched, and φ runs over a *basis* of lines and
ramps in single features. Each variable has one relevance, which scales both its stretch and its
amplitudes a. These settings maximise the evidence (Rasmussen and Williams, 2006, chapter 5): with
the overall variance at its best value, minus twice its logarithm is

    n log(yᵀC⁻¹y) + log det C,

whose derivative is the sum of ``(C⁻¹ - n ααᵀ / yᵀα) ∘ ∂C``, where α = C⁻¹y.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular
from scipy.optimize import minimize

from annest._solvers.blas import cholesky, product
from annest._solvers.blocks import row_blocks
from annest._solvers.gaussian import Distances
from annest._solvers.stacking.basis import N_KINDS, Basis, expand
from annest._solvers.stacking.problem import Problem
from annest._types import Floats, Ints

# The cost is cubic in the rows. So settings are learned on a few small blocks, as if those were
# independent, and a process is fitted to a sample. Each fold draws its own.
_BLOCK_ROWS, _N_BLOCKS = 320, 2
MAX_PROCESS_SAMPLE = 2_500
# Normal priors on the logarithms of the stretch, the basis's amplitude for each kind, the spread
# between groups and the noise. A variable's log relevance has a mean of 0 and a spread of 1.
_PRIOR_MEAN = np.array([-0.5, -1.0, -1.0, -2.0, -1.0, -1.0])
_PRIOR_SPREAD = np.array([2.0, 2.0, 2.0, 2.0, 2.0, 3.0])
_LOG_BOUNDS = (-7.0, 4.0)
_SEARCH = {"maxfun": 20, "ftol": 1e-3}
# The search's first step has a length of about the gradient, which this factor makes about one.
_OBJECTIVE_SCALE = 10.0


class Process(TypedDict):
    """A posterior mean: ``offset + basis @ coef + matern(x * stretch, rows) @ dual``."""

    offset: float
    coef: Floats
    stretch: Floats
    rows: Floats
    dual: Floats


class Settings(NamedTuple):
    """The stretch of each feature, the amplitude of each basis function, and two variances."""

    stretch: Floats
    amplitude: Floats
    between_groups: float
    noise: float


@dataclass(frozen=True)
class Block:
    """Some rows, with their basis functions. ``same_group`` is None if no two share a group."""

    X: Floats
    functions: Floats
    y: Floats
    weight: Floats
    same_group: Floats | None

    @classmethod
    def of(cls, problem: Problem, basis: Basis, rows: Ints) -> Block:
        """Take rows of a problem."""
        X, group = problem.X[rows], problem.group[rows]
        same_group = None
        if len(np.unique(group)) < len(group):
            same_group = (group[:, None] == group).astype(np.float64)
        return cls(X, expand(basis, X), problem.y[rows], problem.weight[rows], same_group)

    def factorise(self, settings: Settings) -> tuple[Floats | None, Floats]:
        """Return the covariance's Cholesky factor, if rounding allows one, and exp(-r)."""
        stretched = self.X * settings.stretch
        covariance, decay = _matern(Distances(stretched, product)(stretched))
        covariance += 1.0
        if self.same_group is not None:
            covariance += settings.between_groups * self.same_group
        scaled = self.functions * settings.amplitude
        lower = blas.dsyrk(
            1.0, scaled.T, 1.0, covariance.T, trans=True, lower=True, overwrite_c=True
        )
        return cholesky(lower, settings.noise / self.weight), decay


def fit_processes(
    problem: Problem, basis: Basis, rng: np.random.Generator
) -> tuple[list[Process], Floats]:
    """Return a process for each fold, and predictions for the rows held out.

    A fold's settings are learned without its rows, since a relevance for every variable is enough
    to overfit a small table. Its process then takes those rows in too.
    """
    processes, predictions = [], np.full(len(problem.y), np.nan)
    for train, held in problem.splits():
        train = rng.permutation(train)
        sample = train[: _N_BLOCKS * _BLOCK_ROWS]
        sample = sample[np.argsort(problem.group[sample], kind="stable")]
        parts = np.array_split(sample, -(-len(sample) // _BLOCK_ROWS))
        blocks = [Block.of(problem, basis, rows) for rows in parts]
        settings = _likeliest_settings(blocks, problem.variable, basis)

        # With the held-out rows last, the factor's leading part is that of the fit without them.
        block = Block.of(problem, basis, np.append(train, held)[:MAX_PROCESS_SAMPLE])
        while (factor := block.factorise(settings)[0]) is None:
            settings = settings._replace(noise=100 * settings.noise)
        without = _posterior(block, factor, settings, len(train))
        predictions[held] = predict_processes([without], basis, problem.X[held])
        processes.append(_posterior(block, factor, settings, len(block.y)))
    return processes, predictions


def predict_processes(processes: list[Process], basis: Basis, X: Floats) -> Floats:
    """Return the mean of the processes' predictions."""
    total = np.full(len(X), sum(process["offset"] for process in processes))
    coef = np.sum([process["coef"] for process in processes], axis=0)
    for rows in row_blocks(len(X), len(coef)):
        total[rows] += np.einsum("ij,j->i", expand(basis, X[rows]), coef)
    for process in processes:
        to_rows = Distances(process["rows"], product)
        for rows in row_blocks(len(X), len(process["rows"])):
            kernel = _matern(to_rows(X[rows] * process["stretch"]))[0]
            total[rows] += np.einsum("ij,j->i", kernel, process["dual"])
    return np.asarray(total / len(processes))


def _matern(squares: Floats) -> tuple[Floats, Floats]:
    """Turn squared distances into the Matérn 3/2 kernel, in place; also return exp(-r)."""
    # Beyond a distance of 50 the kernel is nothing, and subnormal numbers would be slow.
    kernel = np.sqrt(squares.clip(0.0, 50.0**2, out=squares), out=squares)
    decay = np.negative(kernel)
    np.exp(decay, out=decay)
    kernel += 1.0
    kernel *= decay
    return kernel, decay


def _posterior(block: Block, factor: Floats, settings: Settings, n_rows: int) -> Process:
    """Return the process that has seen the block's first ``n_rows``."""
    half = solve_triangular(factor, block.y, lower=True, check_finite=False)
    half[n_rows:] = 0.0
    dual = solve_triangular(factor, half, lower=True, trans="T", check_finite=False)[:n_rows]
    return Process(
        offset=float(dual.sum()),
        coef=settings.amplitude**2 * np.einsum("i,ij->j", dual, block.functions[:n_rows]),
        stretch=settings.stretch,
        rows=block.X[:n_rows] * settings.stretch,
        dual=dual,
    )


def _likeliest_settings(blocks: list[Block], variable: Ints, basis: Basis) -> Settings:
    n_variables = int(variable.max()) + 1
    mean = np.append(np.zeros(n_variables), _PRIOR_MEAN)
    spread = np.append(np.ones(n_variables), _PRIOR_SPREAD)
    scale = _OBJECTIVE_SCALE / sum(len(block.y) for block in blocks)

    def objective(point: Floats) -> tuple[float, Floats]:
        apart = (point - mean) / spread
        value, gradient = float(apart @ apart), 2 * apart / spread
        for block in blocks:
            more, slope = neg_log_evidence(point, block, variable, basis)
            value, gradient = value + more, gradient + slope
        return scale * value, scale * gradient

    found = minimize(objective, mean, jac=True, bounds=[_LOG_BOUNDS] * len(mean), options=_SEARCH)
    return _settings(found.x, variable, basis)


def _settings(point: Floats, variable: Ints, basis: Basis) -> Settings:
    """Read a point of the search: the log relevances, then what `_PRIOR_MEAN` lists."""
    own, shared = np.split(np.exp(point), [-len(_PRIOR_MEAN)])
    relevance = own[variable] / np.sqrt(len(own))
    amplitude = relevance[basis["feature"]] * shared[1 + basis["kind"]]
    return Settings(shared[0] * relevance, amplitude, shared[-2] ** 2, shared[-1] ** 2)


def neg_log_evidence(
    point: Floats, block: Block, variable: Ints, basis: Basis
) -> tuple[float, Floats]:
    """Return minus twice the log evidence of a block, up to a constant, and its gradient."""
    settings, n_rows = _settings(point, variable, basis), len(block.y)
    factor, decay = block.factorise(settings)
    if factor is None:
        return np.inf, np.zeros_like(point)
    dual = lapack.dpotrs(factor, block.y, lower=True)[0]
    misfit = dual @ block.y + 1e-12
    value = n_rows * np.log(misfit) + 2 * np.log(factor.diagonal()).sum()

    # Only the lower triangle of this symmetric matrix is filled.
    slope = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    slope = blas.dsyr(-n_rows / misfit, dual, a=slope, lower=True, overwrite_a=True)
    by_noise = 2 * settings.noise * np.sum(slope.diagonal() / block.weight)
    by_group = 0.0
    if block.same_group is not None:
        within = 2 * np.sum(np.tril(slope) * block.same_group) - slope.trace()
        by_group = 2 * settings.between_groups * within
    scaled = block.functions * settings.amplitude
    by_amplitude = 2 * np.einsum("ij,ij->j", scaled, blas.dsymm(1.0, slope, scaled, lower=True))
    # The kernel's derivative by a feature's log stretch is -exp(-r) times its squared difference.
    slope *= decay.T
    Z = block.X * settings.stretch
    sums = blas.dsymm(1.0, slope, np.column_stack([Z, np.ones(n_rows)]), lower=True)
    by_stretch = 2 * np.einsum("ij,ij->j", Z, sums[:, :-1] - Z * sums[:, -1:])

    by_feature = by_stretch + np.bincount(basis["feature"], by_amplitude, len(variable))
    by_kind = np.bincount(basis["kind"], by_amplitude, N_KINDS)
    shared = [by_stretch.sum(), *by_kind, by_group, by_noise]
    return float(value), np.append(np.bincount(variable, by_feature), shared)
