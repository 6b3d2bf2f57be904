"""Docstring sections that the five regressors share."""

from skhouse._core import document_regressor

_NETWORK = """\
hidden_layer_sizes : int, sequence of int or "auto", default="auto"
    Units in each hidden layer. "auto" is one layer of at most 32 units: more for
    many sales, fewer for many columns.
activation : {"tanh", "logistic", "relu", "softplus"}, default="tanh"
    The hidden units' function.
solver : {"auto", "lm", "adam", "gd"} or None, default="auto"
    What refines the starting weights: Levenberg-Marquardt, Adam, plain gradient
    descent or, after a search, nothing. "auto" is "lm", but "adam" for more than
    32 units and 1,500 weights, for more than 2,000 features, or when
    `learning_rate` or `batch_size` is set.
alpha : float or "auto", default="auto"
    Weight decay, set against the sum of squared errors of the standardised
    target. With "auto", "lm" learns it from the data, and raises it for inputs of
    little use; the others use at most 3.
max_iter : int or "auto", default="auto"
    Most steps or epochs. "auto" is 80 for "lm", 200 for "adam", 2,000 for "gd".
learning_rate : float or "auto", default="auto"
    Step size. "auto" is 0.003 for "adam" and 0.05 for "gd"; "lm" has none.
batch_size : int or "auto", default="auto"
    Sales per update. "auto" is 16 to 256 for "adam" and all for "gd".
validation_fraction : float or "auto", default="auto"
    Share of the sales held out to stop early and keep the best weights, given 50
    sales or more. "auto" is 0.1, but 0 while "lm" learns `alpha`.
n_iter_no_change : int or "auto", default="auto"
    Stop after this many steps without a new best validation error or, with none
    held out, without a change in training error. "auto" is 6 for "lm", 20 for
    "adam" and 200 for "gd".
tol : float, default=1e-4
    The relative change in error that counts for `n_iter_no_change`.
target_error : float, default=None
    End any search, and then the solver, at the first step whose mean squared training
    error is at most this. It is a share of the variance of the (log) price net of the
    trend, as in `loss_curve_`, so 0.1 need not give a `score` of 0.9."""

_SEARCH = """\
population_size : int, default=50
    Candidate networks in each generation.
n_generations : int, default=30
    Generations, the random first one included.
weight_bounds : (float, float) or "auto", default="auto"
    The range searched. "auto" is -1 to 1 for a bias, and narrower for a weight
    the more inputs its unit has, so that units start unsaturated.
solve_output : bool, default=True
    Search the hidden layers only, on at most 1,000 sales, and give each candidate
    its best output layer by ridge regression. False searches every weight on
    every sale, as the papers do."""

_FITTED = """\
coefs_, intercepts_ : list of ndarray
    Each layer's weights, of shape (n_in, n_out), and biases. They map the encoded,
    scaled columns to the standardised target.
loss_curve_ : list of float
    Mean squared training error of the standardised target after each step.
validation_curve_ : list of float
    The same on the held-out sales; empty if there are none.
n_iter_ : int
    Steps or epochs run.
solver_ : str or None
    The solver used.
alpha_ : float or None
    The weight decay in force at the end, for a typical weight; None without a
    solver."""

_SEARCH_FITTED = """\
search_curve_ : list of float
    The best candidate's mean squared error after each generation."""

document_network = document_regressor(
    network=_NETWORK, search=_SEARCH, fitted=_FITTED, search_fitted=_SEARCH_FITTED
)
