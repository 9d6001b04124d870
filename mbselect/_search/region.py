"""Choose the nodes over which graphs are averaged, and read the blanket off those graphs."""

import math
from collections.abc import Sequence
from itertools import compress

from .._runtime.progress import announce
from .._scores import Score
from .._stats.power import LOG_P_OF_A_HINT
from ..ci._base import DOF, LOG_P
from .averaging import LEAST_PENALTY, Votes, average_graphs
from .judge import Judge
from .nodes import Node, pad, union, without
from .steps import Found
from .strength import nearest
from .whole_table import average_table

REGION = 48  # nodes; the cost of scoring grows as the square of this
_MOST_NEAR = 8  # relatives of each likely neighbour that may widen a region
_MOST_ROUNDS = 3  # of widening, which reach the spouses' own parents
_LIKELY_SHARE = 0.2  # of the graphs; well under half, since a region may still lack a witness
# With more members, a region has no room for the relatives that show which of them are children.
_MOST_SCORED_MEMBERS = REGION // 3 + 2


def vote(
    judge: Judge,
    score: Score,
    region: list[Node],
    is_whole_table: bool = False,
) -> Votes:
    """Average graphs over the nodes of a region that the score supports."""
    n_nodes = max(len(judge.questions.nodes) if judge.rules.correction else 0, score.fewest_rivals)
    # Minus the log prior odds of an edge: at alpha 0.01, a node expects two parents.
    penalty = max(math.log(n_nodes / (200 * judge.rules.alpha)), LEAST_PENALTY)
    nodes = [x for x in union(region, judge.forced) if score.supports([x])]
    nodes = without(nodes, *judge.questions.spans.nodes())
    announce(f"averaging graphs over {len(nodes)} columns")
    if is_whole_table and score.is_additive:
        n_pairs = math.comb(len(nodes), 2)  # so noise gets graphs no more often than alpha
        is_related = any(judge.dependent(judge.outside(x), x, (), n_pairs, True) for x in nodes)
        return average_table(score, nodes if is_related else [], penalty)
    return average_graphs(score, [] if judge.exhausted else nodes, penalty, judge.rules.seed)


def vote_around(
    judge: Judge, target: Node, score: Score, members: list[Node], others: Sequence[Node] = ()
) -> Votes:
    """Score the members together with the nearest relatives of each, and of the target."""
    if len(members) > _MOST_SCORED_MEMBERS or not score.supports([target, *members]):
        return Votes()
    outside = judge.outside(target, members)
    screens = [(outside, target, members), (outside, target, [])]
    relatives = nearest(
        judge.questions, screens + [(outside, x, [target]) for x in members], REGION
    )
    region = union([target], members, others, *zip(*relatives, strict=True))
    return vote(judge, score, region[:REGION])


def vote_ever_wider(judge: Judge, target: Node, score: Score, dependent: list[Node]) -> Votes:
    """Score the dependent nodes, and widen the region around those that the graphs favour."""
    region = [target, *dependent[:REGION]]
    explored: list[Node] = []
    for _ in range(_MOST_ROUNDS):
        votes = vote(judge, score, region)
        likely = votes.blanket(target, _LIKELY_SHARE).direct + dependent[:1]
        likely = without(likely, *explored, *judge.forced)
        wider = union(region, *(_near(judge, target, x) for x in likely if not judge.exhausted))
        if len(wider) == len(region):
            break
        region, explored = wider, explored + likely
    return votes


def _near(judge: Judge, target: Node, neighbour: Node) -> list[Node]:
    """Return nodes that may be the neighbour's other parents, or explain it away."""
    outside = judge.outside(target, [neighbour])
    screens = [
        (outside, neighbour, []),
        (outside, neighbour, [target]),
        (outside, target, [neighbour]),
    ]
    return union(*(found[:_MOST_NEAR] for found in judge.dependent_in(screens)))


def elected(judge: Judge, target: Node, score: Score, votes: Votes) -> Found:
    """Return the graphs' members that may be believed."""
    direct, spouses = (without(nodes, *judge.forced) for nodes in votes.blanket(target))
    voted = direct + spouses
    if judge.forced and voted:  # the graphs may have chosen a forced node's copy in its place
        voted = list(compress(voted, judge.questions.additive(voted, target)[:, DOF] != 0))
    for x in votes.joined[target]:
        share = votes.share(target, x)
        how_often = f"{'' if x in voted else 'only '}{share:.0%}"
        judge.note([x], f"is in the blanket in {how_often} of the graphs that fit best")
    if score.is_additive:
        voted = without(voted, *_screened_off(judge, target, votes, voted))
    return Found([x for x in direct if x in voted], [x for x in spouses if x in voted])


def _screened_off(judge: Judge, target: Node, votes: Votes, voted: list[Node]) -> list[Node]:
    """Return the members whose neighbours close their link to the target, where a child opens it.

    Such nodes come with a parent that the graphs took for a child.
    """
    if len(voted) < 2 or judge.exhausted:
        return []
    others = [without(voted, x) for x in voted]
    strangers = [without(voted, x, *votes.neighbours(x)) for x in voted]
    closed, opened = (
        judge.questions.additive(voted, target, pad(sets))[:, LOG_P] for sets in (others, strangers)
    )
    # The first level is lenient, since the graphs speak for the member.
    return list(
        compress(voted, (closed > LOG_P_OF_A_HINT) & (opened < judge.log_level(len(voted))))
    )
