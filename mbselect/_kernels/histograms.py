"""Sums of values over the one-byte codes of many columns."""

from .._typing import Array
from .compiler import add_eight, kernel, pointer, row_of


@kernel
def add_to_histograms(codes: Array, values: Array, sums: Array) -> None:
    """Add each row of `values` to the bin that each column's code names.

    `codes` has a row for each column, and `sums` the shape (columns, bins, 8). The values of a row
    are always 8 in single precision, so that adding them is one instruction.
    """
    added, bins = pointer(values), pointer(sums)
    for column in range(len(codes)):
        own, first = row_of(codes, column), column * sums.shape[1]
        for row in range(codes.shape[1]):
            add_eight(bins, 8 * (first + own[row]), added, 8 * row)
