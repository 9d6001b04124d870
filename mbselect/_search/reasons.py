"""The tests that follow a search, so that every reason speaks of kept nodes alone.

A search may have separated x by a node that it later dropped. Such an x is tested again: given the
one member that accounts for most of it and, if that does not separate it, given the whole blanket.
Each member is tested given the others. None of this changes the selection.
"""

from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._data.tables.queries import Queries
from .._regression.subsets import LEADING
from .._stats.significance import LOG_P_OF_A_HINT
from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, net_effects
from ..ci._regression import strongest_part
from .nodes import Node, each_left_out, union, without
from .record import Record
from .steps import Found, separator_among
from .tester import CITester

Beside = Callable[[list[Node]], Floats]  # tests each node given the members besides it
_MOST_NAMED = 3  # members in a reason


class Contribution(NamedTuple):
    """What a member adds to the others."""

    bits: float  # net of chance; NaN if the rows are too few to measure it
    partner: Node | None  # beside which a spouse tells most
    tells_alone: bool


def complete_record(
    tester: CITester, record: Record, members: list[Node], beside: Beside, doubted: list[Node]
) -> dict[Node, list[Node]]:
    """Give every node a deciding test whose set is within the blanket.

    The `doubted` nodes get the test given all of it. Return, for the dropped nodes that no one
    member accounts for, the members that do most.
    """
    target = record.target
    kept = [*members, *tester.forced]
    among = len(tester.outside(record.target))
    if tester.exhausted:
        return {}

    def unexplained(most: int) -> list[Node]:
        return without(
            union(record.still_linked(), record.parted_by_more_than(kept, most)), *members
        )

    def restate(nodes: list[Node], given: Any, results: Floats, among: int) -> None:
        queries = tester.questions.with_forced(Queries.of(nodes, target, given))
        record.replace(queries, results, tester.log_level(among))

    most_named = min(max(1, len(members) - 1), _MOST_NAMED + 1) + len(tester.forced)
    leading = _blame_one_member(tester, record, without(unexplained(most_named), *doubted), members)
    if nodes := union(unexplained(len(kept)), doubted):
        restate(nodes, members, results := beside(nodes), among)
        # Among counts, all the members may be too many for the rows.
        is_open = (results[:, HAS_POWER] == 0) | tester.rejects(results, among)
        for node in compress(nodes, is_open & (not tester.questions.regresses)):
            if (given := separator_among(tester, node, target, members, among=1)) is not None:
                restate([node], given, tester.questions.results(node, target, given), 1)
    if members and not tester.exhausted:
        # A member's test is the one that measures what it adds, if the rows allow that.
        results = beside(members)
        is_restated = (results[:, HAS_POWER] > 0) | np.isin(
            members, record.not_linked_within(members, kept)
        )
        restate(
            [*compress(members, is_restated)],
            each_left_out(members)[is_restated],
            results[is_restated],
            1,
        )
    return leading


def by_tests(tester: CITester, target: Node, members: list[Node], nodes: list[Node]) -> Floats:
    """Test each of some nodes given the members besides it."""
    queries = Queries.of(nodes, target, each_left_out(members, nodes))
    return tester.questions.ask(queries, is_additive=tester.questions.is_plain)[1]


def part(tester: CITester, record: Record, nodes: Ints, given: Any) -> None:
    """Record a set, or one for each node, as the reason for the nodes that it separates."""
    queries, results = tester.questions.ask(
        Queries.of(nodes, record.target, given), is_additive=True
    )
    separates = (results[:, HAS_POWER] > 0) & ~tester.rejects(results, 1)
    record.replace(queries[separates], results[separates], tester.log_level(1))


def _blame_one_member(
    tester: CITester, record: Record, nodes: list[Node], members: list[Node]
) -> dict[Node, list[Node]]:
    """Where one member is enough to part a node from the target, record the best such."""
    if not nodes or not members:
        return {}
    pairs = Queries.of(
        np.tile(nodes, len(members)), record.target, np.repeat(members, len(nodes))[:, None]
    )
    if tester.questions.regresses and tester.questions.subsets:
        # Lines alone choose the member, at a fraction of the passes over the rows.
        subsets = tester.questions.subsets()
        results = strongest_part(subsets.parts(pairs, LEADING), subsets.design.n_rows)[0]
    else:
        results = tester.questions.ask(pairs, is_additive=True)[1]
    log_p = np.where(results[:, HAS_POWER] > 0, rounded(results[:, LOG_P]), -np.inf)
    log_p = log_p.reshape(len(members), len(nodes))
    part(tester, record, np.array(nodes), np.array(members)[log_p.argmax(axis=0), None])
    if len(members) <= _MOST_NAMED:
        return {}
    leading = np.array(members)[np.argsort(-log_p, axis=0, kind="stable")[:_MOST_NAMED]]
    return dict(zip(nodes, leading.T.tolist(), strict=True))


def contributions(
    tester: CITester, target: Node, found: Found, beside: Beside
) -> dict[Node, Contribution]:
    """Measure what each member adds to the others."""
    if not (members := found.members) or tester.exhausted:
        return {}
    results = beside(members)
    bits = np.where(results[:, HAS_POWER] > 0, net_effects(results), np.nan).tolist()
    tells_alone = (tester.questions.additive(members, target)[:, LOG_P] < LOG_P_OF_A_HINT).tolist()
    children = likeliest_children(tester, target, found)
    return {
        x: Contribution(added, children.get(x), alone)
        for x, added, alone in zip(members, bits, tells_alone, strict=True)
    }


def likeliest_children(tester: CITester, target: Node, found: Found) -> dict[Node, Node]:
    """Return, for each spouse, the direct member beside which it tells most."""
    if not found.direct:
        return {}
    children = np.array(found.direct)[:, None]
    by_spouse = tester.questions.additive_in([(x, target, children) for x in found.spouses])
    return {
        x: found.direct[rounded(results[:, LOG_P]).argmin()]
        for x, results in zip(found.spouses, by_spouse, strict=True)
    }
