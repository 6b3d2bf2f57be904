"""A dense network, refined by a gradient method from weights that a subclass picks."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import r_regression

from skhouse._core import (
    DifferentiableRegressor,
    EarlyStopping,
    Homes,
    InputGradient,
    Sales,
)
from skhouse._dense import (
    ACTIVATIONS,
    Examples,
    FittedNetwork,
    Network,
    Step,
    adam,
    gradient_descent,
    levenberg_marquardt,
    with_ones,
)
from skhouse._utils import (
    AUTO,
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Interval,
    Progress,
    StrOptions,
    backend_for,
    layer_sizes,
)

# Past both of these, Adam is faster than Levenberg-Marquardt and overfits less.
_LM_UNITS, _LM_WEIGHTS = 32, 1_500
_MAX_LM_WIDTH, _MAX_LM_WEIGHTS = 2_000, 100_000  # A step costs the width's cube.
_MAX_WEIGHTS = 50_000_000
_MAX_INPUT = 1e15  # Sums of its square still fit in float32.
_AUTO_MIN_UNITS, _AUTO_WEIGHTS = 8, 2500
_DIVERGED = 1e6  # Times the first error.


class _Settings(NamedTuple):
    """The solver's parameters, with every "auto" settled."""

    max_iter: int = 0
    n_iter_no_change: int = 20
    validation_fraction: float = 0.0
    learning_rate: float = 0.0
    batch_size: int = 1


class NetworkRegressor(DifferentiableRegressor):
    """What the five shallow regressors share: all but `_initial_weights`."""

    _parameter_constraints: dict = {
        **DifferentiableRegressor._parameter_constraints,
        "hidden_layer_sizes": [AUTO, COUNT, "array-like"],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "solver": [StrOptions({"auto", "lm", "adam", "gd"})],
        "alpha": [AUTO, Interval(Real, 0, 1e12, closed="both")],
        "max_iter": [AUTO, COUNT],
        "learning_rate": [AUTO, POSITIVE],
        "batch_size": [AUTO, COUNT],
        "validation_fraction": [AUTO, Interval(Real, 0, 1, closed="left")],
        "n_iter_no_change": [AUTO, COUNT],
        "tol": [NOT_NEGATIVE],
        "target_error": [NOT_NEGATIVE, None],
        "monotonic_cst": [dict, "array-like", None],
        "device": [str],
    }

    hidden_layer_sizes: Any
    activation: str
    solver: str | None
    alpha: float | str
    max_iter: int | str
    learning_rate: float | str
    batch_size: int | str
    validation_fraction: float | str
    n_iter_no_change: int | str
    tol: float
    target_error: float | None
    monotonic_cst: Any
    device: str

    @abstractmethod
    def _initial_weights(
        self,
        network: Network,
        examples: Examples,
        rng: np.random.Generator,
        progress: Progress,
    ) -> np.ndarray:
        """Return the weights that the solver starts from."""

    def _n_search_steps(self) -> int:
        return 0

    def _meets_target(self, error: float) -> bool:
        return self.target_error is not None and error <= self.target_error

    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        n_sales, n_features = sales.homes.features.shape
        sizes = [n_features, *self._hidden_sizes(n_sales, n_features), 1]
        network = Network(sizes, self.activation, backend_for(self.device))
        is_unscaled = sales.reader.scaling is None
        if is_unscaled and np.abs(sales.homes.features).max() > _MAX_INPUT:
            raise ValueError(
                f'encoder="passthrough" was given a value beyond {_MAX_INPUT:g}. '
                "Scale the columns."
            )
        self._activation_ = self.activation
        self.solver_ = self._choose_solver(network)
        settings = self._settings(n_sales)
        progress.start(self._n_search_steps() + settings.max_iter)

        put, order = network.backend.put, rng.permutation(n_sales)
        inputs = with_ones(sales.homes.features).take(order, axis=1)
        examples = Examples(
            put(inputs), put(sales.target[order]), put(sales.weight[order])
        )
        n_held_out = sales.n_held_out(settings.validation_fraction)
        held_out = examples.take(slice(n_held_out))
        examples = examples.take(slice(n_held_out, None))

        self.loss_curve_: list[float] = []
        self.validation_curve_: list[float] = []
        self.alpha_: float | None = None
        # Overflow shows as an infinite error, which every caller deals with.
        with np.errstate(over="ignore", invalid="ignore"):
            weights = self._initial_weights(network, examples, rng, progress)
            if self.solver_ is not None:
                steps = self._steps(network, put(weights), examples, settings, rng)
                weights = self._refine(
                    network, weights, steps, held_out, settings, progress
                )
        self.n_iter_ = len(self.loss_curve_)
        self.coefs_, self.intercepts_ = network.coefficients(weights).values()
        was_refined = self.solver_ is not None and not progress.stopped
        if was_refined and self.alpha == self.max_iter == "auto":
            self._warn_if_stuck(sales)

    def _warn_if_stuck(self, sales: Sales) -> None:
        """Tell a network that has died from one that had nothing to learn."""
        if len(sales.target) < 50 or self.loss_curve_[-1] < 0.8:
            return
        with np.errstate(invalid="ignore"):
            best = np.max(r_regression(sales.homes.features, sales.target) ** 2)
        if best > 0.3 and np.std(self._predict_model(sales.homes)) < 0.1:
            warnings.warn(
                "The network gives all homes nearly one price, though one column "
                f"explains {best:.0%} of their variance. Use fewer or wider layers or, "
                'with encoder="passthrough", scale the columns.',
                ConvergenceWarning,
                stacklevel=2,
            )

    def _predict_model(self, homes: Homes) -> np.ndarray:
        return self._fitted_network().output(homes.features)

    def _input_gradient(self, homes: Homes, by_network: bool) -> InputGradient:
        output, slopes = self._fitted_network().output_and_slopes(homes.features)
        return InputGradient(output[None], slopes[None])

    def _fitted_network(self) -> FittedNetwork:
        return FittedNetwork(self.coefs_, self.intercepts_, self._activation_)

    def _hidden_sizes(self, n_sales: int, n_features: int) -> list[int]:
        if isinstance(self.hidden_layer_sizes, str):
            units = min(n_sales**0.5 / 4, _AUTO_WEIGHTS / n_features)
            return [int(np.clip(units, _AUTO_MIN_UNITS, _LM_UNITS))]
        return layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes)

    def _choose_solver(self, network: Network) -> str | None:
        n_weights, width = network.n_weights, max(network.sizes)
        limit = _MAX_LM_WEIGHTS if self.solver == "lm" else _MAX_WEIGHTS
        if n_weights > limit:
            raise ValueError(
                f"hidden_layer_sizes={self.hidden_layer_sizes!r} makes {n_weights:,} "
                f"weights, but solver={self.solver!r} takes at most {limit:,}."
            )
        if self.solver == "lm" and width > _MAX_LM_WIDTH:
            raise ValueError(
                f"solver='lm' takes at most {_MAX_LM_WIDTH:,} features, or units in a "
                f"layer; got {width:,}."
            )
        sets_steps = (self.learning_rate, self.batch_size) != ("auto", "auto")
        if self.solver == "auto":
            is_small = n_weights <= _LM_WEIGHTS or sum(network.sizes[1:-1]) <= _LM_UNITS
            suits_lm = is_small and width <= _MAX_LM_WIDTH and not sets_steps
            return "lm" if suits_lm else "adam"
        if sets_steps and self.solver in ("lm", None):
            warnings.warn(
                f"solver={self.solver!r} has no use for learning_rate or batch_size.",
                stacklevel=2,
            )
        return self.solver

    def _settings(self, n_sales: int) -> _Settings:
        if self.solver_ is None:
            return _Settings()
        automatic = {
            "lm": _Settings(
                max_iter=80,
                n_iter_no_change=6,
                validation_fraction=0.0 if self.alpha == "auto" else 0.1,
            ),
            "adam": _Settings(
                max_iter=200,
                n_iter_no_change=20,
                validation_fraction=0.1,
                learning_rate=0.003,
                batch_size=int(np.clip(n_sales // 16, 16, 256)),
            ),
            "gd": _Settings(
                max_iter=2000,
                n_iter_no_change=200,
                validation_fraction=0.1,
                learning_rate=0.05,
                batch_size=n_sales,
            ),
        }[self.solver_]
        given = {name: getattr(self, name) for name in _Settings._fields}
        return automatic._replace(**{k: v for k, v in given.items() if v != "auto"})

    def _steps(
        self,
        network: Network,
        weights: Any,
        examples: Examples,
        settings: _Settings,
        rng: np.random.Generator,
    ) -> Iterator[Step]:
        alpha = None if self.alpha == "auto" else float(self.alpha)
        if self.solver_ == "lm":
            return levenberg_marquardt(network, weights, examples, alpha)
        return (adam if self.solver_ == "adam" else gradient_descent)(
            network,
            weights,
            examples,
            alpha,
            float(settings.learning_rate),
            min(int(settings.batch_size), examples.size),
            rng,
        )

    def _refine(
        self,
        network: Network,
        weights: np.ndarray,
        steps: Iterator[Step],
        held_out: Examples,
        settings: _Settings,
        progress: Progress,
    ) -> np.ndarray:
        """Return the weights that did best on `held_out` or, without it, the last.

        Weights that meet `target_error` are returned in any case.
        """
        stopping = EarlyStopping(
            settings.n_iter_no_change, self.tol, counts_rises=not held_out.size
        )
        for _ in progress.steps("iteration", settings.max_iter):
            step = next(steps)
            if not step.error < _DIVERGED * max([1.0, *self.loss_curve_[:1]]):
                raise ValueError(
                    f"Training diverged at step {len(self.loss_curve_) + 1}. Lower "
                    'learning_rate or, with encoder="passthrough", scale the columns.'
                )
            self.loss_curve_.append(step.error)
            self.alpha_ = step.alpha
            error = step.error
            if held_out.size:
                error = network.mean_squared_error(step.weights, held_out)
                self.validation_curve_.append(error)
            stopping.update(error)
            meets_target = self._meets_target(step.error)
            if stopping.is_best or meets_target or not held_out.size:
                weights = network.backend.get(step.weights)
            progress.report(step.error, partial(network.coefficients, weights))
            if step.is_last or meets_target or stopping.should_stop:
                break
        return weights
