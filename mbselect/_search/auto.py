"""The default search: a regression of the target, or tables of counts; and graphs around it.

Among numbers, the regression finds the columns that predict the target, alone or together. Among
categories, graphs scored on counts do, and tests complete them. Either way the graphs add the weak
children and spouses, which show only in other columns' models. With any other test the search is
STMB, grown until no other node depends on the target, and so is exact under a perfect test.
"""

import math
from collections.abc import Sequence

import numpy as np

from .._graphs import Score
from .._graphs.regression import RegressionScore
from .._stats.power import LINEAR_SHARE, survivors
from .._stats.tails import log_chi2_tail
from .._typing import Floats
from ..ci._base import DOF, HAS_POWER, LOG_P, STATISTIC
from .evidence import Evidence
from .graphs import Graphs, graphs_around
from .judge import Judge
from .nodes import Node, union, without
from .probabilities import by_graphs, by_tests, log_levels, tests_given, unforced
from .regression import Regression, sampled_design
from .steps import Found, assign_roles, grow, shrink
from .stmb import stmb

_MOST_TYPED = 48  # of the columns that depend on the target, which choose the score
_SEEDS = 12  # of the same, around which a region starts


def auto(judge: Judge, target: Node, score: Score | None) -> Evidence:
    """Search by the method that suits the columns that depend on the target."""
    questions, outside = judge.questions, judge.outside(target)
    dependent = judge.dependent(outside, target, additive=True)
    if judge.exhausted or not len(outside):
        return Evidence(Found(dependent, []))
    if score and questions.is_plain:
        score = score.suited_to([target, *(dependent[:_MOST_TYPED] or outside.tolist())])
        if questions.omits_rows or not (score.is_additive or questions.table.is_continuous(target)):
            return _by_tests(judge, target, score, dependent)
    return _by_regression(judge, target, score if isinstance(score, RegressionScore) else None)


def _by_regression(judge: Judge, target: Node, score: RegressionScore | None) -> Evidence:
    regression = Regression(judge, target)
    mean, statistics = regression.mean, regression.strongest("statistics")
    judge.questions.charge(regression.n_tests)
    log_p = log_chi2_tail(statistics, np.ones(len(statistics))) - math.log(LINEAR_SHARE)
    own, pooled = map(regression.strongest, ("probabilities", "pooled_probabilities"))
    graphs, is_voted = Graphs(), np.zeros(len(own), bool)

    def members_of(levels: Floats) -> list[Node]:
        kept = np.flatnonzero(levels <= np.log(judge.rules.alpha)).tolist()
        return union((x for x in mean.path if x in kept), kept)

    members = members_of(log_levels(judge, log_p, own, is_voted))
    if score and members and not mean.selection.model.is_exact:
        score = score.beside(target, mean.selection.model)
        graphs = graphs_around(judge, score, target, members, regression.beyond_graphs())
        # A chain that has stuck with one of several rivals speaks only for them all.
        rivals = _rivals(regression) | {graphs.original_of.get(x, target) for x in members}
        shares = by_graphs(judge, target, graphs, rivals)
        added, is_voted = (shares - own).clip(0), shares > 0.5
        own, pooled = own + added, np.minimum(pooled + added, 1)
    levels = log_levels(judge, log_p, own, is_voted)
    is_negligible = statistics < 2 * math.log(2) * regression.design.n_rows * judge.rules.min_effect
    levels[is_negligible], pooled[is_negligible] = np.inf, 0

    members, interactions = members_of(levels), regression.interactions
    alone = judge.dependent(members, target, (), survivors(len(members)), additive=True)
    joint = regression.joint_nodes(judge)
    alone += judge.questions.spans.nodes_of(own.column for own in mean.selection.factors)
    spouses = union(without(members, *alone, *joint), graphs.blanket(target, 0).spouses)
    found = Found(without(members, *spouses), [x for x in members if x in spouses])
    unsearched = mean.selection.unsearched
    return Evidence(
        found,
        levels,
        own,
        pooled,
        mean.credible_sets,
        interactions,
        unsearched,
        regression=regression,
        open_fit=regression,
    )


def _rivals(regression: Regression) -> set[Node]:
    return {x for nodes, _ in regression.mean.credible_sets for x in nodes}


def _by_tests(judge: Judge, target: Node, score: Score, dependent: list[Node]) -> Evidence:
    """Let the regression only propose: counts see more of categories, and it omits no rows."""
    is_scored = bool(dependent) and not score.is_additive
    graphs = graphs_around(judge, score, target, dependent[:_SEEDS]) if is_scored else Graphs()
    held, design = without(graphs.blanket(target).members, *judge.forced), sampled_design(judge)
    open_fit = regression = Regression(judge, target, held, design=design)
    nodes_of = judge.questions.spans.nodes_of
    joint = regression.joint_nodes(judge)
    has_numbers = score.is_additive or judge.questions.regresses
    proposed = regression.mean.path if has_numbers else without(joint, *dependent)
    judge.distrust_additive(joint, target)
    if not has_numbers:  # they were picked from all the nodes, so they must pass among so many
        pool, among = union(held, proposed), len(judge.questions.nodes)
        proposed = [x for x in proposed if not judge.separated(x, target, without(pool, x), among)]
    found = settle(judge, target, score, graphs, proposed, joint)
    if judge.exhausted:
        return Evidence(found)
    members, unsearched = found.members, regression.mean.selection.unsearched
    if set(members) != set(regression.mean.path):
        start = [
            own for own in regression.interactions if not without(nodes_of(own.columns), *members)
        ]
        regression = Regression(judge, target, members, False, start, design)

    results, mean = tests_given(judge, target, members), regression.mean
    own = np.maximum(
        mean.probabilities, by_tests(results, len(members), len(judge.outside(target)))
    )
    for nodes, _ in mean.credible_sets:
        own[list(nodes)] = mean.probabilities[list(nodes)]
    own = np.maximum(own, by_graphs(judge, target, graphs, _rivals(regression)))
    pooled = (own + mean.pooled_probabilities - mean.probabilities).clip(0, 1)
    is_member = np.isin(np.arange(len(own)), members)
    levels = log_levels(judge, results[:, LOG_P] * results[:, HAS_POWER], own, is_member)
    # The tests and the graphs have the last word at the search's own level.
    level = math.log(judge.rules.alpha)
    levels = np.where(is_member, np.minimum(levels, level), np.maximum(levels, level + 1e-9))
    is_negligible = judge.is_negligible(results) & ~is_member
    levels[is_negligible], pooled[is_negligible] = np.inf, 0
    return Evidence(
        found,
        levels,
        own,
        pooled,
        mean.credible_sets,
        regression.interactions,
        unsearched,
        open_fit=open_fit,
    )


def settle(
    judge: Judge,
    target: Node,
    score: Score,
    graphs: Graphs,
    proposed: Sequence[Node] = (),
    joint: Sequence[Node] = (),
) -> Found:
    """Join the graphs' blanket with the proposed nodes, grow it by tests, and shrink it.

    The `joint` nodes act together with others, and so are no spouses unless the graphs say so.
    """
    voted = Found(*(unforced(judge, target, nodes) for nodes in graphs.blanket(target)))
    members = union(voted.members, proposed)
    suspects = judge.dependent(judge.outside(target), target, additive=True)
    level = judge.log_level(len(judge.questions.nodes))
    members += grow(
        judge, target, members, suspects, not score.may_miss_product(target, members, level)
    )
    members = _shrink(judge, target, score, members, graphs, voted.members, joint)
    if judge.exhausted:
        return Found(union(members, suspects), [])
    if voted.members:
        # Among graphs that fit alike, one may draw an edge where the nodes are plainly independent.
        adjacent = without(members, *voted.spouses)
        direct = judge.dependent(adjacent, target, among=1, additive=True) or adjacent
    else:
        direct = assign_roles(judge, target, members).direct
    direct = union(direct, (x for x in without(members, *voted.spouses) if x in joint))
    return Found(direct, without(members, *direct))


def _shrink(
    judge: Judge,
    target: Node,
    score: Score,
    members: list[Node],
    graphs: Graphs,
    voted: list[Node],
    joint: Sequence[Node],
) -> list[Node]:
    """Have tests confirm the members that the graphs cannot vouch for."""
    # The graphs spoke for a node and its near-copies together, so beside one it has no vote.
    for x in sorted(
        {graphs.original_of.get(x, -1) for x in [*members, *judge.forced]} & {*members}
    ):
        if judge.separated(x, target, without(members, x), among=len(judge.questions.nodes)):
            members = without(members, x)
    nodes = [target, *members]
    is_trusted = score.supports(nodes).all() and not score.needs_confirming(nodes)
    trusted = [x for x in members if x in voted and is_trusted and not judge.questions.omits_rows]
    if judge.questions.regresses and not judge.questions.omits_rows:
        trusted = union(trusted, (x for x in members if x in joint))  # as its test would say again
    unproven = without(members, *trusted)
    # No test of significance is asked of the others, since a weak spouse would fail it.
    while trusted and not judge.exhausted:
        sets = [[*unproven, *without(trusted, x)] for x in trusted]
        results = judge.questions.additive(trusted, target, sets)
        # Without degrees of freedom, the others merely happen to fix it on these rows.
        is_idle = (results[:, STATISTIC] == 0) & (results[:, DOF] != 0) | judge.is_negligible(
            results
        )
        if not len(idle := np.flatnonzero(is_idle & (results[:, HAS_POWER] > 0))):
            break
        trusted.pop(idle[-1])
    return trusted + shrink(judge, target, unproven, trusted)


def auto_by_tests(judge: Judge, target: Node) -> Found:
    """With no score, run STMB and add what its small sets hid: among many parents, each is weak."""
    found = stmb(judge, target)
    missed = grow(judge, target, found.members, judge.dependent(judge.outside(target), target))
    if not missed:
        return found
    members = shrink(judge, target, found.direct + missed + found.spouses)
    return assign_roles(judge, target, members, found.spouses)
