"""What stands between a search and a test: it turns results into verdicts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._data.tables.queries import Queries
from .._stats.ties import rounded
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, STATISTIC, net_effects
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
    least_effects: Floats | None = None  # for each column, in bits net of chance
    surviving_share: float = 1.0  # of the columns, if a screen has set the others aside
    seed: int = 0  # of whatever is sampled


class Judge:
    """Answers one search's questions, within its budget, and has the verdicts recorded.

    A step that judges several nodes says how many in ``among``, and alpha is shared among them.
    """

    def __init__(self, questions: Questions, rules: Rules, record: Record | None = None) -> None:
        self.rules, self.budget = rules, questions.budget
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

    @property
    def n_candidates(self) -> float:
        """How many nodes there were before any screen."""
        return len(self.nodes) / self.rules.surviving_share

    @property
    def forced(self) -> Nodes:
        """The nodes that join every conditioning set."""
        return self._questions.forced

    @property
    def has_first_look(self) -> bool:
        """Whether a first look is much cheaper than a test. If not, it is the test."""
        return self._questions.has_first_look

    @property
    def has_rough_look(self) -> bool:
        """Whether a first look may find what is not there, or miss what the test finds."""
        return self._questions.has_rough_look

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
        if not self.rules.correction:
            return math.log(self.rules.alpha)
        # Where most of the nodes take part, those that a screen removed had their chance too.
        share = self.rules.surviving_share if 2 * among > len(self.nodes) else 1
        return math.log(self.rules.alpha * share / max(among, 1))

    def is_negligible(self, nodes: Any, results: Floats) -> Bools:
        """Tell which nodes' effects fall short of the least that counts."""
        if self.rules.least_effects is None:
            return np.zeros(len(results), bool)
        is_less: Bools = net_effects(results) < self.rules.least_effects[nodes]
        return is_less

    def can_condition_on(self, given: Sequence[Node]) -> bool:
        """Tell whether testing every node given this set could have power, at a fair cost."""
        return self._questions.can_condition_on(given)

    def results(self, nodes: Any, target: Any, given: Any = ()) -> Floats:
        """Return the results of tests, judging none."""
        return self._questions.ask(Queries.of(nodes, target, given))[1]

    def looks(self, nodes: Any, target: Any, given: Any = ()) -> Floats:
        """Return first looks at tests, which may guide a search but settle nothing."""
        return self._questions.ask(Queries.of(nodes, target, given), is_look=True)[1]

    def looks_at(self, screens: Sequence[Screen]) -> list[Floats]:
        """Do the same for several screens."""
        if not screens:
            return []
        if not self._questions.is_batched:
            return [self.looks(*screen) for screen in screens]
        batches = [Queries.of(*screen) for screen in screens]
        results = self._questions.ask(Queries.join(batches), is_look=True)[1]
        return np.split(results, np.cumsum([len(batch) for batch in batches])[:-1])

    def measures(self, nodes: Any, target: Node, given: Any = ()) -> Floats:
        """Return the cheapest results whose effects can be believed."""
        is_look = not self.has_rough_look
        return self._questions.ask(Queries.of(nodes, target, given), is_look)[1]

    def dependent(self, nodes: Any, target: Node, given: Any = (), among: int = 0) -> list[Node]:
        """Return the nodes shown to depend on the target, strongest first."""
        if not len(nodes):
            return []
        queries, among = Queries.of(nodes, target, given), among or len(nodes)
        if np.ndim(given) == 2 and self.has_first_look:
            queries = queries[
                np.lexsort(queries.given.T)
            ]  # tests that share a set share their work
        queries, results = self._questions.ask(queries)
        linked = self._links(queries.x, results, among, is_conditional=np.size(given) > 0)
        if self._record:
            self._record.add(queries, results, linked, self.log_level(among))
        return self._strongest_first(queries.x[linked], results[linked])

    def suspects(self, nodes: Any, target: Node, given: Any = (), among: int = 0) -> list[Node]:
        """Return the nodes that depend on the target at first look, strongest first."""
        if not self.has_first_look or not len(nodes):
            return self.dependent(nodes, target, given, among)
        looks = self.looks(nodes, target, given)
        linked = self._links(nodes, looks, among or len(nodes), is_conditional=np.size(given) > 0)
        if self.has_rough_look:
            return self.dependent(np.asarray(nodes)[linked], target, given, among or len(nodes))
        return self._strongest_first(np.asarray(nodes)[linked], looks[linked])

    def dependent_in(self, screens: Sequence[Screen], among: int = 0) -> list[list[Node]]:
        """Return what `dependent` does for each of several screens, while the budget lasts."""
        self._prefetch(Queries.of(*screen) for screen in screens)
        return [[] if self.exhausted else self.dependent(*screen, among) for screen in screens]

    def ranked(self, nodes: Any, target: Node) -> list[Node]:
        """Order nodes by their dependence on the target, strongest first, judging none."""
        if len(nodes) < 2:
            return [int(node) for node in nodes]
        queries, results = self._questions.ask(Queries.of(nodes, target, ()))
        return self._strongest_first(queries.x, results)

    def nearest(self, screens: Sequence[Screen], limit: int) -> list[list[Node]]:
        """Return each screen's strongest nodes at first look, however weak they are."""
        return [
            self._strongest(np.asarray(nodes), looks, limit)
            for (nodes, _, _), looks in zip(screens, self.looks_at(screens), strict=True)
        ]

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
            batches = subsets(pool, size, including, first_batch)
            if self.has_first_look and 0 < size < len(pool):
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

    def seems_separable(
        self, x: Node, target: Node, pool: Sequence[Node], sizes: Iterable[int], among: int
    ) -> bool:
        """Tell whether a subset of `pool`, grown greedily, separates x at first look."""
        given: list[Node] = []
        for size in sizes:
            sets = [[*given, z] for z in without(pool, *given)] if size else [[]]
            looks = self.looks(x, target, sets)
            if ((looks[:, HAS_POWER] > 0) & ~self._rejects(x, looks, among)).any():
                return True
            given = sets[rounded(looks[:, LOG_P]).argmax()]
        return False

    def round(
        self, target: Node, candidates: Sequence[Node], pool: Sequence[Node], including: Nodes = ()
    ) -> "Round":
        """Start to judge `candidates` in turn, each given others from a `pool` that holds them."""
        self._questions.focus([target, *pool, *including])
        return Round(self, target, candidates, pool, including)

    def part(self, nodes: Ints, target: Node, given: Sequence[Node], among: int = 1) -> None:
        """Record this set as the reason for each node that it separates from the target."""
        queries, results = self._questions.ask(Queries.of(nodes, target, given))
        separates = (results[:, HAS_POWER] > 0) & ~self._rejects(queries.x, results, among)
        if self._record:
            self._record.replace(queries[separates], results[separates], self.log_level(among))

    def restate(self, nodes: Any, target: Node, given: Any, among: int) -> None:
        """Record this test as each node's deciding one, whatever it shows."""
        if len(nodes) and self._record:
            queries, results = self._questions.ask(Queries.of(nodes, target, given))
            self._record.replace(queries, results, self.log_level(among))

    def copies(self, nodes: Ints, original: Node, kept: Sequence[Node]) -> list[Node]:
        """Return the nodes that differ from one of the `kept` only as by rounding."""
        is_copy = self._questions.are_copies(nodes, original, without(kept, original))
        copies: list[Node] = nodes[is_copy].tolist()
        return copies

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
            looks = self.looks(x, target, sets)
            has_power, log_p = looks[:, HAS_POWER] > 0, rounded(looks[:, LOG_P])
            separates = has_power & ~self._rejects(x, looks, among)
            yield from sets[separates, None]
            best = np.lexsort((-log_p, ~has_power))[0]
            nearest.append((has_power[best], log_p[best], sets[best, None]))
        if nearest:
            yield max(nearest, key=lambda miss: miss[:2])[2]

    def _first_to_separate(self, queries: Queries, among: int) -> tuple[int | None, bool]:
        """Return the place of the first test that separates its pair, and if any had power."""
        queries, results = self._questions.ask(queries)
        linked, has_power = self._rejects(queries.x, results, among), results[:, HAS_POWER] > 0
        separates = has_power & ~linked
        if separates[first := int(separates.argmax())]:
            if self._record:
                self._record.add_separation(queries, results, first, self.log_level(among))
            return first, True
        if self._record:
            self._record.add_failed_search(queries, results, linked, self.log_level(among))
        return None, bool(np.count_nonzero(has_power))

    def _prefetch(self, batches: Iterable[Queries]) -> None:
        if not self.exhausted:
            self._questions.prefetch(batches)

    def _rejects(self, nodes: Any, results: Floats, among: int) -> Bools:
        rejects = results[:, LOG_P] <= self.log_level(among)
        return (
            rejects
            if self.rules.least_effects is None
            else rejects & ~self.is_negligible(nodes, results)
        )

    def _links(self, nodes: Any, results: Floats, among: int, is_conditional: bool) -> Bools:
        """Tell which tests link their pair. Too little data is no ground for admitting a node."""
        return self._rejects(nodes, results, among) & (
            (results[:, HAS_POWER] > 0) | (not is_conditional)
        )

    def _strongest(self, nodes: Ints, results: Floats, limit: int) -> list[Node]:
        log_p = rounded(results[:, LOG_P])
        # Ties further down need not be broken.
        contends = log_p <= np.sort(log_p)[:limit].max(initial=-np.inf)
        return self._strongest_first(nodes[contends], results[contends])[:limit]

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
            if not self._judge.has_first_look:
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
            if judge.has_first_look and not judge.exhausted:
                self._prefetch_confirmations(nodes, sizes[0])

    def _prefetch_confirmations(self, nodes: list[Node], size: int) -> None:
        """Test together the first set that seems to separate each node, since many share theirs."""
        questions, nodes = self._judge._questions, nodes[: LARGEST_ROUND // _FIRST_BATCH]
        queries = first_questions(
            nodes, self._target, self._pool, size, self._including, _FIRST_BATCH
        )
        if len(queries):
            looks = questions.ask(queries, is_look=True)[1]
            separating = np.flatnonzero(~self._judge._rejects(queries.x, looks, len(nodes)))
            firsts = np.unique(queries.x[separating], return_index=True)[1]
            questions.prefetch_tests(queries[separating[firsts]])
