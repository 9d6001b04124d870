"""Conditional independence verdicts, with control of the family-wise error rate.

A step that tests m nodes rejects independence where p <= alpha / m (Bonferroni), and where the
effect is at least ``min_effect``. A test without power can neither separate a node from the target
nor admit it given others.

A *separator* of x is a set S with x independent of the target given S. As in the PC algorithm, it
is sought among the subsets of a pool, from the smallest. Subsets are tested in growing batches, and
those of the pool's first members come first. Results are arrays of shape (n_tests, 6), with the
fields of `CIResult` as columns.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, combinations, islice
from typing import Any

import numpy as np

from .._data.tables.queries import Queries
from .._stats.ties import rounded
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, STATISTIC, net_effects
from .nodes import Node, Nodes
from .questions import Questions, Screen
from .record import Record

FIRST_BATCH = 16  # of subsets; most searches for a separator end within it

_MOST_ON_ROWS = 256  # of a screen's nodes, the strongest; a wider table would take seconds a screen
_LARGEST_BATCH = 4096


@dataclass(frozen=True)
class Rules:
    """The caller's choices that govern a search."""

    alpha: float
    max_conditioning_size: int | None = 3
    correction: str | None = "bonferroni"
    max_tests: int = 1_000_000
    symmetry: str = "and"
    min_effect: float = 0.0  # in bits, net of chance
    finds_pairs: bool = False  # in the regression
    seed: int = 0  # of whatever is sampled

    def sizes(self, pool: int, least: int = 0) -> range:
        """Return the sizes that subsets of a pool may have."""
        cap = self.max_conditioning_size
        return range(least, 1 + (pool if cap is None else min(pool, cap)))


class CITester:
    """Answers one search's questions, within its budget, and has the verdicts recorded.

    A step that judges several nodes says how many in ``among``, and alpha is shared among them.
    Subsets are searched by the additive form of a test, where it has one.

    Attributes
    ----------
    questions : Questions
        The results behind the verdicts, for a step that weighs them itself.
    forced : tuple of int
        The nodes that join every conditioning set.
    """

    def __init__(self, questions: Questions, rules: Rules, record: Record | None = None) -> None:
        self.questions, self.rules, self._record = questions, rules, record
        self.forced = questions.forced
        self._needs_rows: set[tuple[Node, Node]] = set()  # pairs that no additive test links
        self._powerless: dict[tuple[Node, Node, Nodes], tuple[int, Nodes]] = {}

    @property
    def exhausted(self) -> bool:
        """Whether the budget is spent."""
        return self.questions.budget.exhausted

    def outside(self, target: Node, members: Iterable[Node] = ()) -> Ints:
        """Return every node but the target and `members`."""
        nodes, left_out = self.questions.nodes, [target, *members]
        is_left = np.ones(1 + max(nodes.max(initial=0), *left_out), bool)
        is_left[left_out] = False
        return nodes[is_left[nodes]]

    def log_level(self, among: int) -> float:
        """Return the logarithm of the p-value at which one of `among` tests rejects."""
        if not self.rules.correction:
            return math.log(self.rules.alpha)
        return math.log(self.rules.alpha / max(among, 1))

    def is_negligible(self, results: Floats) -> Bools:
        """Tell which effects fall short of the least that counts."""
        least = self.rules.min_effect
        return net_effects(results) < least if least else np.zeros(len(results), bool)

    def rejects(self, results: Floats, among: int) -> Bools:
        """Tell which results show dependence."""
        return (results[:, LOG_P] <= self.log_level(among)) & ~self.is_negligible(results)

    def dependent(
        self, nodes: Any, target: Node, given: Any = (), among: int = 0, additive: bool = False
    ) -> list[Node]:
        """Return the nodes shown to depend on the target, strongest first."""
        if not len(nodes):
            return []
        queries, among = Queries.of(nodes, target, given), among or len(nodes)
        if self.questions.regresses:
            # Rows are read for a set that many questions share, or that has one column.
            is_shared = (np.ndim(given) < 2) | ((queries.given >= 0).sum(axis=1) < 2)
            queries, results = self._additive_first(queries, among, is_shared & (not additive))
        else:
            queries, results = self.questions.ask(queries)
        linked = self._links(results, among, is_conditional=np.size(given) > 0)
        if self.questions.regresses and not additive and linked.any():
            own = Queries.of(nodes, target, given)[linked]
            is_seen = self.rejects(self.questions.ask(own, is_additive=True)[1], among)
            self.distrust_additive(own.x[~is_seen].tolist(), target)
        if self._record:
            self._record.add(queries, results, linked, self.log_level(among))
        return strongest_first(self.questions, queries.x[linked], results[linked])

    def dependent_in(self, screens: Sequence[Screen], among: int = 0) -> list[list[Node]]:
        """Return what `dependent` does for each of several screens, while the budget lasts."""
        self.questions.prefetch(Queries.of(*screen) for screen in screens)
        return [[] if self.exhausted else self.dependent(*screen, among) for screen in screens]

    def ranked(self, nodes: Any, target: Node) -> list[Node]:
        """Order nodes by their dependence on the target, strongest first, judging none."""
        if len(nodes) < 2:
            return [int(node) for node in nodes]
        queries, results = self.questions.ask(Queries.of(nodes, target, ()), is_additive=True)
        return strongest_first(self.questions, queries.x, results)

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
        # A batch may run past its first answer, which is worth it only where tests share work.
        is_batched = self.questions.is_batched and (x, target) not in self._needs_rows
        first_batch = FIRST_BATCH if is_batched else 0
        for size in sizes:
            # Where no set of one size had power, no larger set from the same nodes will.
            known_size, known_pool = self._powerless.get((x, target, including), (size, ()))
            if size > known_size and set(pool) <= set(known_pool):
                break
            batches = subsets(pool, size, including, first_batch)
            had_power = False
            for sets in batches:
                if self.exhausted:
                    return None
                first, has_power = self._first_to_separate(Queries.of(x, target, sets), among)
                if first is not None:
                    return tuple(sets[first].tolist())
                had_power |= has_power
            if not had_power and size > 0:
                self._powerless[x, target, including] = size, tuple(pool)
        return None

    def lacked_power(self, x: Node, target: Node, including: Nodes) -> bool:
        """Tell whether an earlier search for this separator ran out of rows."""
        return (x, target, including) in self._powerless

    def distrust_additive(self, nodes: Iterable[Node], target: Node) -> None:
        """Let only the whole test separate these nodes, which may tell through an interaction."""
        self._needs_rows.update((x, target) for x in nodes)

    def note(self, nodes: Iterable[Node], reason: str) -> None:
        """Record a reason that no single test gives."""
        if self._record:
            self._record.notes.update(dict.fromkeys(nodes, reason))

    def _additive_first(
        self, queries: Queries, among: int, needs_rows: Bools
    ) -> tuple[Queries, Floats]:
        """Answer additively, and then on the rows where that is wanted, or the answer in doubt."""
        asked, results = self.questions.ask(queries, is_additive=True)
        if len(results) > _MOST_ON_ROWS:
            is_strong = results[:, LOG_P] < np.sort(results[:, LOG_P])[_MOST_ON_ROWS]
            needs_rows &= is_strong | self.rejects(results, among)
        if not self.questions.is_plain:
            needs_rows |= self.rejects(results, among)
        if needs_rows.any():
            results[needs_rows] = self.questions.ask(queries[needs_rows])[1]
        return asked, results

    def _first_to_separate(self, queries: Queries, among: int) -> tuple[int | None, bool]:
        """Return the place of the first test that separates its pair, and if any had power."""
        asked, results = self.questions.ask(queries, is_additive=True)
        is_distrusted = (queries.x[0], queries.y[0]) in self._needs_rows
        if is_distrusted and (needs_rows := ~self.rejects(results, among)).any():
            results[needs_rows] = self.questions.ask(queries[needs_rows])[1]
        queries = asked
        linked, has_power = self.rejects(results, among), results[:, HAS_POWER] > 0
        separates = has_power & ~linked
        if separates[first := int(separates.argmax())]:
            if self._record:
                self._record.add_separation(queries, results, first, self.log_level(among))
            return first, True
        if self._record:
            self._record.add_failed_search(queries, results, linked, self.log_level(among))
        return None, bool(np.count_nonzero(has_power))

    def _links(self, results: Floats, among: int, is_conditional: bool) -> Bools:
        """Tell which tests link their pair. Too little data is no ground for admitting a node."""
        return self.rejects(results, among) & ((results[:, HAS_POWER] > 0) | (not is_conditional))


def strongest_first(questions: Questions, nodes: Ints, results: Floats) -> list[Node]:
    """Sort nodes by their p-values, and then by their statistics."""
    if len(nodes) < 2:
        return [int(node) for node in nodes]
    keys = rounded(results[:, [STATISTIC, LOG_P]] * (-1, 1))
    order = np.lexsort((nodes, *keys.T))
    same = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
    if same.any():
        tied = np.union1d(order[1:][same], order[:-1][same])
        signatures = np.zeros(len(nodes))
        signatures[tied] = questions.signatures(nodes[tied])
        order = np.lexsort((nodes, signatures, *keys.T))
    ordered: list[Node] = nodes[order].tolist()
    return ordered


def subsets(
    pool: Sequence[int], size: int, including: Sequence[int] = (), first: int = _LARGEST_BATCH
) -> Iterator[Ints]:
    """Yield every subset of one size, in batches that grow from `first`; singly if that is 0."""
    members, length = np.array([*pool, *including], np.int64), max(first, 1)
    for picks in _combinations(len(pool), size, len(including)):
        start = 0
        while start < len(picks):
            yield members[picks[start : start + length]]
            start, length = start + length, min(8 * length, _LARGEST_BATCH) if first else 1


def first_questions(
    columns: Sequence[int],
    target: int,
    pool: Sequence[int],
    size: int,
    including: Sequence[int],
    count: int,
) -> Queries:
    """Ask about some of a pool's members, each given the first `count` subsets of the others."""
    picks = _first_combinations(len(pool) - 1, size, len(including), count)
    place = {column: at for at, column in enumerate(pool)}
    own = np.array([place[column] for column in columns])[:, None, None]
    sets = np.array([*pool, *including])[picks + (picks >= own)]
    x = np.repeat(columns, len(picks))
    return Queries.of(x, target, sets.reshape(len(x), picks.shape[1]))


def _combinations(pool: int, size: int, extra: int) -> Iterator[Ints]:
    """Yield arrays of positions: each subset of `pool` of one size, then `extra` fixed ones."""
    if math.comb(pool, size) <= _LARGEST_BATCH and size <= 8:
        yield _first_combinations(pool, size, extra, _LARGEST_BATCH)
        return
    remaining, length = combinations(range(pool), size), 64
    while len(picks := _as_positions(list(islice(remaining, length)), pool, size, extra)):
        yield picks
        length = _LARGEST_BATCH


@lru_cache(maxsize=256)
def _first_combinations(pool: int, size: int, extra: int, count: int) -> Ints:
    return _as_positions(list(islice(combinations(range(pool), size), count)), pool, size, extra)


def _as_positions(picks: list[tuple[int, ...]], pool: int, size: int, extra: int) -> Ints:
    positions = np.empty((len(picks), size + extra), np.int64)
    positions[:, :size] = np.fromiter(chain.from_iterable(picks), np.int64).reshape(
        len(picks), size
    )
    positions[:, size:] = np.arange(pool, pool + extra)
    return positions
