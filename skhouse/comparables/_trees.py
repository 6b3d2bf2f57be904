"""Boosted trees as plain arrays, and their prediction.

scikit-learn grows the trees, but only its own version can be trusted to open them, so
they are saved and read here. The method is QuickScorer (Lucchese and others, 2015).
Each leaf of a tree is one bit. A split that sends a home right rules out the leaves to
its left, and the home's leaf is the leftmost one that no split rules out. So a
prediction is one table look-up per feature, for all trees at once.
"""

from dataclasses import field

import numpy as np

from skhouse._utils import record
from skhouse.comparables._parallel import for_each_block

_TREES_PER_TABLE = 256  # A table's size grows with the square of its trees.
_BLOCK_CELLS = 2**18  # Homes times trees, to stay in cache.


@record
class BoostedTrees:
    """Trees of at most 64 leaves, end to end. A node's left child is the next node."""

    baseline: float
    n_nodes: np.ndarray  # Per tree. The other arrays are per node.
    feature: np.ndarray  # -1 for a leaf.
    threshold: np.ndarray  # A value up to this goes left.
    right_child: np.ndarray  # Counted from the tree's root.
    value: np.ndarray
    _tables: list["_LeafTable"] = field(init=False)

    def __post_init__(self) -> None:
        roots = np.append(0, self.n_nodes.cumsum())
        self._tables = [
            _LeafTable(self, roots[first : first + _TREES_PER_TABLE + 1])
            for first in range(0, len(self.n_nodes), _TREES_PER_TABLE)
        ]

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return one value per row of finite `features`."""
        total = np.full(len(features), self.baseline)
        for table in self._tables:
            total += table.predict(features)
        return total


class _LeafTable:
    """For some trees, the leaves that each range of each feature leaves possible."""

    def __init__(self, trees: BoostedTrees, roots: np.ndarray) -> None:
        """`roots` are those trees' first nodes, and then the end of the last tree."""
        nodes, starts = slice(roots[0], roots[-1]), roots[:-1] - roots[0]
        feature, threshold = trees.feature[nodes], trees.threshold[nodes]
        tree = np.repeat(np.arange(len(starts)), np.diff(roots))
        is_leaf = feature < 0
        leaves_before = is_leaf.cumsum() - is_leaf
        self._leaf_values = trees.value[nodes][is_leaf]
        self._first_leaf = leaves_before[starts]

        # A split's left subtree holds the leaves from its own first to its right
        # child's.
        first_bit = (leaves_before - self._first_leaf[tree]).astype(np.uint64)
        end_bit = first_bit[starts[tree] + trees.right_child[nodes]]
        bits = np.min_scalar_type(1 << int(first_bit.max()))
        left_leaves = ((1 << end_bit) - (1 << first_bit)).astype(bits)

        self._all_leaves = np.full(len(starts), np.iinfo(bits).max, dtype=bits)
        self._by_feature = {}
        for j in np.unique(feature[~is_leaf]).tolist():
            splits = np.flatnonzero(feature == j)
            thresholds, rank = np.unique(threshold[splits], return_inverse=True)
            # Row k is for a value that is above the k lowest thresholds.
            possible = np.tile(self._all_leaves, (len(thresholds) + 1, 1))
            np.bitwise_and.at(possible, (rank + 1, tree[splits]), ~left_leaves[splits])
            self._by_feature[j] = thresholds, np.bitwise_and.accumulate(possible)

    def predict(self, features: np.ndarray) -> np.ndarray:
        total = np.empty(len(features))

        def fill(rows: slice) -> None:
            leaves = np.tile(self._all_leaves, (len(total[rows]), 1))
            for j, (thresholds, possible) in self._by_feature.items():
                ranks = thresholds.searchsorted(features[rows, j])
                leaves &= possible.take(ranks, axis=0)
            leftmost = np.bitwise_count(~leaves & (leaves - 1))  # Trailing zeros.
            values = self._leaf_values.take(self._first_leaf + leftmost)
            total[rows] = values.sum(axis=1)

        for_each_block(fill, len(features), _BLOCK_CELLS // len(self._all_leaves))
        return total
