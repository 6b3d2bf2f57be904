"""Score the columns of a sales table by what they say about the price."""

from skhouse.feature_selection._grey import grey_relational_grade
from skhouse.feature_selection._nca import nca_weights
from skhouse.feature_selection._ranking import rank_features
from skhouse.feature_selection._tree import tree_importance

__all__ = ["grey_relational_grade", "nca_weights", "rank_features", "tree_importance"]
