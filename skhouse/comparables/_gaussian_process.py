"""An exact Gaussian process on the price: a second opinion for a small table.

With r the distance between two homes' features x, each on a learned scale, and g their
distance on the map, the covariance is a weighted sum of

    (1 + r) exp(-r)                    a Matérn 3/2 term
    exp(-g / l1), exp(-g / l2 - c r)   the neighbourhood, and like homes in it
    (1 + exp(-r)) / 2                  for each code that the two share
    x @ x'                             a linear term, with scales of its own

Its parameters maximise the marginal likelihood (Rasmussen and Williams, 2006, ch. 5).
scikit-learn's regressor holds an n by n gradient for each of them, which is too slow
and too large for a scale per feature.
"""

from dataclasses import field
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from torch import Tensor

from skhouse._utils import record
from skhouse.comparables._neighbours import Sites
from skhouse.comparables._network import Weights, as_float64

MAX_SALES = 4000  # The time grows with their cube.
MAX_STEPS = 45
# These were tuned on validation splits of the benchmark tables.
# Small samples find the features' scales. Only large ones have many next-door pairs.
_FIRST_ROWS, _LAST_ROWS, _LAST_SHARE = 400, 1000, 0.2
_LEARNING_RATE = 0.15
_SCALE_PENALTY = 1.0
_OUTLIER_DEVIATIONS = 3
_MIN_NOISE = 1e-3
_NORMAL_SCORES = np.linspace(-3, 3, 31)
_BLOCK_CELLS = 2**17


class ProcessInputs(NamedTuple):
    features: Tensor
    place: Tensor
    codes: Tensor  # NaN matches nothing.

    def take(self, rows: Tensor | slice) -> "ProcessInputs":
        return ProcessInputs._make(part[rows] for part in self)


@record
class ProcessKernel:
    # Each feature x becomes ``gain * x + interp(x, knots, scores)``: its standard score
    # averaged with its normal score, which spreads out a crowded end of its range.
    gain: np.ndarray
    knots: np.ndarray
    scores: np.ndarray
    bounds: np.ndarray  # Or the linear term would follow a wild cell without limit.
    map_gain: float  # One over the market's radius; 0 without a map.
    n_codes: int  # The first of the sites' matched columns.
    parameters: dict[str, np.ndarray]

    def inputs(self, features: np.ndarray, sites: Sites) -> ProcessInputs:
        features = features.clip(*self.bounds)
        curves = zip(features.T, self.knots, self.scores, strict=True)
        parts = (
            self.gain * features + np.column_stack([np.interp(*c) for c in curves]),
            sites.point * self.map_gain,
            sites.matched[:, : self.n_codes],
        )
        return ProcessInputs._make(
            torch.from_numpy(part.astype(float)) for part in parts
        )


@record
class GaussianProcess:
    """A kernel, conditioned on some sales. Values are of the prepared target."""

    kernel: ProcessKernel
    features: np.ndarray
    sites: Sites
    dual_weights: np.ndarray
    _inputs: ProcessInputs = field(init=False)
    _parameters: Weights = field(init=False)

    def __post_init__(self) -> None:
        self._inputs = self.kernel.inputs(self.features, self.sites)
        self._parameters = as_float64(self.kernel.parameters)

    def predict(self, features: np.ndarray, sites: Sites) -> np.ndarray:
        homes = self.kernel.inputs(features, sites)
        values = np.empty(len(features))
        for rows in _blocks(len(features), len(self.features)):
            toward = covariance(self._parameters, homes.take(rows), self._inputs)
            values[rows] = toward.numpy() @ self.dual_weights
        return values


def covariance(parameters: Weights, a: ProcessInputs, b: ProcessInputs) -> Tensor:
    p = {name: value.exp() for name, value in parameters.items()}
    r = _distances(a.features * p["scales"], b.features * p["scales"])
    likeness, sizes = (-r).exp_(), p["variances"]
    total = torch.addmm(sizes[1], a.features * p["slopes"] ** 2, b.features.T)
    total.addcmul_(sizes[0], torch.addcmul(likeness, r, likeness))
    if b.place.any():
        g = torch.cdist(a.place, b.place, compute_mode="donot_use_mm_for_euclid_dist")
        # The floor keeps far pairs out of the slow denormal range.
        total.addcmul_(sizes[2], (g * -p["rates"][0]).clamp_(min=-30).exp_())
        alike = (g * -p["rates"][1]).addcmul_(-p["rates"][2], r)
        total.addcmul_(sizes[3], alike.clamp_(min=-30).exp_())
    if a.codes.shape[1]:
        same = r.new_empty(a.codes.shape[1], *r.shape)
        torch.eq(a.codes.T[:, :, None], b.codes.T.contiguous()[:, None], out=same)
        total.addcmul_(torch.tensordot(sizes[4:] / 2, same, 1), 1 + likeness)
    return total


def fit_kernel(
    features: np.ndarray,
    sites: Sites,
    target: np.ndarray,
    n_codes: int,
    has_map: bool,
    n_steps: int,
    rng: np.random.Generator,
) -> ProcessKernel:
    spread, radius = features.std(axis=0), np.linalg.norm(sites.point, axis=1)
    gain = np.divide(0.5, spread, out=np.zeros_like(spread), where=spread > 1e-9)
    knots = np.quantile(features, ndtr(_NORMAL_SCORES), axis=0, method="nearest").T
    ranks = (rankdata(features, axis=0) - 0.5) / len(features)
    scores = ndtri(np.quantile(ranks, ndtr(_NORMAL_SCORES), axis=0, method="nearest").T)
    kernel = ProcessKernel(
        bounds=np.array([features.min(axis=0) - spread, features.max(axis=0) + spread]),
        gain=gain,
        knots=knots,
        scores=scores / 2 - (gain * features.mean(axis=0))[:, None],
        map_gain=has_map / float(np.median(radius) + 1),
        n_codes=n_codes,
        parameters=_initial_parameters(features.shape[1], n_codes),
    )
    inputs = ProcessInputs._make(p.float() for p in kernel.inputs(features, sites))
    start = {
        n: torch.tensor(p, dtype=torch.float32) for n, p in kernel.parameters.items()
    }
    learned = {name: value.clone().requires_grad_() for name, value in start.items()}
    optimizer = torch.optim.Adam(learned.values(), _LEARNING_RATE, fused=True)
    y, weight = torch.tensor(target), torch.tensor(sites.weight)
    for steps_left in range(n_steps, 0, -1):
        n_rows = _LAST_ROWS if steps_left <= _LAST_SHARE * n_steps else _FIRST_ROWS
        rows = torch.tensor(rng.permutation(len(y))[:n_rows])
        batch = inputs.take(rows)
        matrix = covariance(learned, batch, batch)
        noise = _noise(learned, weight[rows])
        precision = _inverse(matrix.detach().double(), noise.detach())
        dual = precision @ y[rows]
        # The likelihood's gradient in the matrix spares differentiating the inverse.
        gradient = precision.addr_(dual, dual, alpha=-1).div_(2)
        penalty = sum(
            (learned[name] - start[name]).square().sum()
            for name in ("scales", "slopes")
        )
        loss = (matrix * gradient.float()).sum() + noise @ gradient.diagonal()
        optimizer.zero_grad()
        (loss + _SCALE_PENALTY / 2 * penalty).backward()
        optimizer.step()
    kernel.parameters = {name: p.detach().numpy() for name, p in learned.items()}
    return kernel


def condition(
    kernel: ProcessKernel,
    features: np.ndarray,
    sites: Sites,
    target: np.ndarray,
    groupings: list[np.ndarray],
) -> tuple[GaussianProcess, list[np.ndarray]]:
    """Return the process and, per grouping, each sale's value without its group."""
    inputs, parameters = kernel.inputs(features, sites), as_float64(kernel.parameters)
    matrix = torch.empty(len(target), len(target), dtype=torch.float64)
    for rows in _blocks(len(target), len(target)):
        matrix[rows] = covariance(parameters, inputs.take(rows), inputs)
    noise = _noise(parameters, torch.tensor(sites.weight))
    precision = _inverse(matrix, noise).numpy()
    _discount_outliers(precision, target)
    dual = precision @ target
    blind = [target - _left_out_errors(precision, dual, g) for g in groupings]
    return GaussianProcess(kernel, features, sites, dual), blind


def _left_out_errors(
    precision: np.ndarray, dual: np.ndarray, home: np.ndarray
) -> np.ndarray:
    errors = dual / precision.diagonal()
    _, home, counts = np.unique(home, return_inverse=True, return_counts=True)
    for number in np.flatnonzero(counts > 1):
        own = np.flatnonzero(home == number)
        errors[own] = np.linalg.solve(precision[np.ix_(own, own)], dual[own])
    return errors


def _discount_outliers(precision: np.ndarray, target: np.ndarray) -> None:
    """Add noise to the sales that lie far from their leave-one-out values.

    Woodbury's identity updates the `precision` in place.
    """
    own = precision.diagonal()
    excess = (precision @ target) ** 2 / own / _OUTLIER_DEVIATIONS**2 - 1
    far = np.flatnonzero(excess > 0)
    added_noise = _OUTLIER_DEVIATIONS * excess[far] / own[far]
    inner = precision[np.ix_(far, far)] + np.diag(1 / added_noise)
    precision -= precision[:, far] @ np.linalg.solve(inner, precision[far])


def _initial_parameters(n_features: int, n_codes: int) -> dict[str, np.ndarray]:
    """All are logs. The variances: Matérn, constant, two of the map, the codes."""
    return {
        "scales": np.full(n_features, np.log(0.4 / n_features**0.5)),
        "slopes": np.full(n_features, np.log(0.25 / n_features**0.5)),
        "variances": np.log([0.4, 0.2, 0.05, 0.03] + [0.01] * n_codes),
        "rates": np.log([2.0, 10.0, 1.0]),
        "noise": np.array(np.log(0.05)),
    }


def _noise(parameters: Weights, weight: Tensor) -> Tensor:
    return parameters["noise"].exp() / weight + _MIN_NOISE


def _inverse(matrix: Tensor, noise: Tensor) -> Tensor:
    """Invert the matrix with `noise` on its diagonal, which this adds in place."""
    matrix.diagonal().add_(noise)
    return torch.cholesky_inverse(torch.linalg.cholesky(matrix))


def _distances(a: Tensor, b: Tensor) -> Tensor:
    squares = a.square().sum(dim=1)[:, None] + b.square().sum(dim=1)
    # The offset keeps rounding from being magnified near 0, and the gradient finite.
    return squares.addmm_(a, b.T, alpha=-2).clamp_(min=0).add_(1e-4).sqrt_()


def _blocks(n_rows: int, width: int) -> list[slice]:
    step = max(1, _BLOCK_CELLS // width)
    return [slice(start, start + step) for start in range(0, n_rows, step)]
