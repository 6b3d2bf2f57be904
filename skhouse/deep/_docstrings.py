"""Docstring sections that the deep modules and regressors share."""

from skhouse._core import document_regressor
from skhouse._utils import document

_FUSION = """\
token_size : int, default=8
    Length of each column's vector, before and after the GRU.
gru_size : int, default=4
    Units of the GRU in each direction.
n_filters : int, default=4
    Channels of each convolution.
kernel_sizes : sequence of int, default=(1, 3, 5)
    The convolutions' widths, in columns."""

document_module = document(
    n_features="""\
n_features : int
    Width of the input, which should be scaled to about unit spread.""",
    fusion=_FUSION,
    periodic="""\
n_frequencies : int, default=4
    Learned sines of each feature; 0 for none.
frequency_scale : float or sequence of shape (n_features,), default=0.3
    Spread of their starting frequencies, in cycles per unit of the feature.""",
    ensemble="""\
activation : str, default="relu"
    Of the dense layers: "relu", "silu", "gelu", "elu", "tanh", "logistic" or
    "identity".
dropout : float, default=0.0
    Share of each dense layer's units, and of any GRU's states, to drop in training.
n_members : int, default=1
    Independent networks. The output has a column for each in training mode, and
    is their mean, of shape (batch, 1), in evaluation mode.
linear_skip : bool, default=True
    Add a linear function of the input to the output.
input_noise : float, default=0.0
    Standard deviation of the noise added to the input in training.
generator : torch.Generator, default=None
    The source of the starting weights, noise and dropout, and the device to build
    on. None uses torch's global generator.""",
)

document_deep_regressor = document_regressor(
    fusion=_FUSION,
    periodic="""\
n_frequencies : int, default=4
    Learned sines of each feature, to bend sharply along it; 0 for none.""",
    network="""\
activation : str, default="relu"
    Of the dense layers: "relu", "silu", "gelu", "elu", "tanh", "logistic" or
    "identity".
dropout : float or "auto", default="auto" for DeepMLPRegressor, else 0.0
    Share of each dense layer's units, and of any GRU's states, to drop in training.
    "auto" is 0.1 with Muon, and else 0.
n_members : int or "auto", default="auto"
    Networks trained side by side, whose mean is the prediction. "auto" takes more
    for small tables and small networks, where they cost little.
linear_skip : bool, default=True
    Add a linear function of the features to the output.
input_noise : float, default=0.0
    Standard deviation of the noise added to the scaled features in training.""",
    training="""\
controller : "reinforce" or None, default="reinforce"
    For the adaptive loss only. None keeps its two terms equal; "reinforce" lets an
    agent push them apart. In `BGRUCNNRegressor` it also learns each column's emphasis,
    and shifts learning rate between the B-GRU and the CNN. Under 50 sales it is off.
solver : str, default="auto" for DeepMLPRegressor, else "adam"
    "adam", "rmsprop", "sgd" with momentum 0.9, or "muon", which is Adam but for the
    dense layers' matrices. "auto" is Muon for layers of 32 to 64 units and 500 sales
    or more, and else Adam.
beta_1, beta_2 : float, default=0.9, 0.99
    Adam's decay rates for the gradient's mean and square. Its authors' are 0.9, 0.999.
alpha : float or "auto", default="auto"
    Weight decay as in AdamW, for every solver. "auto" falls as the table grows.
max_iter : int or "auto", default="auto"
    Epochs. "auto" is 200 with early stopping, and else follows the table's size.
batch_size : int or "auto", default="auto"
    Most sales per step; an epoch is cut into equal batches. "auto" grows with the
    square root of the number of sales.
learning_rate : float or "auto", default="auto"
    The highest rate. "auto" is lower for wide layers and for a constant schedule.
schedule : {"auto", "one_cycle", "constant"}, default="auto"
    One cycle rises to `learning_rate` and falls to 0 by the last epoch. "auto" is
    constant with early stopping, and else one cycle.
validation_fraction : float or "auto", default="auto"
    Share of the sales held out; giving one turns early stopping on. "auto" is 0.1
    with early stopping, 0.03 (at most 1,000 sales) for the controller, and else 0.
    Under 50 sales none is held out.
n_iter_no_change : int, "auto" or None, default="auto"
    Stop after this many epochs without a better validation loss, and restore the
    best weights; with no validation rows, the training loss decides when to stop.
    None never stops early. "auto" is 20 if `validation_fraction` is given, else None.
tol : float, default=1e-4
    The relative fall in that loss, since it last counted as better, that counts.
callbacks : list, default=None
    skorch's callbacks, or pairs of a name and one; a fit works on copies. They are
    reached as ``callbacks__<name>__<parameter>``. An `LRScheduler` replaces `schedule`,
    an `EarlyStopping` replaces the automatic `n_iter_no_change`, and a callback that
    reads validation rows makes the automatic `validation_fraction` 0.1.""",
    fitted="""\
weights_ : dict of ndarray
    The torch module's state.
n_parameters_ : int
    The number of weights, over all members.
n_members_, batch_size_, learning_rate_, alpha_, solver_ : int, float or str
    The values used, with "auto" settled.
loss_curve_ : list of float
    Each epoch's training loss, on the standardised (log) price.
validation_curve_ : list of float
    Each epoch's loss on the held-out sales, if any; for the adaptive loss, their MSE.
loss_weights_ : ndarray of shape (n_epochs, 2)
    Each epoch's weights of MSE and of modified Dice; 1 and 0 for the other losses.
history_ : list of dict
    Each epoch's row of skorch's history, as builtins and without its batches.
factor_weights_ : Series of shape (n_columns,)
    The agent's emphasis on each column, by name: from 0.1 to 1.9, and 1 if it learned
    none. It is 0 for a column that the network does not see.
feature_importances_ : ndarray of shape (n_columns,)
    Those weights as shares of their sum; only if the agent learned them.
n_iter_, best_iter_ : int
    The epochs run, and the one whose weights were kept, counted from 1.""",
)
