"""Test-wise deletion: run any test on the rows that have no hole in the columns it involves."""

import numpy as np
from sklearn.base import clone

from .._data.encoding import encode
from .._data.kinds import CONSTANT
from .._data.raw import Block, RawTable
from ._base import CIResult, CITest


class CompleteRows(CITest):
    """Wraps a test, and encodes each question's columns afresh from their complete rows."""

    def __init__(self, inner: CITest) -> None:
        self.inner = inner

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        table, columns = self.table_, [x, y, *given]
        values = np.array([table.values(column) for column in columns])
        complete = ~np.isnan(values).any(axis=0)
        if not complete.any():
            return CIResult(0.0, has_power=False, n_rows=0)
        labels = [table.labels[column] for column in columns]
        raw = RawTable(
            labels, int(complete.sum()), [Block(np.arange(len(columns)), values[:, complete].T)]
        )
        types = {at: not table.is_continuous(column) for at, column in enumerate(columns)}
        if not table._has_values:  # a sparse table bins measurements without marking them
            types = {at: True for at, column in enumerate(columns) if column in table._schema.text}
        weights = None if table.weights is None else table.weights[complete]
        part = encode(raw, self.inner._options(types, None), weights, 1)
        if set(part._schema.set_aside.values()) - {CONSTANT}:  # nearly a level for each row
            return CIResult(0.0, has_power=False, n_rows=part.n_rows)
        part._schema.text = {
            at for at, column in enumerate(columns) if column in table._schema.text
        }
        result: CIResult = (
            clone(self.inner)._bind(part).compute(0, 1, tuple(range(2, len(columns))))
        )
        return result._replace(n_rows=part.n_rows)
