"""Tests that are run after a search, so that every reason speaks of kept nodes alone."""

from typing import NamedTuple, TypeAlias

import numpy as np

from .._model.sources import sources_of
from .._stats.power import LOG_P_OF_A_HINT
from .._stats.ties import rounded
from ..ci._base import HAS_POWER, LOG_P, net_effects
from .contest import Arena
from .judge import Judge
from .modelled import rows_needed
from .nodes import Node, pad, union, without
from .record import Record
from .steps import Found, separator_among

Partners: TypeAlias = dict[Node, list[Node]]

_MOST_NAMED = 3


class Contribution(NamedTuple):
    """What a member adds to the others."""

    bits: float  # net of chance; NaN if the rows are too few to measure it
    partner: Node | None  # beside which a spouse tells most
    tells_alone: bool


def complete_record(
    judge: Judge, record: Record, found: Found, arena: Arena | None, partners: Partners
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

    most_named = min(max(1, len(members) - 1), _MOST_NAMED + 1) + len(judge.forced)
    leading = _blame_one_member(judge, target, unexplained(most_named), members)
    if arena:
        strongest = judge.ranked(unexplained(most_named), target)
        for node, sources in _sources(judge, target, strongest, members, arena).items():
            judge.part(np.array([node]), target, sources)
            leading[node] = sources
    if nodes := unexplained(len(kept)):
        judge.part(np.array(nodes), target, members, among)
        for node in unexplained(len(kept)):  # all the members may be too many for the rows
            if not judge.has_first_look and not judge.exhausted:
                separator = separator_among(judge, node, target, members, among=1)
                judge.restate([node] * (separator is not None), target, separator, among=1)
        judge.restate(unexplained(len(kept)), target, members, among)
    if arena and len(members) > _MOST_NAMED:
        _link_beside_few(judge, target, record.not_linked_within(members, kept), members, partners)
    if not judge.exhausted and (nodes := record.not_linked_within(members, kept)):
        judge.restate(nodes, target, pad([without(members, x) for x in nodes]), among=1)
    return leading


def _sources(
    judge: Judge, target: Node, nodes: list[Node], members: list[Node], arena: Arena
) -> dict[Node, list[Node]]:
    """Return, for each node that is a noisy function of a few members, those members."""
    columns, spans = arena.columns.sample(rows_needed(arena.columns, target)), arena.spans
    single, kept = without(nodes, *spans.nodes()), spans.columns([*members, *judge.forced])
    found = sources_of(columns, single, kept)
    return {x: without(spans.nodes_of(own), *judge.forced) for x, own in found.items()}


def _link_beside_few(
    judge: Judge, target: Node, nodes: list[Node], members: list[Node], partners: Partners
) -> None:
    """Record a test that each member passes given a few others, which costs less than given all."""
    strongest = judge.ranked(members, target) if nodes else []
    for x in nodes:
        others = np.array(without(members, x))
        best = others[rounded(judge.looks(x, target, others[:, None])[:, LOG_P]).argmin()]
        given = union(partners.get(x, ()), [int(best)], strongest)
        given = [z for z in given if z in others][:_MOST_NAMED]
        if not judge.exhausted and judge.results(x, target, given)[0, LOG_P] < judge.log_level(1):
            judge.restate([x], target, given, among=1)


def _blame_one_member(
    judge: Judge, target: Node, nodes: list[Node], members: list[Node]
) -> dict[Node, list[Node]]:
    """Where one member is enough to part a node from the target, record the best such."""
    if not nodes or not members:
        return {}
    looks = np.array(judge.looks_at([(nodes, target, [member]) for member in members]))
    log_p = np.where(looks[..., HAS_POWER] > 0, rounded(looks[..., LOG_P]), -np.inf)
    blamed = np.where(log_p.max(axis=0) > judge.log_level(among=1), log_p.argmax(axis=0), -1)
    for at in np.unique(blamed[blamed >= 0]).tolist():
        judge.part(np.array(nodes)[blamed == at], target, [members[at]])
    if len(members) <= _MOST_NAMED:
        return {}
    leading = np.array(members)[np.argsort(-log_p, axis=0, kind="stable")[:_MOST_NAMED]]
    return dict(zip(nodes, leading.T.tolist(), strict=True))


def contributions(judge: Judge, target: Node, found: Found) -> dict[Node, Contribution]:
    """Measure what each member adds to the others, and find each spouse's likeliest child."""
    if not (members := found.members) or judge.exhausted:
        return {}
    beside = judge.measures(members, target, pad([without(members, x) for x in members]))
    bits = np.where(beside[:, HAS_POWER] > 0, net_effects(beside), np.nan).tolist()
    tells_alone = (judge.looks(members, target)[:, LOG_P] < LOG_P_OF_A_HINT).tolist()
    partners: dict[Node, Node] = {}
    if found.direct:
        children = np.array(found.direct)[:, None]
        by_spouse = judge.looks_at([(x, target, children) for x in found.spouses])
        for x, looks in zip(found.spouses, by_spouse, strict=True):
            partners[x] = found.direct[rounded(looks[:, LOG_P]).argmin()]
    return {
        x: Contribution(added, partners.get(x), alone)
        for x, added, alone in zip(members, bits, tells_alone, strict=True)
    }
