"""The stored sales' own columns, to value them again and to show them."""

from typing import Any

import numpy as np
import pandas as pd

from skhouse._core import HomeReader
from skhouse._tables import UNKNOWN_LEVEL, as_labels, code_keys, column_cells
from skhouse._utils import record, text_array

_LABELLED_KINDS = "category", "text", "point"
_NOT_KEPT = "(not kept)"


@record
class SaleCells:
    values: np.ndarray  # As in `Homes`. They lack the spelling of labels and text,
    columns: np.ndarray  # so for these columns
    codes: np.ndarray  # each cell's place in `spellings` is kept; -1 for a gap.
    spellings: np.ndarray

    def take(self, rows: np.ndarray) -> "SaleCells":
        """Return those rows, without the spellings that only the others had."""
        used, codes = np.unique(np.append(-1, self.codes[rows]), return_inverse=True)
        kept = (codes[1:] - 1).astype(np.int32).reshape(self.codes[rows].shape)
        return SaleCells(
            self.values[rows], self.columns, kept, self.spellings[used[1:]]
        )

    def without_private_text(self, kinds: list[str]) -> "SaleCells":
        """Return these without free text, or labels that the model does not know.

        Names and addresses are such, and are of no use in valuing.
        """
        kind = np.array(kinds)[self.columns]
        is_rare = (kind == "category") & (self.values[:, self.columns] == UNKNOWN_LEVEL)
        is_private = (self.codes >= 0) & (is_rare | (kind == "text"))
        codes = np.where(is_private, len(self.spellings), self.codes)
        cells = SaleCells(
            self.values, self.columns, codes, np.append(self.spellings, _NOT_KEPT)
        )
        return cells.take(np.arange(len(codes)))

    def extended(self, new: "SaleCells") -> "SaleCells":
        renumbered, spellings = pd.factorize(np.append(self.spellings, new.spellings))
        shifted = np.where(new.codes < 0, -1, new.codes + len(self.spellings))
        codes = np.append(renumbered, -1)[np.vstack([self.codes, shifted])]
        values = np.vstack([self.values, new.values])
        return SaleCells(values, self.columns, codes.astype(np.int32), spellings)

    def comparable_labels(
        self, other: "SaleCells", j: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Number the labels of a column alike in both tables, with NaN for a gap."""
        place, parts = self.columns.tolist().index(j), []
        for cells in self, other:
            codes, used = pd.factorize(cells.codes[:, place])
            labels = [cells.spellings[code] if code >= 0 else "" for code in used]
            parts.append((codes, code_keys(labels)))
        numbers = {key: n for n, key in enumerate(parts[0][1])} | {"": np.nan}
        own, others = (
            np.array([numbers.get(key, -1) for key in keys])[codes]
            for codes, keys in parts
        )
        return own, others

    def column(self, j: int, kind: str, rows: np.ndarray) -> Any:
        """Return some cells of a column as it was read: numbers, dates or text."""
        if j in self.columns:
            codes = self.codes[rows, self.columns.tolist().index(j)]
            labels = np.full(len(rows), None)
            labels[codes >= 0] = self.spellings[codes[codes >= 0]]
            return text_array(labels)
        values = self.values[rows, j]
        if kind == "date":
            return pd.to_datetime(values, unit="D").array
        return np.full(len(rows), np.nan) if kind == "ignored" else values


def read_cells(
    reader: HomeReader, X: Any, values: np.ndarray, parcel: int | None
) -> SaleCells:
    """`values` are those of the table `X`. Of ignored columns, only `parcel` stays."""
    kinds = reader.column_kinds.values()
    columns = [j for j, k in enumerate(kinds) if k in _LABELLED_KINDS or j == parcel]
    codes = np.empty((len(X), len(columns)), np.int32)
    spellings: list[str] = []
    for place, j in enumerate(columns):
        cells = as_labels(column_cells(X, j))
        assert cells.codes is not None
        codes[:, place] = np.where(cells.codes < 0, -1, cells.codes + len(spellings))
        spellings += cells.values
    return SaleCells(
        values, np.array(columns, np.intp), codes, np.array(spellings, dtype=object)
    )
