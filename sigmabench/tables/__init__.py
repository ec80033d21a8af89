"""The one reader of users' tabular files: CSV (plain, .gz, .zst, .zip) and Parquet."""

from sigmabench.tables.reader import column_names, read_batches, read_table
from sigmabench.tables.table import Table

__all__ = ["Table", "column_names", "read_batches", "read_table"]
