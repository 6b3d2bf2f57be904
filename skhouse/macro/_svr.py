"""Support vector regression of an index on its drivers.

index = intercept + sum(dual_coef * exp(-gamma * |drivers - support vector|**2))
"""

from typing import Any

import numpy as np
from sklearn.svm import SVR

from skhouse._core import Homes, Sales
from skhouse._utils import (
    AUTO,
    NOT_NEGATIVE,
    POSITIVE,
    Progress,
    given_or,
    svr_arrays,
    svr_from_arrays,
)
from skhouse.macro._regressor import (
    MAX_ROWS,
    MacroRegressor,
    document_macro,
    sample_sales,
)
from skhouse.preprocessing import TableEncoder

_AUTO_GAMMA = 0.1  # Over the number of drivers.
_BLOCK_CELLS = 2**16


@document_macro
class MacroSVRRegressor(MacroRegressor):
    """Explain an index by its drivers with a radial-basis SVR (An, 2024).

    The drivers and the index are standardised inside. Far from the drivers it has
    seen, the model returns to a constant. It keeps some training rows: its support
    vectors. The time to fit grows with the square of the rows, so of more than 10,000
    it takes a random 10,000.

    Parameters
    ----------
    C : float, default=100.0
        The cost of an error beyond `epsilon`. More follows the data more closely.
    gamma : float or "auto", default="auto"
        The kernel is ``exp(-gamma * squared distance)``. "auto" is 0.1 over the number
        of drivers: a wide kernel, which carries a trend further than the paper's do.
    epsilon : float, default=0.1
        Errors below this many standard deviations of the index are free.
    {macro}

    Attributes
    ----------
    svr_ : SVR
        The fitted model, on the standardised scales.
    {macro_fitted}
    {common_fitted}

    Examples
    --------
    >>> from skhouse.datasets import make_macro
    >>> X, y = make_macro(return_X_y=True, random_state=0)
    >>> MacroSVRRegressor().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    _parameter_constraints: dict = {
        **MacroRegressor._parameter_constraints,
        "C": [POSITIVE],
        "gamma": [AUTO, POSITIVE],
        "epsilon": [NOT_NEGATIVE],
    }

    def __init__(
        self,
        *,
        C: float = 100.0,
        gamma: float | str = "auto",
        epsilon: float = 0.1,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = False,
        date: str | int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.encoder = encoder
        self.log_target = log_target
        self.date = date
        self.random_state = random_state
        self.verbose = verbose

    @property
    def svr_(self) -> SVR:
        return svr_from_arrays(self._svr_arrays_)

    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        self._find_drivers(sales.reader)
        sales = sample_sales(sales, MAX_ROWS, rng)
        drivers, weight, n = self._drivers(sales.homes), sales.weight, len(sales.weight)
        # R's e1071, whose results the paper's resemble, divides by n - 1.
        self._sample_factor_ = (n / max(n - 1, 1)) ** 0.5
        centre = np.average(drivers, axis=0, weights=weight)
        variance = np.average((drivers - centre) ** 2, axis=0, weights=weight)
        self._learn_scale(centre, self._sample_factor_ * np.sqrt(variance))
        gamma = given_or(self.gamma, _AUTO_GAMMA / drivers.shape[1])
        progress.start(1)
        for _ in progress.steps("fit", 1):
            svr = SVR(C=self.C, gamma=gamma, epsilon=self.epsilon).fit(
                self._scaled_drivers(sales.homes),
                sales.target / self._sample_factor_,
                weight,
            )
            self._svr_arrays_ = svr_arrays(svr)
            errors = self._predict_model(sales.homes) - sales.target
            progress.report(float(np.average(errors**2, weights=weight)), dict)

    def _predict_model(self, homes: Homes) -> np.ndarray:
        output = _output(self._svr_arrays_, self._scaled_drivers(homes))
        return self._sample_factor_ * output


def _output(svr: dict[str, Any], rows: np.ndarray) -> np.ndarray:
    """Do `SVR.predict` by matrix products, where libsvm goes pair by pair."""
    vectors, rows = svr["support_vectors_"], rows.clip(-1e100, 1e100)
    # Their product is minus the squared distance.
    left = np.column_stack([2 * rows, -(rows**2).sum(axis=1), np.ones(len(rows))])
    right = np.vstack([vectors.T, np.ones(len(vectors)), -(vectors**2).sum(axis=1)])
    right *= svr["gamma"]
    step = max(64, _BLOCK_CELLS // max(len(vectors), 1))
    kernels = (left[i : i + step] @ right for i in range(0, len(rows), step))
    sums = [np.exp(kernel, out=kernel) @ svr["dual_coef_"][0] for kernel in kernels]
    return np.concatenate(sums) + svr["intercept_"]
