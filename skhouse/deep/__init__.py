"""Deep networks trained through skorch, and their parts for use in your own net."""

from skhouse.deep._bgru_cnn import BGRUCNN
from skhouse.deep._bgru_cnn_regressor import BGRUCNNRegressor
from skhouse.deep._cnn import CNN
from skhouse.deep._cnn_regressor import CNNRegressor
from skhouse.deep._controller import LossBalancer, ReinforceController
from skhouse.deep._loss import AdaptiveLoss, modified_dice
from skhouse.deep._mlp import DeepMLP
from skhouse.deep._mlp_regressor import DeepMLPRegressor

__all__ = [
    "BGRUCNN",
    "CNN",
    "AdaptiveLoss",
    "BGRUCNNRegressor",
    "CNNRegressor",
    "DeepMLP",
    "DeepMLPRegressor",
    "LossBalancer",
    "ReinforceController",
    "modified_dice",
]
