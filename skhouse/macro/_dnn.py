"""The small deep network of An (2024), averaged over several starts."""

import warnings
from collections.abc import Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skhouse._core import (
    DifferentiableRegressor,
    Homes,
    InputGradient,
    Sales,
    read_homes,
)
from skhouse._dense import (
    ACTIVATIONS,
    Examples,
    FittedNetwork,
    Network,
    Rprop,
    errors_and_gradients,
    rows_per_block,
    with_ones,
)
from skhouse._utils import (
    COUNT,
    NOT_NEGATIVE,
    Interval,
    Progress,
    StrOptions,
    layer_sizes,
)
from skhouse.macro._regressor import (
    MAX_ROWS,
    MacroRegressor,
    document_macro,
    sample_sales,
)
from skhouse.preprocessing import TableEncoder

_STEPS_PER_ROUND = 100  # Steps between two looks at the progress.
_MIN_EXPLAINED = 0.8  # Of what the best start explains. One below this has failed.
_SHORT_SERIES = 1_000  # Rows.
_ROWS_PER_WEIGHT = 100  # More could lower the squared error by about 1% at best.
_BLOCK_CELLS = 2**22  # Starts times rows, in one array of outputs.
_MAX_WEIGHTS = 20_000_000  # Of all starts; Rprop+ holds about ten floats for each.


@document_macro
class MacroDNNRegressor(MacroRegressor, DifferentiableRegressor):
    """Explain an index by its drivers with a network trained by Rprop+ (An, 2024).

    The drivers and the index are scaled to run from 0 to 1 inside. What one network
    learns depends on its random start, so several are trained and averaged. Of more
    than 10,000 rows it takes a random 10,000, or 100 per weight if that is more.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(3, 2)
        Units in each hidden layer.
    activation : {"softplus", "tanh", "relu", "logistic"}, default="softplus"
        The hidden units' function.
    n_starts : int, default=10
        Networks to train. One that explains under 80% of the variance that the best
        explains, as a network of dead ReLUs does, is left out of the average.
    max_iter : int, default=100_000
        The most steps to take.
    tol : float, default=0.01
        A start is done when no weight's gradient of half the summed squared error
        exceeds this.
    stall : float, default=0.001
        It is also done when 100 steps lower its error by less than this share, as
        happens at a ReLU's kink. 0 turns that off.
    {macro}

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Per layer, of shape (n_starts, n_in, n_out) and (n_starts, n_out), on the
        0-to-1 scales.
    losses_ : ndarray of shape (n_starts,)
        Each start's mean squared error on the training rows, on that scale.
    averaged_ : ndarray of bool of shape (n_starts,)
        Which starts `predict` averages.
    loss_curve_ : list of float
        The starts' mean loss after every 100 steps.
    n_iter_ : int
        The steps that the slowest start took.
    {macro_fitted}
    {common_fitted}

    Examples
    --------
    >>> from skhouse.datasets import make_macro
    >>> X, y = make_macro(return_X_y=True, random_state=0)
    >>> model = MacroDNNRegressor(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[:200], y[:200]) > 0.95
    True
    >>> model.predict_starts(X[200:]).shape
    (40, 10)
    """

    _parameter_constraints: dict = {
        **MacroRegressor._parameter_constraints,
        "hidden_layer_sizes": [COUNT, "array-like"],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "n_starts": [COUNT],
        "max_iter": [COUNT],
        "tol": [NOT_NEGATIVE],
        "stall": [Interval(Real, 0, 1, closed="both")],
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = (3, 2),
        *,
        activation: str = "softplus",
        n_starts: int = 10,
        max_iter: int = 100_000,
        tol: float = 0.01,
        stall: float = 0.001,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = False,
        date: str | int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.tol = tol
        self.stall = stall
        self.encoder = encoder
        self.log_target = log_target
        self.date = date
        self.random_state = random_state
        self.verbose = verbose

    def predict_starts(self, X: Any) -> np.ndarray:
        """Return what each start predicts alone, of shape (n_rows, n_starts)."""
        return np.vstack(
            [
                self._target_scale_.to_prices(self._outputs(homes), homes).T
                for homes in read_homes(self, X)
            ]
        )

    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        self._find_drivers(sales.reader)
        drivers = self._drivers(sales.homes)
        self._learn_scale(drivers.min(axis=0), np.ptp(drivers, axis=0))
        network = self._new_network(drivers.shape[1])
        sales = sample_sales(
            sales, max(MAX_ROWS, _ROWS_PER_WEIGHT * network.n_weights), rng
        )
        # A series trains as in the paper. A long table cannot afford to: centred inputs
        # need a third of the steps, and Rprop+ reads only the gradient's signs.
        is_short = len(sales.target) <= _SHORT_SERIES
        shift, dtype = (0.0, float) if is_short else (0.5, np.float32)
        low, high = sales.target_scale.bounds
        examples = Examples(
            with_ones(self._scaled_drivers(sales.homes) - shift, dtype),
            ((sales.target - low) / (high - low or 1)).astype(dtype),
            sales.weight.astype(dtype),
        )
        self._activation_ = self.activation
        solver = Rprop(rng.standard_normal((self.n_starts, network.n_weights)))
        variance = 1 / (high - low) ** 2 if high > low else 0

        self.loss_curve_: list[float] = []
        n_rounds = -(-self.max_iter // _STEPS_PER_ROUND)
        progress.start(n_rounds)
        rounds = self._train(network, solver, examples)
        for _ in progress.steps("round", n_rounds):
            losses, running = next(rounds)
            state = partial(_state, network, solver.weights, losses, variance, shift)
            self.loss_curve_.append(float(losses.mean()))
            progress.report(self.loss_curve_[-1], state)
            if not running.any():
                break
        self.coefs_, self.intercepts_, self.losses_, self.averaged_ = state().values()
        if running.any() and not progress.stopped:
            warnings.warn(
                f"{running.sum()} of {self.n_starts} starts had not converged after "
                f"max_iter={self.max_iter} steps; their last weights are kept.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def _new_network(self, n_drivers: int) -> Network:
        hidden = layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes)
        network = Network([n_drivers, *hidden, 1], self.activation)
        if (n_weights := int(self.n_starts) * network.n_weights) > _MAX_WEIGHTS:
            raise ValueError(
                f"hidden_layer_sizes={self.hidden_layer_sizes!r} and n_starts="
                f"{self.n_starts} make {n_weights:,} weights, but the limit is "
                f"{_MAX_WEIGHTS:,}. Lower one of the two."
            )
        return network

    def _train(
        self, network: Network, solver: Rprop, examples: Examples
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """After each round, yield the losses and which starts are not yet done."""
        errors, gradients = errors_and_gradients(network, solver.weights, examples)
        running, best = np.full(self.n_starts, True), errors.copy()
        self.n_iter_ = 0
        while True:
            before = best.copy()
            for _ in range(min(_STEPS_PER_ROUND, self.max_iter - self.n_iter_)):
                solver.move(gradients * running[:, None])
                errors[running], gradients[running] = errors_and_gradients(
                    network, solver.weights[running], examples
                )
                self.n_iter_ += 1
                np.minimum(best, errors, out=best)
                running &= np.abs(gradients).max(axis=1) > self.tol
                if not running.any():
                    break
            running &= before - best >= self.stall * before
            yield errors / examples.size, running

    def _outputs(self, homes: Homes) -> np.ndarray:
        """Return every start's output, of shape (n_starts, n_rows)."""
        starts = FittedNetwork(self.coefs_, self.intercepts_, self._activation_)
        step = rows_per_block(starts.network, len(self.losses_))
        low, high = self._target_scale_.bounds
        return low + (high - low) * starts.output(self._scaled_drivers(homes), step)

    def _predict_model(self, homes: Homes) -> np.ndarray:
        blocks = homes.blocks(_BLOCK_CELLS // len(self.losses_))
        return np.hstack(
            [self._outputs(b)[self.averaged_].mean(axis=0) for b in blocks]
        )

    def _input_gradient(self, homes: Homes, by_network: bool) -> InputGradient:
        coefs = [coef[self.averaged_] for coef in self.coefs_]
        intercepts = [intercept[self.averaged_] for intercept in self.intercepts_]
        starts = FittedNetwork(coefs, intercepts, self._activation_)
        output, driver_slopes = starts.output_and_slopes(self._scaled_drivers(homes))
        low, high = self._target_scale_.bounds
        slopes = np.zeros((len(output), *homes.features.shape))
        slopes[..., self.is_driver_] = (high - low) * driver_slopes * self._gain_
        ranges = np.zeros(len(self.is_driver_))
        ranges[self.is_driver_] = 1 / np.where(self._gain_ > 0, self._gain_, np.inf)
        numbers = np.flatnonzero(self.averaged_)
        return InputGradient(low + (high - low) * output, slopes, ranges, numbers)


def _state(
    network: Network,
    weights: np.ndarray,
    losses: np.ndarray,
    variance: float,
    shift: float,
) -> dict[str, Any]:
    """Return the fitted attributes, for inputs that are not shifted."""
    weights, explained = weights.copy(), variance - losses
    first_layer = network.layers(weights)[0]
    first_layer[..., -1] -= shift * first_layer[..., :-1].sum(axis=-1)
    return network.coefficients(weights) | {
        "losses_": losses,
        "averaged_": explained
        >= min(_MIN_EXPLAINED * explained.max(), explained.max()),
    }
