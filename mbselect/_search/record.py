"""The deciding test of each column: the one that separated it from the target, or the weakest link.

Searches report whole batches, and only places in them are noted, so that recording costs little.
"""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from .._data.tables.queries import Queries
from .._typing import Bools, Floats, Ints
from ..ci._base import EFFECT_SIZE, HAS_POWER, LOG_P, N_ROWS, CIResult, net_effects

NO_TEST = -1


class Record:
    """For each column: the test that parted it from the target, and the weakest that linked them.

    A test is remembered as a batch's number and a place in that batch.
    """

    def __init__(self, target: int, n_columns: int) -> None:
        self.target = target
        self.notes: dict[int, str] = {}  # reasons that no single test gives
        self.lacked_power = np.zeros(n_columns, bool)  # a test lacked the power to remove it
        self._batches: list[tuple[Ints, Floats, float]] = []  # sets, results and the log level
        self._parted = np.full((n_columns, 2), NO_TEST)
        self._linked = np.full((n_columns, 2), NO_TEST)
        self._weakest = np.full(n_columns, -np.inf)
        self._is_apart = np.zeros(n_columns, bool)

    def at_level(self, shift: float) -> "Record":
        """Return a copy in which every test's log level is higher by `shift`."""
        record = copy(self)
        vars(record).update({name: copy(value) for name, value in vars(self).items()})
        record._batches = [(sets, results, level + shift) for sets, results, level in self._batches]
        return record

    def add(self, queries: Queries, results: Floats, linked: Bools, log_level: float) -> None:
        """Note verdicts on distinct columns; tests that do not involve the target are ignored."""
        columns = queries.x + queries.y - self.target
        concerns = (queries.y == self.target) | (queries.x == self.target)
        if not concerns.any():
            return
        self._batches.append((queries.given, results, log_level))
        links = np.flatnonzero(concerns & linked)
        self._is_apart[columns[links]] = False
        links = links[results[links, LOG_P] >= self._weakest[columns[links]]]
        self._weakest[columns[links]] = results[links, LOG_P]
        self._remember(self._linked, columns, links)

        parts = np.flatnonzero(concerns & ~linked)
        parts = parts[~self._is_apart[columns[parts]]]
        self._is_apart[columns[parts]] = (results[parts, HAS_POWER] > 0) | (
            self._linked[columns[parts], 0] < 0
        )
        self._remember(self._parted, columns, parts)

    def add_separation(
        self, queries: Queries, results: Floats, place: int, log_level: float
    ) -> None:
        """Note that one test in a batch about one pair separated it."""
        column = self._other(queries)
        if column is not None and not self._is_apart[column]:
            self._parted[column], self._is_apart[column] = (len(self._batches), place), True
            self._batches.append((queries.given, results, log_level))

    def add_failed_search(
        self, queries: Queries, results: Floats, linked: Bools, log_level: float
    ) -> None:
        """Note a batch of tests that did not separate their pair, and the weakest to link it."""
        if (column := self._other(queries)) is None:
            return
        links = linked.nonzero()[0]
        self.lacked_power[column] |= len(links) < len(linked)
        if len(links):
            weakest, self._is_apart[column] = links[results[links, LOG_P].argmax()], False
            if results[weakest, LOG_P] >= self._weakest[column]:
                self._weakest[column] = results[weakest, LOG_P]
                self._linked[column] = len(self._batches), weakest
                self._batches.append((queries.given, results, log_level))

    def _other(self, queries: Queries) -> int | None:
        """Return the column that a batch pairs with the target, if it concerns the target."""
        x, y = int(queries.x[0]), int(queries.y[0])
        return x if y == self.target else y if x == self.target else None

    def _remember(self, places: Ints, columns: Ints, which: Ints) -> None:
        places[columns[which], 0], places[columns[which], 1] = len(self._batches) - 1, which

    def still_linked(self) -> list[int]:
        """Return the columns that a test linked to the target, and none has parted since."""
        linked: list[int] = np.flatnonzero(
            (self._linked[:, 0] != NO_TEST) & ~self._is_apart
        ).tolist()
        return linked

    def parted_by_more_than(self, kept: list[int], most: int) -> list[int]:
        """Return the columns parted by a set that is not within `kept`, or is needlessly large."""
        columns = np.flatnonzero(self._is_apart)
        if not len(columns):
            return []
        owners, members = self._sets(columns, self._parted)
        is_large = (np.bincount(owners, minlength=len(self._is_apart)) > most) & (
            self._linked[:, 0] >= 0
        )
        found: list[int] = np.union1d(
            owners[~np.isin(members, kept)], is_large.nonzero()[0]
        ).tolist()
        return found

    def not_linked_within(self, members: list[int], kept: list[int]) -> list[int]:
        """Return the members whose weakest link is missing, or rests on a column outside `kept`."""
        columns = np.array(members, np.int64)
        is_linked = self._linked[columns, 0] != NO_TEST
        owners, others = self._sets(columns[is_linked], self._linked)
        found: list[int] = np.union1d(columns[~is_linked], owners[~np.isin(others, kept)]).tolist()
        return found

    def replace(self, queries: Queries, results: Floats, log_level: float) -> None:
        """Let these tests decide for their columns, whether those are kept or dropped."""
        self._batches.append((queries.given, results, log_level))
        self._is_apart[queries.x] = True
        for places in (self._parted, self._linked):
            self._remember(places, queries.x, np.arange(len(queries)))

    def evidence(self, members: list[int], min_effect: float) -> dict[str, Any]:
        """Return the deciding test of each column, as plain arrays that can be stored."""
        kept = np.zeros(len(self._is_apart), bool)
        kept[members] = True
        parted = ~kept & self._is_apart
        places = np.where((parted | (self._linked[:, 0] < 0))[:, None], self._parted, self._linked)
        results, levels = np.full((len(kept), len(CIResult._fields)), np.nan), np.zeros(len(kept))
        tested = np.flatnonzero(places[:, 0] != NO_TEST)
        for columns, rows, (_, batch, log_level) in self._by_batch(tested, places):
            results[columns], levels[columns] = batch[rows], log_level
        owners, given = self._sets(tested, places)
        return {
            "log_p": results[:, LOG_P].copy(),
            "log_level": levels.astype(np.float32),
            "effect_size": results[:, EFFECT_SIZE].astype(np.float32),
            "net_effect": net_effects(results).astype(np.float32),
            "n_rows": results[:, N_ROWS].copy(),
            "parted": parted,
            "negligible": parted & (net_effects(results) < min_effect) & (min_effect > 0),
            "note": self.notes,
            "lacked_power": np.where(kept, self.lacked_power, results[:, HAS_POWER] == 0),
            "given": np.column_stack([owners, given]),
        }

    def _by_batch(
        self, columns: Ints, places: Ints
    ) -> Iterator[tuple[Ints, Ints, tuple[Ints, Floats, float]]]:
        numbers = places[columns, 0]
        for number in np.unique(numbers).tolist():
            own = columns[numbers == number]
            yield own, places[own, 1], self._batches[number]

    def _sets(self, columns: Ints, places: Ints) -> tuple[Ints, Ints]:
        """Return the conditioning sets of some columns' tests, as pairs of owner and member."""
        owners, members = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for own, rows, (given, _, _) in self._by_batch(columns, places):
            owners.append(own.repeat(given.shape[1]))
            members.append(given[rows].ravel())
        owner, member = np.concatenate(owners), np.concatenate(members)
        return owner[member >= 0], member[member >= 0]
