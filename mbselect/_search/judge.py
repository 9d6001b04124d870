"""What stands between a search and a test: it turns results into verdicts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.tables.queries import Queries
from .._stats.ties import rounded
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, net_effects
from .nodes import Node, Nodes
from .questions import Questions, Screen
from .record import Record
from .strength import strongest_first
from .subsets import subsets

FIRST_BATCH = 16  # of subsets; most searches for a separator end within it


@dataclass(frozen=True)
class Rules:
    """The caller's choices that govern a search."""

    alpha: float
    max_conditioning_size: int | None = 3
    correction: str | None = "bonferroni"
    max_tests: int = 1_000_000
    symmetry: str = "and"
    least_effects: Floats | None = None  # for each column, in bits net of chance
    surviving_share: float = 1.0  # of the columns, if a screen has set the others aside
    seed: int = 0  # of whatever is sampled

    def sizes(self, pool: int, least: int = 0) -> range:
        """Return the sizes that subsets of a pool may have."""
        cap = self.max_conditioning_size
        return range(least, 1 + (pool if cap is None else min(pool, cap)))


class Judge:
    """Answers one search's questions, within its budget, and has the verdicts recorded.

    A step that judges several nodes says how many in ``among``, and alpha is shared among them.

    Attributes
    ----------
    questions : Questions
        The results behind the verdicts, for a step that weighs them itself.
    forced : tuple of int
        The nodes that join every conditioning set.
    n_candidates : float
        How many nodes there were before any screen.
    """

    def __init__(self, questions: Questions, rules: Rules, record: Record | None = None) -> None:
        self.questions, self.rules, self._record = questions, rules, record
        self.forced = questions.forced
        self.n_candidates = len(questions.nodes) / rules.surviving_share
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
        # Where most of the nodes take part, those that a screen removed had their chance too.
        share = self.rules.surviving_share if 2 * among > len(self.questions.nodes) else 1
        return math.log(self.rules.alpha * share / max(among, 1))

    def is_negligible(self, nodes: Any, results: Floats) -> Bools:
        """Tell which nodes' effects fall short of the least that counts."""
        if self.rules.least_effects is None:
            return np.zeros(len(results), bool)
        is_less: Bools = net_effects(results) < self.rules.least_effects[nodes]
        return is_less

    def rejects(self, nodes: Any, results: Floats, among: int) -> Bools:
        """Tell which results show dependence."""
        return (results[:, LOG_P] <= self.log_level(among)) & ~self.is_negligible(nodes, results)

    def dependent(self, nodes: Any, target: Node, given: Any = (), among: int = 0) -> list[Node]:
        """Return the nodes shown to depend on the target, strongest first."""
        if not len(nodes):
            return []
        queries, among = Queries.of(nodes, target, given), among or len(nodes)
        if np.ndim(given) == 2 and self.questions.has_first_look:
            # Tests that share a set then share their work.
            queries = queries[np.lexsort(queries.given.T)]
        queries, results = self.questions.ask(queries)
        linked = self._links(queries.x, results, among, is_conditional=np.size(given) > 0)
        if self._record:
            self._record.add(queries, results, linked, self.log_level(among))
        return strongest_first(self.questions, queries.x[linked], results[linked])

    def suspects(self, nodes: Any, target: Node, given: Any = (), among: int = 0) -> list[Node]:
        """Return the nodes that depend on the target at first look, strongest first."""
        if not self.questions.has_first_look or not len(nodes):
            return self.dependent(nodes, target, given, among)
        looks = self.questions.looks(nodes, target, given)
        linked = self._links(nodes, looks, among or len(nodes), is_conditional=np.size(given) > 0)
        if self.questions.has_rough_look:
            return self.dependent(np.asarray(nodes)[linked], target, given, among or len(nodes))
        return strongest_first(self.questions, np.asarray(nodes)[linked], looks[linked])

    def dependent_in(self, screens: Sequence[Screen], among: int = 0) -> list[list[Node]]:
        """Return what `dependent` does for each of several screens, while the budget lasts."""
        self.questions.prefetch(Queries.of(*screen) for screen in screens)
        return [[] if self.exhausted else self.dependent(*screen, among) for screen in screens]

    def ranked(self, nodes: Any, target: Node) -> list[Node]:
        """Order nodes by their dependence on the target, strongest first, judging none."""
        if len(nodes) < 2:
            return [int(node) for node in nodes]
        queries, results = self.questions.ask(Queries.of(nodes, target, ()))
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
        first_batch = FIRST_BATCH if self.questions.is_batched else 0
        for size in sizes:
            # Where no set of one size had power, no larger set from the same nodes will.
            known_size, known_pool = self._powerless.get((x, target, including), (size, ()))
            if size > known_size and set(pool) <= set(known_pool):
                break
            batches = subsets(pool, size, including, first_batch)
            if self.questions.has_first_look and 0 < size < len(pool):
                batches = self._promising(x, target, batches, among)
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

    def note(self, nodes: Iterable[Node], reason: str) -> None:
        """Record a reason that no single test gives."""
        if self._record:
            self._record.notes.update(dict.fromkeys(nodes, reason))

    def _promising(
        self, x: Node, target: Node, batches: Iterable[Ints], among: int
    ) -> Iterator[Ints]:
        """Yield, singly, the sets that separate at first look, and last the nearest miss."""
        nearest: list[tuple[bool, float, Ints]] = []
        for sets in batches:
            if self.exhausted:
                return
            looks = self.questions.looks(x, target, sets)
            has_power, log_p = looks[:, HAS_POWER] > 0, rounded(looks[:, LOG_P])
            separates = has_power & ~self.rejects(x, looks, among)
            yield from sets[separates, None]
            best = np.lexsort((-log_p, ~has_power))[0]
            nearest.append((has_power[best], log_p[best], sets[best, None]))
        if nearest:
            yield max(nearest, key=lambda miss: miss[:2])[2]

    def _first_to_separate(self, queries: Queries, among: int) -> tuple[int | None, bool]:
        """Return the place of the first test that separates its pair, and if any had power."""
        queries, results = self.questions.ask(queries)
        linked, has_power = self.rejects(queries.x, results, among), results[:, HAS_POWER] > 0
        separates = has_power & ~linked
        if separates[first := int(separates.argmax())]:
            if self._record:
                self._record.add_separation(queries, results, first, self.log_level(among))
            return first, True
        if self._record:
            self._record.add_failed_search(queries, results, linked, self.log_level(among))
        return None, bool(np.count_nonzero(has_power))

    def _links(self, nodes: Any, results: Floats, among: int, is_conditional: bool) -> Bools:
        """Tell which tests link their pair. Too little data is no ground for admitting a node."""
        return self.rejects(nodes, results, among) & (
            (results[:, HAS_POWER] > 0) | (not is_conditional)
        )
