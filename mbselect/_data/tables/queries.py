"""A batch of questions of the form "is x independent of y given these columns?"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..._typing import Array, Ints

NO_COLUMN = -1


@dataclass(frozen=True)
class Queries:
    """A batch of independence questions, by column position.

    Iterating gives one ``(x, y, given)`` triple for each question.

    Attributes
    ----------
    x, y : ndarray of shape (n_queries,)
        The two columns of each question.
    given : ndarray of shape (n_queries, size)
        Each conditioning set, padded with -1.

    Examples
    --------
    >>> from mbselect.ci import Queries
    >>> list(Queries.of([0, 1], 4, (2, 3)))
    [(0, 4, (2, 3)), (1, 4, (2, 3))]
    """

    x: Ints
    y: Ints
    given: Ints

    @classmethod
    def of(cls, x: Any, y: Any, given: Any = ()) -> "Queries":
        """Build a batch, repeating a single column or a single set to match the others."""
        x, y, given = np.asarray(x), np.asarray(y), np.asarray(given)
        length = len(x) if x.ndim else len(y) if y.ndim else len(given) if given.ndim == 2 else 1
        batch = cls(
            np.empty(length, np.int64),
            np.empty(length, np.int64),
            np.empty((length, given.shape[-1]), np.int64),
        )
        batch.x[:], batch.y[:], batch.given[:] = x, y, given
        return batch

    @classmethod
    def join(cls, batches: Sequence["Queries"]) -> "Queries":
        """Put batches end to end."""
        if len(batches) == 1:
            return batches[0]
        x = np.concatenate([batch.x for batch in batches])
        given = np.full((len(x), max(batch.given.shape[1] for batch in batches)), NO_COLUMN)
        start = 0
        for batch in batches:
            given[start : start + len(batch), : batch.given.shape[1]] = batch.given
            start += len(batch)
        return cls(x, np.concatenate([batch.y for batch in batches]), given)

    def columns(self) -> Ints:
        """Return the columns that the batch mentions, sorted."""
        mentioned: Ints = np.unique(np.concatenate([self.x, self.y, self.given.ravel()]))
        return mentioned[1:] if mentioned[0] == NO_COLUMN else mentioned

    def renumbered(self, columns: Ints) -> "Queries":
        """Restate the batch for a table that holds only the sorted `columns`."""
        fields = (self.x, self.y, self.given)
        return Queries(*(np.where(at == NO_COLUMN, at, columns.searchsorted(at)) for at in fields))

    def runs(self, places: Ints) -> Iterator[tuple[Ints, int, Ints]]:
        """Cut some places into runs that share y and the set; yield each with that y and set."""
        y, given = self.y[places], self.given[places]
        breaks = np.flatnonzero((y[1:] != y[:-1]) | (given[1:] != given[:-1]).any(axis=1)) + 1
        for start, stop in pairwise([0, *breaks, len(places)] if len(places) else []):
            yield places[start:stop], int(y[start]), given[start][given[start] != NO_COLUMN]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | Array) -> "Queries":
        return type(self)(self.x[which], self.y[which], self.given[which])

    def __iter__(self) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        for x, y, given in zip(self.x.tolist(), self.y.tolist(), self.given.tolist(), strict=True):
            yield x, y, tuple(column for column in given if column != NO_COLUMN)


def look_up(per_column: Array, given: Ints, padding: Any) -> Array:
    """Return `per_column` at each entry of `given`, and `padding` where the entry is padding."""
    return np.where(given == NO_COLUMN, padding, per_column[given])
