"""A multilayer perceptron trained by Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from annest._checks import check_integer, check_number, check_option, is_auto
from annest._estimator import atomic
from annest._solvers.activation import activate
from annest._solvers.blocks import row_blocks
from annest._solvers.mlp.algebra import Network, averaged, summed
from annest._solvers.mlp.committee import Setup, evidence_tol
from annest._solvers.mlp.descent import Damping
from annest._solvers.mlp.evidence import Hyperparameters
from annest._solvers.mlp.posterior import predictive_variance
from annest._solvers.mlp.problem import Data
from annest._solvers.mlp.training import Settings
from annest._solvers.one_row import RowFunction, network_function
from annest._solvers.prepare.distinct import Rows
from annest._solvers.prepare.weights import relative, shares
from annest._solvers.residuals.noise import Noise, fit_noise
from annest._solvers.residuals.outliers import OutOfSample
from annest._types import Floats, Ints, Seed
from annest.regressors._base import TEXTBOOK_ROWS, Given, ScaledRegressor, Training
from annest.regressors._columns import tuning_weights, varying_columns
from annest.regressors._lmmlp_import import Range, activation_named, imported_network
from annest.regressors._lmmlp_training import Committee, Trainer, held_out

_ACTIVATIONS = ("logistic", "tanh")


class LMMLPRegressor(ScaledRegressor):
    """Multilayer perceptron trained by Levenberg-Marquardt, with Bayesian regularisation.

    With no arguments it chooses its own topology and penalties, and averages a few networks.
    With ``alpha=0`` it is the plain algorithm, MATLAB's ``trainlm``.

    Parameters
    ----------
    hidden_layer_sizes : "auto", int or tuple of int, default="auto"
        Units in each hidden layer. ``"auto"`` grows the network from one unit to two layers, for
        as long as the evidence and the effective number of weights say that it gains.
    activation : {"logistic", "tanh"}, default="logistic"
        The hidden units' function. Outputs are linear.
    alpha : "auto" or float, default="auto"
        The penalty on squared weights, added to the sum of squared errors on scaled data; biases
        are free. ``"auto"`` learns one for each input and each layer from the evidence.
    n_networks : "auto" or int, default="auto"
        How many networks to train from different starts and average. ``"auto"`` is one if
        ``alpha`` is a number, else up to eight, as many as lower the error and the size of
        the problem allows.
    max_iter : int, default=1000
        The most accepted steps for each network.
    tol : "auto" or float, default="auto"
        Training stops when its score has not fallen by this share in ``n_iter_no_change`` steps.
        The score is the validation error if there is one (``"auto"`` is then 0), else the
        estimated test error if ``alpha="auto"`` (0.003 to 0.02, less on more rows), else the
        training loss (1e-5).
    n_iter_no_change : int or None, default=9
        See ``tol``. None never stops for want of progress.
    init : {"auto", "nguyen-widrow", "uniform"}, default="auto"
        The first weights. ``"uniform"`` draws them from [-0.5, 0.5]. ``"auto"`` is Nguyen-Widrow,
        but with ``alpha="auto"`` most units of the first layer start out facing a single input.
    mu : float, default=0.1
        The first damping, which is added to the diagonal of JᵀJ.
    mu_dec : float, default=0.4
        What an accepted step multiplies the damping by.
    mu_inc : float, default=4.0
        What a rejected step multiplies the damping by.
    mu_max : float, default=1e10
        Training stops when the damping passes this.
    early_stopping : bool, "random" or "last", default=False
        Set rows aside, and keep the weights that do best on them. True is ``"random"``; use
        ``"last"``, the last rows given, for windows of a series.
    validation_fraction : float, default=0.15
        The share of rows that ``early_stopping`` sets aside.
    warm_start : bool, default=False
        Let ``fit`` train the present networks further, with their present topology.
    outliers : {"auto", "keep"}, default="auto"
        ``"auto"`` keeps gross errors in y from bending the fit, if ``alpha="auto"``.
    scale : bool or "minmax", default=True
        Standardise X and y, or map them onto [-1, 1], or leave them as they are. The priors of
        ``alpha="auto"`` are for scaled data, so with it False means True.
    n_jobs : int, default=None
        Networks to train at once, through joblib.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int, RandomState or None, default=None
        Seeds the first weights and the validation rows.

    Attributes
    ----------
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        The weights of each layer of one network that maps raw X to raw y. A committee's members
        stand side by side in it.
    intercepts_ : list of ndarray of shape (n_units,)
        Its biases.
    hidden_layer_sizes_ : tuple of int
        The hidden layers of one member.
    coded_ : ndarray of int
        The features whose whole numbers proved to be unordered codes. Further units in ``coefs_``
        give each of their levels an effect of its own. Only an automatic topology has any.
    n_networks_ : int
        The number of members.
    network_shares_ : ndarray of shape (n_networks,)
        Their weights in the average: equal, unless ``alpha="auto"`` finds that some fit worse.
    n_weights_ : int
        The weights and biases of one member.
    n_effective_weights_ : float
        How many of them the data determine. This and the rest of the training record are the best
        member's.
    alpha_ : float
        The given penalty or, as a summary of the learned ones, the single penalty that would be
        in balance with the same weights.
    noise_std_ : ndarray of shape (n_outputs,)
        The estimated noise, in the units of y.
    loss_curve_ : list of float
        After each accepted step, the mean squared error on scaled y, with the penalty.
    validation_loss_curve_ : list of float
        The same on the validation rows, without the penalty; empty if there are none.
    validation_mask_ : ndarray of bool of shape (n_samples,)
        The training rows that ``early_stopping`` set aside.
    n_iter_ : int
        Accepted steps.
    best_iteration_ : int
        How many of them led to the weights that were kept. Their losses are at this index less one.
    stop_reason_ : {"max_iter", "tol", "evidence", "validation", "mu_max"}
        What ended the training.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows whose targets were found to be gross errors.
    x_mean_, x_scale_ : ndarray of shape (n_features,)
        The scaling of X.
    y_mean_, y_scale_ : ndarray of shape (n_outputs,)
        The scaling of y.

    References
    ----------
    Hagan and Menhaj (1994), "Training feedforward networks with the Marquardt algorithm".
    MacKay (1992), "A practical Bayesian framework for backpropagation networks".

    Examples
    --------
    >>> import numpy as np
    >>> from annest import LMMLPRegressor
    >>> X = np.linspace(0, 6, 60).reshape(-1, 1)
    >>> model = LMMLPRegressor(random_state=0).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.0], [4.0]]).round(2).tolist()
    [0.84, -0.76]
    """

    def __init__(
        self,
        hidden_layer_sizes: str | int | Sequence[int] = "auto",
        *,
        activation: str = "logistic",
        alpha: str | float = "auto",
        n_networks: str | int = "auto",
        max_iter: int = 1000,
        tol: str | float = "auto",
        n_iter_no_change: int | None = 9,
        init: str = "auto",
        mu: float = 0.1,
        mu_dec: float = 0.4,
        mu_inc: float = 4.0,
        mu_max: float = 1e10,
        early_stopping: bool | str = False,
        validation_fraction: float = 0.15,
        warm_start: bool = False,
        outliers: str = "auto",
        scale: bool | str = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.alpha = alpha
        self.n_networks = n_networks
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.init = init
        self.mu = mu
        self.mu_dec = mu_dec
        self.mu_inc = mu_inc
        self.mu_max = mu_max
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.warm_start = warm_start
        self.outliers = outliers
        self.scale = scale
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @atomic
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Train the networks.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 counts as the row given twice.
        groups : array-like of shape (n_samples,), default=None
            Rows with the same label, such as a batch's, are left out together in every automatic
            choice. Plain replicates need none.
        X_val : array-like of shape (n_validation, n_features), default=None
            Inputs to stop early on, whatever ``early_stopping`` says.
        y_val : array-like, default=None
            Their targets.

        Returns
        -------
        self
        """
        training = self._train(X, y, sample_weight, groups, (X_val, y_val))
        if training.verdict or len(training.given.X) > TEXTBOOK_ROWS:
            self._learn_noise(training)
        else:
            # Finding a small plain fit's errors takes as long as many steps, so that waits too.
            given = training.given._replace(X=training.given.X.copy())
            self._noise_model = partial(_noise_of, replace(training, given=given))
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict, with error bars on request.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Inputs.
        return_std : bool, default=False
            Also return the standard deviation of a new observation: the noise at that place,
            and the doubt about the network's answer.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        std : ndarray of the same shape
            Only if ``return_std`` is set.
        """
        queries = self._queries(X)
        Y = self._predict(queries)
        if return_std:
            return self._shaped(Y), self._shaped(self._std(queries, Y))
        return self._shaped(Y)

    @classmethod
    def from_weights(
        cls,
        coefs: Sequence[ArrayLike],
        intercepts: Sequence[ArrayLike],
        activation: str,
        *,
        x_range: Range = None,
        y_range: Range = None,
        **params: Any,
    ) -> Self:
        """Return a fitted regressor with weights that were trained elsewhere.

        Parameters
        ----------
        coefs : list of array-like of shape (n_inputs, n_units)
            Each layer's weights, as in ``coefs_``: the transposes of MATLAB's ``IW`` and ``LW``.
        intercepts : list of array-like of shape (n_units,)
            Each layer's biases.
        activation : {"logistic", "tanh", "logsig", "tansig"}
            The hidden units' function, by annest's name or MATLAB's. Weights do not tell it.
        x_range : (minima, maxima), default=None
            The inputs that were mapped to -1 and 1 for the network, as by ``mapminmax``.
        y_range : (minima, maxima), default=None
            The same for the targets.
        **params
            Other parameters, such as ``warm_start=True`` to train the network further.

        Returns
        -------
        LMMLPRegressor
        """
        activation = activation_named(activation)
        network = imported_network(coefs, intercepts, activation, x_range, y_range)
        n_inputs, *hidden, n_outputs = network.layout.sizes
        model = cls(tuple(hidden), activation=activation, **{"n_networks": 1, **params})
        model.n_features_in_, model.n_outputs_ = n_inputs, n_outputs
        model.x_mean_, model.x_scale_ = np.zeros(n_inputs), np.ones(n_inputs)
        model.y_mean_, model.y_scale_ = np.zeros(n_outputs), np.ones(n_outputs)
        model._members = [vars(network)]
        model._publish([network], np.ones(1))
        return model

    def _train(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        validation: tuple[Any, Any] = (None, None),
    ) -> Training:
        check_option("early_stopping", self.early_stopping, (False, True, "random", "last"))
        earlier = self._members if self.warm_start and hasattr(self, "_members") else None
        if earlier:
            self._check_resumable()
        given = self._validated(X, y, sample_weight, reset=not earlier)
        tunes = is_auto(self.alpha) or is_auto(self.hidden_layer_sizes) or bool(self.early_stopping)
        rows = self._training_rows(given, groups, find_replicates=tunes)
        solve = partial(
            self._solve, validation=self._given_validation(*validation), earlier=earlier
        )
        return self._solved(given, rows, solve, is_automatic=is_auto(self.alpha))

    def _solve(
        self, rows: Rows, validation: Given | None, earlier: list[dict[str, Any]] | None
    ) -> OutOfSample:
        rng = check_random_state(self.random_state)
        means, specimen = rows.merged()
        data, held = Data(means.X, means.Y, relative(means.weight)), np.zeros(len(means.X), bool)
        checks = None
        if validation:
            Y = (validation.Y - self.y_mean_) / self.y_scale_
            checks = Data(self._scaled(validation.X), Y, validation.weight)
        elif self.early_stopping:
            share = check_number("validation_fraction", self.validation_fraction, above=0, below=1)
            held = held_out(means, self.early_stopping, share, rng)
            data, checks = data.take(~held), data.take(held)
        self.validation_mask_ = held[means.position] & (means.position >= 0)

        if is_auto(self.alpha):
            data = data.counting_as(data.n_rows * self._effective_share(means))
        settings = self._settings(data, checks, float(means.weight.mean()))
        setup = Setup(data, settings, self.activation, self.init, self._kind_of_scaling() is True)
        groups = None if means.group is None else means.group[~held]
        trainer = Trainer(setup, groups, int(rng.randint(2**31 - 1)), self.n_jobs, self.verbose)
        hidden, count = self._given_sizes()
        if earlier:
            committee = trainer.resumed(self._resumable(earlier))
        else:
            committee = trainer.fresh(hidden, count)
        if hidden is None and setup.by_evidence and checks is None:
            committee = trainer.with_codes(committee, self.x_mean_, self.x_scale_, count)
        # Replicates scatter about their means, and that is noise too.
        scatter = shares(rows.weight) @ (rows.Y - means.Y[specimen]) ** 2
        self._store(committee, means, scatter)

        def left_out(some: Ints) -> Floats:
            some = specimen[some]
            expected, trained = np.empty((len(some), self.n_outputs_)), ~held[some]
            expected[~trained] = committee.predict(means.X[some[~trained]])
            expected[trained] = committee.left_out((np.cumsum(~held) - 1)[some[trained]])
            return expected

        return left_out

    def _effective_share(self, rows: Rows) -> float:
        """Return the share of the rows' evidence that uneven weights leave (Kish, 1965).

        Weights that tell how precise each row is lose none.
        """
        varying = varying_columns(rows.X, self.x_mean_, self.x_scale_)
        if tuning_weights(rows, varying) is rows.weight:
            return 1.0
        return float(1 / np.mean(relative(rows.weight) ** 2))

    def _predict(self, queries: Floats) -> Floats:
        Y = np.empty((len(queries), self.n_outputs_))
        for rows in row_blocks(len(queries), len(self.intercepts_[0])):
            signal = queries[rows] @ self.coefs_[0] + self.intercepts_[0]
            for coef, intercept in zip(self.coefs_[1:], self.intercepts_[1:], strict=True):
                activate(signal, self._activation)
                signal = signal @ coef
                signal += intercept
            Y[rows] = signal
        return Y

    def _row_function(self) -> RowFunction:
        return network_function(self.coefs_, self.intercepts_, self._activation)

    def _kind_of_scaling(self) -> bool | str:
        check_option("scale", self.scale, (True, False, "minmax"))
        return self.scale or is_auto(self.alpha)

    def _given_validation(self, X_val: Any, y_val: Any) -> Given | None:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        try:
            return None if X_val is None else self._validated(X_val, y_val, None, reset=False)
        except ValueError as error:
            raise ValueError(f"In X_val and y_val: {error}") from error

    def _settings(self, data: Data, validation: Data | None, mean_weight: float) -> Settings:
        check_option("activation", self.activation, _ACTIVATIONS)
        check_option("init", self.init, ("auto", "nguyen-widrow", "uniform"))
        mu = check_number("mu", self.mu, above=0)
        damping = Damping(
            mu,
            check_number("mu_dec", self.mu_dec, above=0, at_most=1),
            check_number("mu_inc", self.mu_inc, at_least=1.01),
            check_number("mu_max", self.mu_max, at_least=mu),
        )
        penalty, patience = None, np.inf
        if not is_auto(self.alpha):
            penalty = check_number("alpha", self.alpha, at_least=0) / mean_weight
        if self.n_iter_no_change is not None:
            patience = check_integer("n_iter_no_change", self.n_iter_no_change)
        if is_auto(self.tol):
            tol = 0.0 if validation else evidence_tol(data) if penalty is None else 1e-5
        else:
            tol = check_number("tol", self.tol, at_least=0, below=1)
        max_iter = check_integer("max_iter", self.max_iter)
        return Settings(penalty, damping, max_iter, tol, patience, validation)

    def _given_sizes(self) -> tuple[tuple[int, ...] | None, int | None]:
        """Return the hidden layers and the number of networks, or None for what is automatic."""
        hidden, count = None, None
        if not is_auto(self.hidden_layer_sizes):
            layers = np.ravel(np.array(self.hidden_layer_sizes, dtype=object))
            hidden = tuple(check_integer("hidden_layer_sizes", units) for units in layers)
            if not hidden:
                raise ValueError("hidden_layer_sizes must name at least one layer.")
        if not is_auto(self.n_networks):
            count = check_integer("n_networks", self.n_networks)
        return hidden, count

    def _check_resumable(self) -> None:
        hidden, count = self._given_sizes()
        if hidden not in (None, self.hidden_layer_sizes_) or count not in (None, self.n_networks_):
            raise ValueError(
                f"warm_start goes on with {self.n_networks_} network(s) of hidden_layer_sizes "
                f"{self.hidden_layer_sizes_}. To change either, set warm_start=False."
            )

    def _resumable(
        self, members: list[dict[str, Any]]
    ) -> list[tuple[Network, float, Hyperparameters | None]]:
        """Return each member on the present scaling, with its last damping and hyperparameters."""
        return [
            (
                network,
                m.get("damping", self.mu),
                Hyperparameters(**m["hyperparameters"]) if "hyperparameters" in m else None,
            )
            for network, m in zip(self._scaled_members(members), members, strict=True)
        ]

    def _store(self, committee: Committee, rows: Rows, scatter: Floats) -> None:
        members = committee.members
        fixed_inputs = ~varying_columns(rows.X, self.x_mean_, self.x_scale_)
        fixed_outputs = ~varying_columns(rows.Y, self.y_mean_, self.y_scale_)
        networks = [
            member.network.ignoring(fixed_inputs, rows.X[0])
            .giving(fixed_outputs, rows.Y[0])
            .reading(self.x_mean_, self.x_scale_)
            .answering(self.y_mean_, self.y_scale_)
            for member in members
        ]
        self._members: list[dict[str, Any]] = [
            vars(network)
            | {"draws": m.draws, "damping": m.damping, "hyperparameters": asdict(m.hyper)}
            for network, m in zip(networks, members, strict=True)
        ]
        self.coded_ = np.array([code.column for code in committee.codes], dtype=np.intp)
        steps = [
            code.as_network(self.n_features_in_, len(networks[0].layers) - 1).answering(
                0 * self.y_mean_, self.y_scale_
            )
            for code in committee.codes
        ]
        self._publish(networks, committee.shares, steps)
        best = min(members, key=lambda member: member.score)
        self.loss_curve_, self.validation_loss_curve_ = best.losses, best.validation_losses
        self.n_iter_, self.stop_reason_ = len(best.losses), best.stop_reason
        self.best_iteration_: int | None = best.best_step
        self.n_effective_weights_ = best.hyper.n_determined
        self.alpha_ = best.balancing_penalty if is_auto(self.alpha) else float(self.alpha)
        noise = self.network_shares_ @ [member.hyper.noise for member in members]
        self.noise_std_ = np.sqrt(noise + scatter) * self.y_scale_
        # The mean variance of the answer on the training rows, from a linear model's hat matrix.
        self._usual_doubt = noise * self.n_effective_weights_ / rows.Y.size

    def _publish(
        self, networks: list[Network], network_shares: Floats, steps: Sequence[Network] = ()
    ) -> None:
        merged = summed([averaged(networks, network_shares), *steps]).using(self.activation)
        self._activation = self.activation  # A later set_params must not change the predictions.
        self.coefs_ = [layer[:, :-1].T.copy() for layer in merged.layers]
        self.intercepts_ = [layer[:, -1].copy() for layer in merged.layers]
        layout = networks[0].layout
        self.hidden_layer_sizes_, self.n_weights_ = layout.sizes[1:-1], layout.n_weights
        self.n_networks_, self.network_shares_ = len(networks), network_shares

    def _scaled_members(self, members: list[dict[str, Any]]) -> list[Network]:
        return [
            Network(member["layers"], member["activation"])
            .reading(-self.x_mean_ / self.x_scale_, 1 / self.x_scale_)
            .answering(-self.y_mean_ / self.y_scale_, 1 / self.y_scale_)
            for member in members
        ]

    def _std(self, queries: Floats, predictions: Floats) -> Floats:
        if not hasattr(self, "noise_std_"):
            raise ValueError(
                "return_std and predict_interval need a network that was fitted to data. After "
                "from_weights, call fit with warm_start=True."
            )
        networks, draws = self._scaled_members(self._members), [m["draws"] for m in self._members]
        doubt = predictive_variance(networks, draws, self.network_shares_, self._scaled(queries))
        # Out-of-sample errors already hold the usual doubt about the weights.
        unusual = np.sqrt(np.maximum(doubt - self._usual_doubt, 0)) * self.y_scale_
        std: Floats = np.hypot(super()._std(queries, predictions), unusual)
        return std


def _noise_of(training: Training) -> Noise | None:
    return fit_noise(*training.errors())
