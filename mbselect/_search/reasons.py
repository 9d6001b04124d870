"""Tests that are run after a search, so that every reason speaks of kept nodes alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.tables.queries import Queries
from .._model.sources import MOST_NAMED, sources_of
from .._stats.power import LOG_P_OF_A_HINT
from .._stats.ties import rounded
from .._typing import Ints
from ..ci._base import HAS_POWER, LOG_P, net_effects
from .contest import Arena
from .judge import Judge
from .modelled import rows_needed
from .nodes import Node, each_left_out, union, without
from .record import Record
from .steps import Found, separator_among


class Contribution(NamedTuple):
    """What a member adds to the others."""

    bits: float  # net of chance; NaN if the rows are too few to measure it
    partner: Node | None  # beside which a spouse tells most
    tells_alone: bool


def complete_record(
    judge: Judge, record: Record, found: Found, arena: Arena | None
) -> dict[Node, list[Node]]:
    """Give every node a deciding test whose set is within the blanket.

    Return, for the dropped nodes that no one member accounts for, the members that do most.
    """
    members, target = found.members, record.target
    kept, among = [*members, *judge.forced], len(judge.outside(target, members))
    if judge.exhausted:
        return {}

    def unexplained(most: int) -> list[Node]:
        return without(
            union(record.still_linked(), record.parted_by_more_than(kept, most)), *members
        )

    most_named = min(max(1, len(members) - 1), MOST_NAMED + 1) + len(judge.forced)
    leading = _blame_one_member(judge, record, unexplained(most_named), members)
    if arena:
        strongest = judge.ranked(unexplained(most_named), target)
        for node, sources in _sources(judge, target, strongest, members, arena).items():
            part(judge, record, np.array([node]), sources)
            leading[node] = sources
    if nodes := unexplained(len(kept)):
        part(judge, record, np.array(nodes), members, among)
        for node in unexplained(len(kept)):  # all the members may be too many for the rows
            if not judge.questions.has_first_look and not judge.exhausted:
                separator = separator_among(judge, node, target, members, among=1)
                _restate(judge, record, [node] * (separator is not None), separator, among=1)
        _restate(judge, record, unexplained(len(kept)), members, among)
    _link_beside_the_others(judge, record, members)
    return leading


def part(judge: Judge, record: Record, nodes: Ints, given: Sequence[Node], among: int = 1) -> None:
    """Record this set as the reason for each node that it separates from the target."""
    queries, results = judge.questions.ask(Queries.of(nodes, record.target, given))
    separates = (results[:, HAS_POWER] > 0) & ~judge.rejects(queries.x, results, among)
    record.replace(queries[separates], results[separates], judge.log_level(among))


def _restate(judge: Judge, record: Record, nodes: Any, given: Any, among: int) -> None:
    """Record this test as each node's deciding one, whatever it shows."""
    if len(nodes):
        queries, results = judge.questions.ask(Queries.of(nodes, record.target, given))
        record.replace(queries, results, judge.log_level(among))


def _link_beside_the_others(judge: Judge, record: Record, members: list[Node]) -> None:
    """Let a member's test be the one that measures what it adds, if the rows allow that."""
    if not members or judge.exhausted:
        return
    target, others = record.target, each_left_out(members)
    is_restated = judge.questions.results(members, target, others)[:, HAS_POWER] > 0
    is_restated |= np.isin(members, record.not_linked_within(members, [*members, *judge.forced]))
    _restate(judge, record, np.array(members)[is_restated], others[is_restated], among=1)


def _sources(
    judge: Judge, target: Node, nodes: list[Node], members: list[Node], arena: Arena
) -> dict[Node, list[Node]]:
    """Return, for each node that is a noisy function of a few members, those members."""
    columns, spans = arena.columns.sample(rows_needed(arena.columns, target)), arena.spans
    single, kept = without(nodes, *spans.nodes()), spans.columns([*members, *judge.forced])
    found = sources_of(columns, single, kept)
    return {x: without(spans.nodes_of(own), *judge.forced) for x, own in found.items()}


def _blame_one_member(
    judge: Judge, record: Record, nodes: list[Node], members: list[Node]
) -> dict[Node, list[Node]]:
    """Where one member is enough to part a node from the target, record the best such."""
    if not nodes or not members:
        return {}
    looks = np.array(judge.questions.looks_at([(nodes, record.target, [x]) for x in members]))
    log_p = np.where(looks[..., HAS_POWER] > 0, rounded(looks[..., LOG_P]), -np.inf)
    blamed = np.where(log_p.max(axis=0) > judge.log_level(among=1), log_p.argmax(axis=0), -1)
    for at in np.unique(blamed[blamed >= 0]).tolist():
        part(judge, record, np.array(nodes)[blamed == at], [members[at]])
    if len(members) <= MOST_NAMED:
        return {}
    leading = np.array(members)[np.argsort(-log_p, axis=0, kind="stable")[:MOST_NAMED]]
    return dict(zip(nodes, leading.T.tolist(), strict=True))


def contributions(judge: Judge, target: Node, found: Found) -> dict[Node, Contribution]:
    """Measure what each member adds to the others."""
    if not (members := found.members) or judge.exhausted:
        return {}
    beside = judge.questions.results(members, target, each_left_out(members))
    bits = np.where(beside[:, HAS_POWER] > 0, net_effects(beside), np.nan).tolist()
    tells_alone = (judge.questions.looks(members, target)[:, LOG_P] < LOG_P_OF_A_HINT).tolist()
    children = likeliest_children(judge, target, found)
    return {
        x: Contribution(added, children.get(x), alone)
        for x, added, alone in zip(members, bits, tells_alone, strict=True)
    }


def likeliest_children(judge: Judge, target: Node, found: Found) -> dict[Node, Node]:
    """Return, for each spouse, the direct member beside which it tells most."""
    if not found.direct:
        return {}
    children = np.array(found.direct)[:, None]
    by_spouse = judge.questions.looks_at([(x, target, children) for x in found.spouses])
    return {
        x: found.direct[rounded(looks[:, LOG_P]).argmin()]
        for x, looks in zip(found.spouses, by_spouse, strict=True)
    }
