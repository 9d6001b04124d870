"""Test-wise deletion: run any test on the rows that are complete in the columns it involves."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from .._data.coding.dense import encode_dense
from .._data.coding.kinds import CONSTANT
from .._data.reading.raw import Block, RawTable
from .._data.tables.queries import Queries, look_up
from .._data.tables.table import StoredTable
from .._typing import Floats
from ._base import (
    CIResult,
    CITest,
    Shortcuts,
    abilities_of,
    as_result,
    bind,
    options_for,
    shortcuts_of,
)
from ._mixed import Additive


class CompleteRows(CITest):
    """Wraps a test, and encodes each question's columns afresh from their complete rows.

    A question that touches no missing value is passed on as it is, if the test allows that.
    """

    def __init__(self, inner: CITest) -> None:
        self.inner = inner

    def prepare(self, table: StoredTable) -> None:
        self._abilities = replace(abilities_of(self.inner), reads_only_counts=False)
        takes_missing = self._abilities.takes_missing
        self._on_all_rows = bind(clone(self.inner), table) if takes_missing else None

    def compute_many(self, queries: Queries) -> Floats:
        missing = self.table_.schema.has_missing
        omits = missing[queries.x] | missing[queries.y] | (self._on_all_rows is None)
        omits |= look_up(missing, queries.given, False).any(axis=1)
        results = np.empty((len(queries), len(CIResult._fields)))
        for at, question in zip(np.flatnonzero(omits), queries[omits], strict=True):
            results[at] = self.compute(*question, type(queries))
        if self._on_all_rows is not None and not omits.all():
            results[~omits] = self._on_all_rows.compute_many(queries[~omits])
        return results

    def compute(
        self, x: int, y: int, given: tuple[int, ...], kind: type[Queries] = Queries
    ) -> CIResult:
        table, columns = self.table_, [x, y, *given]
        values = np.array([table.values(column) for column in columns])
        complete = ~np.isnan(values).any(axis=0)
        if not complete.any():
            return CIResult(0.0, has_power=False, n_rows=0)
        labels = [table.labels[column] for column in columns]
        raw = RawTable(
            labels, int(complete.sum()), [Block(np.arange(len(columns)), values[:, complete].T)]
        )
        raw.dates = {at for at, column in enumerate(columns) if column in table.schema.dates}
        text = {at for at, column in enumerate(columns) if column in table.schema.text}
        known = ((at, x) for at, x in enumerate(columns) if x not in table.schema.whole)
        types = {at: not table.is_continuous(column) for at, column in known}
        weights = None if table.weights is None else table.weights[complete]
        part = encode_dense(raw, options_for(self, types, None), weights)
        if set(part.schema.set_aside.values()) - {CONSTANT}:  # nearly a level for each row
            return CIResult(0.0, has_power=False, n_rows=part.n_rows)
        part.schema.text = text
        if table.groups is not None:
            part.groups = np.unique(table.groups[complete], return_inverse=True)[1]
        if table.survival and table.schema.separate_target in (x, y):
            part.survival = table.survival.take(complete)
            part.schema.separate_target = columns.index(table.schema.separate_target)
        has_one_group = part.groups is not None and not part.groups.any()
        if has_one_group or (part.survival and not part.survival.event.any()):
            return CIResult(0.0, has_power=False, n_rows=part.n_rows)
        results = bind(clone(self.inner), part).compute_many(kind.of(0, 1, range(2, len(columns))))
        return as_result(results[0])._replace(n_rows=part.n_rows)

    def _shortcuts(self) -> Shortcuts:
        if self._on_all_rows is None:
            return Shortcuts()
        inner = shortcuts_of(self._on_all_rows)
        return replace(inner, additive=inner.additive and self._additive, omits_rows=True)

    def _additive(self, queries: Queries) -> Floats:
        return self.compute_many(Additive(queries.x, queries.y, queries.given))

    def _n_bins(self) -> int | None:
        return self.inner._n_bins()
