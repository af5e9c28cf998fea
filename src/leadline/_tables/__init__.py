"""Any frame or file as typed columns."""

from leadline._tables.column import DATE, Array, Column, Value, from_array, plain, tidy
from leadline._tables.conform import aligned, conform, named_columns
from leadline._tables.table import OWN, Table, as_table, listing

__all__ = [
    "DATE",
    "OWN",
    "Array",
    "Column",
    "Table",
    "Value",
    "aligned",
    "as_table",
    "conform",
    "from_array",
    "listing",
    "named_columns",
    "plain",
    "tidy",
]
