"""What stands between a search and a test: it turns results into verdicts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._stats.ties import rounded
from .._table.queries import Queries
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, STATISTIC
from .budget import Budget
from .nodes import Node, Nodes, without
from .questions import LARGEST_ROUND, Questions
from .record import Record
from .subsets import first_questions, subsets

# Some nodes, the node that they are tested against, and one set for all or a padded set for each.
Screen: TypeAlias = tuple[Any, Node, Any]

_FIRST_BATCH = 16  # of subsets; most searches for a separator end within it


@dataclass(frozen=True)
class Rules:
    """The caller's choices that govern a search."""

    alpha: float
    max_conditioning_size: int | None = 3
    correction: str | None = "bonferroni"
    max_tests: int = 1_000_000
    symmetry: str = "and"


class Judge:
    """Answers one search's questions, within its budget, and has the verdicts recorded.

    A step that judges several nodes says how many in ``among``, and alpha is shared among them.
    """

    def __init__(self, questions: Questions, rules: Rules, record: Record | None = None) -> None:
        self.rules, self.budget = rules, Budget(rules.max_tests)
        self._questions, self._record = questions, record
        self._powerless: dict[tuple[Node, Node, Nodes], tuple[int, Nodes]] = {}

    @property
    def n_tests(self) -> int:
        """How many distinct tests have been asked for."""
        return self._questions.n_asked

    @property
    def exhausted(self) -> bool:
        """Whether the budget is spent."""
        return self.budget.exhausted

    @property
    def nodes(self) -> Ints:
        """Every node that may be asked about."""
        return self._questions.nodes

    def outside(self, target: Node, members: Iterable[Node] = ()) -> Ints:
        """Return every node but the target and `members`."""
        left_out = [target, *members]
        is_left = np.ones(1 + max(self.nodes.max(initial=0), *left_out), bool)
        is_left[left_out] = False
        return self.nodes[is_left[self.nodes]]

    def sizes(self, pool: int, least: int = 0) -> range:
        """Return the sizes that subsets of a pool may have."""
        cap = self.rules.max_conditioning_size
        return range(least, 1 + (pool if cap is None else min(pool, cap)))

    def log_level(self, among: int) -> float:
        """Return the logarithm of the p-value at which one of `among` tests rejects."""
        return math.log(self.rules.alpha / (max(among, 1) if self.rules.correction else 1))

    def can_condition_on(self, given: Sequence[Node]) -> bool:
        """Tell whether testing every node given this set could have power, at a fair cost."""
        return self._questions.can_condition_on(given)

    def results(self, nodes: Any, target: Any, given: Any = ()) -> Floats:
        """Return the results of tests, judging none."""
        return self._questions.ask(Queries.of(nodes, target, given))[1]

    def results_of(self, screens: Sequence[Screen]) -> list[Floats]:
        """Do the same for several screens."""
        self._prefetch(Queries.of(*screen) for screen in screens)
        return [self.results(*screen) for screen in screens]

    def dependent(self, nodes: Any, target: Node, given: Any = (), among: int = 0) -> list[Node]:
        """Return the nodes shown to depend on the target, strongest first."""
        if not len(nodes):
            return []
        queries, results = self._questions.ask(Queries.of(nodes, target, given))
        linked = self._rejects(results, among or len(nodes))
        if np.size(given):  # too little data is no ground for admitting a node
            linked &= results[:, HAS_POWER] > 0
        if self._record:
            self._record.add(queries, results, linked)
        return self._strongest_first(queries.x[linked], results[linked])

    def dependent_in(self, screens: Sequence[Screen], among: int = 0) -> list[list[Node]]:
        """Do the same for several screens."""
        self._prefetch(Queries.of(*screen) for screen in screens)
        return [self.dependent(*screen, among) for screen in screens]

    def ranked(
        self, nodes: Any, target: Node, given: Any = (), limit: int | None = None
    ) -> list[Node]:
        """Order nodes by their dependence on the target, strongest first, judging none."""
        if len(nodes) < 2:
            return [int(node) for node in nodes]
        queries, results = self._questions.ask(Queries.of(nodes, target, given))
        log_p = rounded(results[:, LOG_P])
        contends = log_p <= np.sort(log_p)[:limit][-1]  # ties further down need not be broken
        return self._strongest_first(queries.x[contends], results[contends])[:limit]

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
        first_batch = _FIRST_BATCH if self._questions.is_batched else 0
        for size in sizes:
            # Where no set of one size had power, no larger set from the same nodes will.
            known_size, known_pool = self._powerless.get((x, target, including), (size, ()))
            if size > known_size and set(pool) <= set(known_pool):
                break
            had_power = False
            for sets in subsets(pool, size, including, first_batch):
                if self.exhausted:
                    return None
                first, has_power = self._first_to_separate(Queries.of(x, target, sets), among)
                if first is not None:
                    return tuple(sets[first].tolist())
                had_power |= has_power
            if not had_power and size > 0:
                self._powerless[x, target, including] = size, tuple(pool)
        return None

    def round(
        self, target: Node, candidates: Sequence[Node], pool: Sequence[Node], including: Nodes = ()
    ) -> "Round":
        """Start to judge `candidates` in turn, each given others from a `pool` that holds them."""
        self._questions.focus([target, *pool, *including])
        return Round(self, target, candidates, pool, including)

    def note(self, nodes: Iterable[Node], reason: str) -> None:
        """Record a reason that no single test gives."""
        if self._record:
            self._record.notes.update(dict.fromkeys(nodes, reason))

    def _first_to_separate(self, queries: Queries, among: int) -> tuple[int | None, bool]:
        """Return the place of the first test that separates its pair, and if any had power."""
        before = self.n_tests
        queries, results = self._questions.ask(queries)
        self.budget.spend(self.n_tests - before)
        linked, has_power = self._rejects(results, among), results[:, HAS_POWER] > 0
        separates = has_power & ~linked
        if separates[first := int(separates.argmax())]:
            if self._record:
                self._record.add_separation(queries, results, first)
            return first, True
        if self._record:
            self._record.add_failed_search(queries, results, linked)
        return None, bool(np.count_nonzero(has_power))

    def _prefetch(self, batches: Iterable[Queries]) -> None:
        if not self.exhausted:
            self._questions.prefetch(batches)

    def _rejects(self, results: Floats, among: int) -> Bools:
        return results[:, LOG_P] <= self.log_level(among)

    def _strongest_first(self, nodes: Ints, results: Floats) -> list[Node]:
        if len(nodes) < 2:
            return [int(node) for node in nodes]
        keys = rounded(results[:, [STATISTIC, LOG_P]] * (-1, 1))
        order = np.lexsort((nodes, *keys.T))
        same = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
        if same.any():
            tied = np.union1d(order[1:][same], order[:-1][same])
            signatures = np.zeros(len(nodes))
            signatures[tied] = self._questions.signatures(nodes[tied])
            order = np.lexsort((nodes, signatures, *keys.T))
        ordered: list[Node] = nodes[order].tolist()
        return ordered


class Round:
    """Candidates that are judged one after the other, while some are dropped from their pool.

    Since it knows who is still to come, it has their likely tests computed in one batch.
    """

    def __init__(
        self,
        judge: Judge,
        target: Node,
        candidates: Sequence[Node],
        pool: Sequence[Node],
        including: Nodes,
    ) -> None:
        self._judge, self._target, self._including = judge, target, including
        self.candidates, self._pool = list(candidates), list(pool)
        self._has_started = self._has_changed = False

    def others(self, x: Node) -> list[Node]:
        """Return what is left of the pool besides x."""
        return without(self._pool, x)

    def separator(self, x: Node, sizes: Sequence[int], among: int) -> Nodes | None:
        """Return a subset of the others that separates x from the target."""
        if not self._has_started:
            self._has_started = True
            self._prefetch_subsets(sizes)
        return self._judge.separator(x, self._target, self.others(x), sizes, among, self._including)

    def separated(self, x: Node, among: int) -> bool:
        """Tell whether all the others together separate x from the target."""
        # Each drop outdates the batch, so only a costly pass makes another one worth its while.
        if not self._has_started or (self._has_changed and self._judge._questions.costs_a_pass):
            self._has_started, self._has_changed = True, False
            batches = (Queries.of(z, self._target, self.others(z)) for z in self.candidates)
            self._judge._prefetch(batches)
        return self._judge.separated(x, self._target, self.others(x), among)

    def drop(self, x: Node) -> None:
        """Take a candidate out of the pool."""
        self.candidates.remove(x)
        self._pool.remove(x)
        self._has_changed = True

    def _prefetch_subsets(self, sizes: Sequence[int]) -> None:
        judge, target, including = self._judge, self._target, self._including
        nodes = [x for x in self.candidates if (x, target, including) not in judge._powerless]
        if len(nodes) * len(sizes) > 1:
            count = _FIRST_BATCH
            if judge._questions.costs_a_pass:
                count = max(count, LARGEST_ROUND // len(nodes))
            judge._prefetch(
                first_questions(nodes, target, self._pool, size, including, count) for size in sizes
            )
