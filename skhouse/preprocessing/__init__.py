"""Turn a sales table into a matrix of numbers."""

from skhouse.preprocessing._table_encoder import TableEncoder

__all__ = ["TableEncoder"]
