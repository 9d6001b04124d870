"""The default search: tests find the neighbourhood, and scores settle who is in the blanket.

Scores weigh whole graphs against each other, which finds weak spouses and rejects stand-ins better
than tests taken one at a time. Where no score speaks for the nodes near the target, the search is
corrected STMB.
"""

from .._scores import Score
from .averaging import Votes, average_graphs, parent_penalty
from .judge import Judge
from .nodes import Node, union, without
from .steps import Found, assign_roles, grow, shrink
from .stmb import stmb

_MOST_DEPENDENT = 48  # of the target's, strongest first
_MOST_NEAR = 8  # of each likely neighbour's
_MOST_ROUNDS = 3
_LIKELY_SHARE = 0.2


def auto(judge: Judge, target: Node, score: Score | None = None) -> Found:
    """Average graphs over the target's neighbourhood, then add what tests still find missing."""
    if score is None or not score.supports([target]):
        return _by_tests(judge, target)
    dependent = judge.dependent(judge.outside(target), target)
    region = [target, *dependent[:_MOST_DEPENDENT]]
    explored: list[Node] = []
    for _ in range(_MOST_ROUNDS):
        if not score.supports(region + dependent):
            return _by_tests(judge, target)
        votes = vote(judge, score, region)
        likely = without(votes.blanket(target, _LIKELY_SHARE).direct + dependent[:1], *explored)
        wider = union(region, *(_near(judge, target, x) for x in likely))
        if len(wider) == len(region):
            break
        region, explored = wider, explored + likely
    return settle(judge, target, score, votes)


def vote(judge: Judge, score: Score, region: list[Node]) -> Votes:
    """Average graphs over a region."""
    n_nodes = len(judge.nodes) if judge.rules.correction else 0
    return average_graphs(score, region, parent_penalty(judge.rules.alpha, max(n_nodes, 1)))


def settle(judge: Judge, target: Node, score: Score, votes: Votes) -> Found:
    """Take the majority's blanket, and grow it while some column still depends on the target."""
    direct, spouses = votes.blanket(target)
    missed = _missed(judge, target, direct + spouses)
    for x in without(votes.joined[target], *missed):
        share = votes.share(target, x)
        how_often = f"{'' if share > 0.5 else 'only '}{share:.0%}"
        judge.note(
            [x],
            f"is in the blanket in {how_often} of the graphs that fit best",
        )
    members = direct + missed + spouses
    if score.needs_confirming([target, *members]):
        members = shrink(judge, target, members)
    # Among graphs that fit alike, one may draw an edge where the columns are plainly independent.
    adjacent = without(members, *spouses)
    linked = judge.dependent(adjacent, target, among=1) or adjacent
    return Found(linked, without(members, *linked))


def _by_tests(judge: Judge, target: Node) -> Found:
    """Run STMB, then add what its small sets hid: among many parents, each one is weak."""
    direct, spouses = stmb(judge, target)
    if judge.exhausted or not (missed := _missed(judge, target, direct + spouses)):
        return Found(direct, spouses)
    return assign_roles(judge, target, shrink(judge, target, direct + missed + spouses), spouses)


def _missed(judge: Judge, target: Node, members: list[Node]) -> list[Node]:
    return grow(judge, target, members, judge.dependent(judge.outside(target), target))


def _near(judge: Judge, target: Node, neighbour: Node) -> list[Node]:
    """Return columns that may be the neighbour's other parents, or explain it away."""
    outside = judge.outside(target, [neighbour])
    alone = judge.dependent(outside, neighbour)
    beside_target = judge.dependent(outside, neighbour, [target])
    opened = judge.dependent(outside, target, [neighbour])
    return union(*(found[:_MOST_NEAR] for found in (alone, beside_target, opened)))
