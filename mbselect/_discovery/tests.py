"""What stands between a search and a test: levels, memory, budget and the record of decisions."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._typing import Bools, Floats, Ints
from ..ci import Queries
from ..ci._base import HAS_POWER, LOG_P, STATISTIC
from .memo import Memo
from .record import Record
from .subsets import first_questions, subsets

Node: TypeAlias = int
Nodes: TypeAlias = tuple[Node, ...]

_FIRST_BATCH = 16
_LARGEST_ROUND = 20_000


@dataclass(frozen=True)
class Rules:
    """The caller's choices that govern a search."""

    alpha: float
    max_conditioning_size: int | None = 3
    correction: str | None = "bonferroni"
    max_tests: int = 1_000_000
    symmetry: str = "and"
    forced: Nodes = ()


class Tests:
    """Answers one search's questions.

    A step that judges several columns says how many in ``among``, and alpha is shared among them.
    """

    __test__ = False  # not a class of unit tests, whatever pytest makes of its name

    def __init__(
        self,
        memo: Memo,
        rules: Rules,
        record: Record | None = None,
        report: Callable[[int], object] = int,
    ) -> None:
        self.memo, self.rules, self.record, self._report = memo, rules, record, report
        self.found: dict[Any, Any] = {}  # parts of a search that it may need again
        self.exhausted = False
        self._table = memo.test.table_
        self._columns = self._table._schema.usable(besides=rules.forced)
        self._asked = np.zeros(0, bool)
        self._spent = self._n_requests = 0  # a test that is asked for again counts in neither
        self._powerless: dict[tuple[Node, Node, Nodes], tuple[int, Nodes]] = {}
        # A batch may run past its first answer, which is worth it only where tests share work.
        self._first_batch = _FIRST_BATCH if memo.test._is_batched else 0

    @property
    def n_tests(self) -> int:
        """How many distinct tests have been asked for."""
        return int(self._asked.sum())

    def outside(self, target: Node, members: Iterable[Node] = ()) -> Ints:
        """Return every usable column but the target and `members`."""
        is_left = np.ones(len(self._table.labels), bool)
        is_left[[target, *members]] = False
        return self._columns[is_left[self._columns]]

    def sizes(self, pool: int, least: int = 0) -> range:
        """Return the sizes that subsets of a pool may have."""
        cap = self.rules.max_conditioning_size
        return range(least, 1 + (pool if cap is None else min(pool, cap)))

    def dependent(self, columns: Any, target: Node, given: Any = (), among: int = 0) -> list[Node]:
        """Return the columns shown to depend on the target, strongest first.

        `given` is one set for all the columns, or a padded set for each.
        """
        if not len(columns):
            return []
        queries, results = self._ask(Queries.of(columns, target, given))
        linked = self._rejects(results, among or len(columns))
        if np.size(given):  # too little data is no ground for admitting a column
            linked &= results[:, HAS_POWER] > 0
        if self.record:
            self.record.add(queries, results, linked)
        return self._strongest_first(queries.x[linked], results[linked])

    def ranked(
        self, columns: Any, target: Node, given: Any = (), limit: int | None = None
    ) -> list[Node]:
        """Order columns by their dependence on the target, strongest first, judging none."""
        if len(columns) < 2:
            return [int(column) for column in columns]
        queries, results = self._ask(Queries.of(columns, target, given))
        log_p = rounded(results[:, LOG_P])
        contends = log_p <= np.sort(log_p)[:limit][-1]  # ties further down need not be broken
        return self._strongest_first(queries.x[contends], results[contends])[:limit]

    def results(self, columns: Any, target: Any, given: Any = ()) -> Floats:
        """Return the results of tests, judging none."""
        return self._ask(Queries.of(columns, target, given))[1]

    def separated(self, x: Node, target: Node, given: Sequence[Node], among: int) -> bool:
        """Tell whether a test with power finds x independent of the target given one set."""
        return self.separator(x, target, given, [len(given)], among) is not None

    def separator(
        self,
        x: Node,
        target: Node,
        pool: Sequence[Node],
        sizes: Iterable[int],
        among: int,
        including: Nodes = (),
    ) -> Nodes | None:
        """Return the first subset of `pool` that, with `including`, separates x from the target."""
        for size in sizes:
            # Where no set of one size had power, no larger set from the same columns will.
            known_size, known_pool = self._powerless.get((x, target, including), (size, ()))
            if size > known_size and set(pool) <= set(known_pool):
                break
            had_power = False
            for sets in subsets(pool, size, including, self._first_batch):
                if self.exhausted:
                    return None
                before = self._n_requests
                queries, results = self._ask(Queries.of(x, target, sets))
                self.spend(self._n_requests - before)
                linked, has_power = self._rejects(results, among), results[:, HAS_POWER] > 0
                separates = has_power & ~linked
                if separates[first := int(separates.argmax())]:
                    if self.record:
                        self.record.add_separation(queries, results, first)
                    return tuple(sets[first].tolist())
                if self.record:
                    self.record.add_failed_search(queries, results, linked)
                had_power |= bool(np.count_nonzero(has_power))
            if not had_power and size > 0:
                self._powerless[x, target, including] = size, tuple(pool)
        return None

    def expect(self, batches: Iterable[Queries], likely: bool = True) -> None:
        """Compute ahead, in one go, what is about to be asked in several batches.

        Tests that are not `likely` to be needed are worth it only where a batch costs a pass over
        distributed data.
        """
        if not self._first_batch or self.exhausted or (self._table._has_rows and not likely):
            return
        taken, total = [], 0
        for batch in batches:
            taken.append(batch)
            if (total := total + len(batch)) > _LARGEST_ROUND:
                break
        if total:
            self.memo.rows(self._with_forced(Queries.join(taken)))

    def expect_separators(
        self,
        columns: Sequence[Node],
        target: Node,
        pool: Sequence[Node],
        sizes: Sequence[int],
        including: Nodes = (),
    ) -> None:
        """Expect a `separator` search for each of some members of `pool`, among the others."""
        columns = [x for x in columns if (x, target, including) not in self._powerless]
        if len(columns) * len(sizes) > 1:
            count = _FIRST_BATCH
            if not self._table._has_rows:
                count = max(count, _LARGEST_ROUND // len(columns))
            self.expect(
                first_questions(columns, target, pool, size, including, count) for size in sizes
            )

    def can_condition_on(self, given: Sequence[Node]) -> bool:
        """Tell whether testing every column given this set could have power, at a fair cost."""
        return not given or self.memo.test._can_condition_on([*self.rules.forced, *given])

    def focus(self, columns: Sequence[Node]) -> None:
        """Say that the next tests are all among these columns, which may let them share counts."""
        if len(columns) <= 20:
            self._table._focus([*self.rules.forced, *columns])

    def note(self, columns: Iterable[Node], reason: str) -> None:
        """Record a reason that no single test gives."""
        if self.record:
            self.record.notes.update(dict.fromkeys(columns, reason))

    def spend(self, n_tests: int) -> bool:
        """Charge tests to the budget, and tell whether it allows them."""
        self._spent += n_tests
        self.exhausted = self._spent > self.rules.max_tests
        return not self.exhausted

    def log_level(self, among: int) -> float:
        """Return the logarithm of the p-value at which one of `among` tests rejects."""
        return math.log(self.rules.alpha / (max(among, 1) if self.rules.correction else 1))

    def _rejects(self, results: Floats, among: int) -> Bools:
        return results[:, LOG_P] <= self.log_level(among)

    def _with_forced(self, queries: Queries) -> Queries:
        if not self.rules.forced:
            return queries
        forced = np.broadcast_to(self.rules.forced, (len(queries), len(self.rules.forced)))
        return Queries(queries.x, queries.y, np.hstack([forced, queries.given]))

    def _ask(self, queries: Queries) -> tuple[Queries, Floats]:
        queries = self._with_forced(queries)
        rows = self.memo.rows(queries)
        results = self.memo.results
        if len(self._asked) < len(results):
            self._asked = np.concatenate(
                [self._asked, np.zeros(len(results) - len(self._asked), bool)]
            )
        self._n_requests += len(rows) - int(np.count_nonzero(self._asked[rows]))
        self._asked[rows] = True
        self._report(len(rows))
        return queries, results[rows]

    def _strongest_first(self, columns: Ints, results: Floats) -> list[Node]:
        if len(columns) < 2:
            return [int(column) for column in columns]
        keys = rounded(results[:, [STATISTIC, LOG_P]] * (-1, 1))
        order = np.lexsort((columns, *keys.T))
        same = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
        if same.any() and self.memo.test._uses_values:
            tied = np.union1d(order[1:][same], order[:-1][same])
            signatures = np.zeros(len(columns))
            signatures[tied] = rounded(self._table._signatures(columns[tied]))
            order = np.lexsort((columns, signatures, *keys.T))
        ordered: list[Node] = columns[order].tolist()
        return ordered


def rounded(values: Floats) -> Floats:
    """Drop the digits that depend on the order of summation, so that equal values compare equal."""
    fractions, exponents = np.frexp(values)
    shortened: Floats = np.ldexp(np.rint(fractions * 2**26), exponents - 26)
    return shortened
