"""The default search: a regression of the target, or tables of counts; and graphs around it.

Among numbers, the regression finds the columns that predict the target, alone or together. Among
categories, graphs scored on counts do, and tests complete them. Either way the graphs add the weak
children and spouses, which show only in other columns' models. With any other test the search is
STMB, grown until no other node depends on the target, and so is exact under a perfect test.

A node's inclusion probability is the greatest that the regression, the tests or the graphs give it.
Its adjusted p-value is the lesser of its p-value times the number of nodes, and of the alpha at
which its posterior odds would reach a fixed bar, where alpha scales the prior odds.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
from scipy.special import expit, ndtri_exp

from .._graphs import Score
from .._graphs.regression import RegressionScore
from .._regression.penalty import LINE_COST, entry_cost
from .._stats.significance import LINEAR_SHARE, bonferroni_divisor, log_chi2_tail
from .._typing import Bools, Floats
from ..ci._base import DOF, HAS_POWER, LOG_P, STATISTIC
from .evidence import Evidence
from .graphs import Graphs, graphs_around
from .nodes import Node, each_left_out, union, without
from .regression import Regression, sampled_design
from .steps import Found, assign_roles, grow, shrink
from .stmb import stmb
from .tester import CITester

_MOST_TYPED = 48  # of the columns that depend on the target, which choose the score
_SEEDS = 12  # of the same, around which a region starts
# At the search's own level, these odds keep a node as its p-value would. Noise reaches them about
# as seldom. Another level multiplies the prior odds.
_ODDS_TO_JOIN = 19.0
_LEAST_SHARE = 0.05  # of the graphs; less is the sum of many edges' small probabilities
_MOST_ODDS = 1e3  # no model is right enough for more


def auto(tester: CITester, target: Node, score: Score | None) -> Evidence:
    """Search by the method that suits the columns that depend on the target."""
    questions, outside = tester.questions, tester.outside(target)
    dependent = tester.dependent(outside, target, additive=True)
    if tester.exhausted or not len(outside):
        return Evidence(Found(dependent, []))
    if score and questions.is_plain:
        score = score.suited_to([target, *(dependent[:_MOST_TYPED] or outside.tolist())])
        if questions.omits_rows or not (score.is_additive or questions.table.is_continuous(target)):
            return _by_tests(tester, target, score, dependent)
    return _by_regression(tester, target, score if isinstance(score, RegressionScore) else None)


def _by_regression(tester: CITester, target: Node, score: RegressionScore | None) -> Evidence:
    """Let the regression lead. The graphs add children and spouses, if they clearly fit better."""
    regression = Regression(tester, target)
    mean, statistics = regression.mean, regression.strongest("statistics")
    tester.questions.charge(regression.n_tests)
    log_p = log_chi2_tail(statistics, np.ones(len(statistics))) - math.log(LINEAR_SHARE)
    # In `pooled`, a member also has the probabilities of its near-copies.
    probabilities, pooled = map(regression.strongest, ("probabilities", "pooled_probabilities"))
    graphs, is_in_graphs = Graphs(), np.zeros(len(pooled), bool)

    def members_of(log_adjusted: Floats) -> list[Node]:
        kept = np.flatnonzero(log_adjusted <= np.log(tester.rules.alpha)).tolist()
        return union((x for x in mean.path if x in kept), kept)

    members = members_of(log_adjusted_p(tester, log_p, probabilities, is_in_graphs))
    if score and members and not mean.selection.model.is_exact:
        score = score.beside(target, mean.selection.model)
        graphs = graphs_around(tester, score, target, members, regression.beyond_graphs())
        # A chain that has stuck with one node of a credible set speaks only for them all.
        copies = {graphs.original_of.get(x, target) for x in members}
        in_graphs = by_graphs(tester, target, graphs, _in_credible_sets(regression) | copies)
        added, is_in_graphs = (in_graphs - probabilities).clip(0), in_graphs > 0.5
        probabilities, pooled = probabilities + added, np.minimum(pooled + added, 1)
    log_adjusted = log_adjusted_p(tester, log_p, probabilities, is_in_graphs)
    least = 2 * math.log(2) * regression.design.n_rows * tester.rules.min_effect
    log_adjusted[statistics < least], pooled[statistics < least] = np.inf, 0

    # A member that tells nothing alone, and is in no interaction, is a spouse.
    members, interactions = members_of(log_adjusted), regression.interactions
    alone = tester.dependent(members, target, (), bonferroni_divisor(len(members)), additive=True)
    alone += tester.questions.spans.nodes_of(own.column for own in mean.selection.factors)
    joint = regression.joint_nodes(tester)
    spouses = union(without(members, *alone, *joint), graphs.blanket(target, 0).spouses)
    return Evidence(
        Found(without(members, *spouses), [x for x in members if x in spouses]),
        log_adjusted,
        probabilities,
        pooled,
        mean.credible_sets,
        interactions,
        mean.selection.unsearched,
        regression=regression,
        unrestricted_fit=regression,
    )


def _in_credible_sets(regression: Regression) -> set[Node]:
    return {x for nodes, _ in regression.mean.credible_sets for x in nodes}


def _by_tests(tester: CITester, target: Node, score: Score, dependent: list[Node]) -> Evidence:
    """Let the regression only propose: counts see more of categories, and it omits no rows."""
    is_scored = bool(dependent) and not score.is_additive
    graphs = graphs_around(tester, score, target, dependent[:_SEEDS]) if is_scored else Graphs()
    held, design = without(graphs.blanket(target).members, *tester.forced), sampled_design(tester)
    unrestricted_fit = regression = Regression(tester, target, held, design=design)
    nodes_of = tester.questions.spans.nodes_of
    joint = regression.joint_nodes(tester)
    has_numbers = score.is_additive or tester.questions.regresses
    proposed = regression.mean.path if has_numbers else without(joint, *dependent)
    tester.distrust_additive(joint, target)
    if proposed and not has_numbers:  # picked from all the nodes, they must pass among so many
        others = each_left_out(union(held, proposed), proposed)
        results = tester.questions.results(proposed, target, others)
        proposed = list(compress(proposed, tester.rejects(results, len(tester.questions.nodes))))
    found = complete_blanket(tester, target, score, graphs, proposed, joint)
    if tester.exhausted:
        return Evidence(found)
    members, unsearched = found.members, regression.mean.selection.unsearched
    if set(members) != set(regression.mean.path):
        start = [
            own for own in regression.interactions if not without(nodes_of(own.columns), *members)
        ]
        regression = Regression(tester, target, members, False, start, design)

    results, mean = tests_given(tester, target, members), regression.mean
    own = np.maximum(
        mean.probabilities, by_tests(results, len(members), len(tester.outside(target)))
    )
    for nodes, _ in mean.credible_sets:
        own[list(nodes)] = mean.probabilities[list(nodes)]
    own = np.maximum(own, by_graphs(tester, target, graphs, _in_credible_sets(regression)))
    pooled = (own + mean.pooled_probabilities - mean.probabilities).clip(0, 1)
    is_member = np.isin(np.arange(len(own)), members)
    log_adjusted = log_adjusted_p(tester, results[:, LOG_P] * results[:, HAS_POWER], own, is_member)
    # The tests and the graphs have the last word at the search's own level.
    level = math.log(tester.rules.alpha)
    log_adjusted = np.where(
        is_member, np.minimum(log_adjusted, level), np.maximum(log_adjusted, level + 1e-9)
    )
    is_negligible = tester.is_negligible(results) & ~is_member
    log_adjusted[is_negligible], pooled[is_negligible] = np.inf, 0
    return Evidence(
        found,
        log_adjusted,
        own,
        pooled,
        mean.credible_sets,
        regression.interactions,
        unsearched,
        unrestricted_fit=unrestricted_fit,
    )


def complete_blanket(
    tester: CITester,
    target: Node,
    score: Score,
    graphs: Graphs,
    proposed: Sequence[Node] = (),
    joint: Sequence[Node] = (),
) -> Found:
    """Join the graphs' blanket with the proposed nodes, grow it by tests, and shrink it.

    The `joint` nodes act together with others, and so are no spouses unless the graphs say so.
    """
    from_graphs = Found(*(unforced(tester, target, nodes) for nodes in graphs.blanket(target)))
    members = union(from_graphs.members, proposed)
    suspects = tester.dependent(tester.outside(target), target, additive=True)
    level = tester.log_level(len(tester.questions.nodes))
    members += grow(
        tester, target, members, suspects, not score.may_miss_product(target, members, level)
    )
    members = _shrink(tester, target, score, members, graphs, from_graphs.members, joint)
    if tester.exhausted:
        return Found(union(members, suspects), [])
    if from_graphs.members:
        # Among graphs that fit alike, one may draw an edge where the nodes are plainly independent.
        adjacent = without(members, *from_graphs.spouses)
        direct = tester.dependent(adjacent, target, among=1, additive=True) or adjacent
    else:
        direct = assign_roles(tester, target, members).direct
    direct = union(direct, (x for x in without(members, *from_graphs.spouses) if x in joint))
    return Found(direct, without(members, *direct))


def _shrink(
    tester: CITester,
    target: Node,
    score: Score,
    members: list[Node],
    graphs: Graphs,
    from_graphs: list[Node],
    joint: Sequence[Node],
) -> list[Node]:
    """Have tests confirm the members that the graphs cannot vouch for."""
    # The graphs spoke for a node and its near-copies together, so beside one a test decides.
    for x in sorted(
        {graphs.original_of.get(x, -1) for x in [*members, *tester.forced]} & {*members}
    ):
        if tester.separated(x, target, without(members, x), among=len(tester.questions.nodes)):
            members = without(members, x)
    nodes = [target, *members]
    is_trusted = score.supports(nodes).all() and not score.needs_confirming(nodes)
    trusted = [
        x for x in members if x in from_graphs and is_trusted and not tester.questions.omits_rows
    ]
    if tester.questions.regresses and not tester.questions.omits_rows:
        trusted = union(trusted, (x for x in members if x in joint))  # as its test would say again
    unproven = without(members, *trusted)
    # No test of significance is asked of the others, since a weak spouse would fail it.
    while trusted and not tester.exhausted:
        sets = [[*unproven, *without(trusted, x)] for x in trusted]
        results = tester.questions.additive(trusted, target, sets)
        # Without degrees of freedom, the others merely happen to fix it on these rows.
        is_idle = (results[:, STATISTIC] == 0) & (results[:, DOF] != 0) | tester.is_negligible(
            results
        )
        if not len(idle := np.flatnonzero(is_idle & (results[:, HAS_POWER] > 0))):
            break
        trusted.pop(idle[-1])
    return trusted + shrink(tester, target, unproven, trusted)


def stmb_grown(tester: CITester, target: Node) -> Found:
    """With no score, run STMB and add what its small sets hid: among many parents, each is weak."""
    found = stmb(tester, target)
    missed = grow(tester, target, found.members, tester.dependent(tester.outside(target), target))
    if not missed:
        return found
    members = shrink(tester, target, found.direct + missed + found.spouses)
    return assign_roles(tester, target, members, found.spouses)


def log_adjusted_p(
    tester: CITester, log_p: Floats, probabilities: Floats, is_in_graphs: Bools
) -> Floats:
    """Return the least alpha that keeps each node: for its p-value, or for its probability.

    A node that the graphs speak for needs only even odds, since a weak spouse passes no test.
    """
    log_alpha = math.log(tester.rules.alpha)
    adjusted = log_p + log_alpha - tester.log_level(len(tester.questions.nodes) - 1)
    probabilities = probabilities.clip(1e-300, 1 - 1 / _MOST_ODDS)
    against = np.log1p(-probabilities) - np.log(probabilities)
    log_adjusted: Floats = np.minimum(
        adjusted, log_alpha + against + math.log(_ODDS_TO_JOIN) * ~is_in_graphs
    )
    return log_adjusted


def tests_given(tester: CITester, target: Node, members: list[Node]) -> Floats:
    """Test every node given the members besides it, or as many of them as the rows bear."""
    results = np.zeros((len(tester.questions.table.labels), 6))
    prefixes = (members[:size] for size in range(len(members), -1, -1))
    if len(outside := tester.outside(target, members)):
        given = next(filter(tester.questions.can_condition_on, prefixes))
        results[outside] = tester.questions.additive(outside, target, given)
    if members:
        results[members] = tester.questions.additive(members, target, each_left_out(members))
    return results


def by_tests(results: Floats, n_members: int, n_candidates: int) -> Floats:
    """Return the probability that a line would have with each test's p-value."""
    z = ndtri_exp(results[:, LOG_P].clip(-700, 0) - math.log(2))
    probabilities = expit((z * z - LINE_COST - entry_cost(n_members, n_candidates)) / 2)
    return np.where((results[:, DOF] != 0) & (results[:, HAS_POWER] > 0), probabilities, 0)


def by_graphs(tester: CITester, target: Node, graphs: Graphs, barred: Iterable[Node]) -> Floats:
    """Return the probability that the graphs give each node but some, and note it as a reason."""
    probabilities, shares = (
        np.zeros(len(tester.questions.table.labels)),
        graphs.probabilities(target),
    )
    for x in unforced(tester, target, [x for x in shares if shares[x] > _LEAST_SHARE]):
        probabilities[x] = shares[x]
        how_often = f"{'' if shares[x] > 0.5 else 'only '}{shares[x]:.0%}"
        tester.note([x], f"is in the blanket in {how_often} of the graphs that fit best")
    probabilities[list(barred)] = 0
    return probabilities


def unforced(tester: CITester, target: Node, nodes: list[Node]) -> list[Node]:
    """Leave out the forced nodes, and any copy that the graphs have taken in the place of one."""
    nodes = without(nodes, *tester.forced)
    if tester.forced and nodes:
        return list(compress(nodes, tester.questions.additive(nodes, target)[:, DOF] != 0))
    return nodes
