"""The default search: a model of the target, graphs around it, and tests.

The model finds the columns that predict the target, alone or together, and drops those that were
only derived from them. Graphs add the weak children and spouses, which show in other columns'
models. Tests have the last word: the blanket is grown until no other node depends on the target.
So it is exact under a perfect test.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from .._scores import Score
from .._scores.confirmed import JointScore
from .._stats.power import LOG_P_OF_A_HINT
from ..ci._base import DOF, HAS_POWER, LOG_P, STATISTIC
from .averaging import Votes
from .judge import Judge
from .modelled import TargetModel
from .nodes import Node, union, without
from .region import REGION, elected, unborne, vote_around, vote_ever_wider
from .steps import Found, assign_roles, grow, shrink
from .stmb import stmb

# In log likelihood for each row. Where one column's joint terms leave the target a quarter less
# variance, additive families are so far off that they draw more false edges than weak true ones.
_MOST_JOINT_GAIN = 0.15


def auto(
    judge: Judge, target: Node, score: Score, model: TargetModel | None
) -> tuple[Found, Votes]:
    """Fit the target's model, average graphs around it, and let tests complete the blanket.

    Also return the graphs' votes, if they can be believed without tests.
    """
    dependent = judge.dependent(judge.outside(target), target)
    if judge.exhausted or not (dependent or model):
        return Found(dependent, []), Votes()
    score = score.suited_to([target, *dependent[:REGION]])
    if dependent and not score.is_additive:
        # Tables of counts see more of categories than a model does, so it only proposes.
        votes = vote_ever_wider(judge, target, score, dependent)
        proposed = model.search_beside(votes.blanket(target).members, dependent) if model else []
        found = settle(judge, target, score, votes, proposed)
    else:
        found, votes = _by_regression(judge, target, score, model, dependent)
    return found, Votes() if score.needs_confirming([target, *votes.joined[target]]) else votes


def _by_regression(
    judge: Judge,
    target: Node,
    score: Score,
    model: TargetModel | None,
    dependent: list[Node],
) -> tuple[Found, Votes]:
    # A regression bears a large set, so growing shows at once where the blanket lies.
    grown = grow(judge, target, [], dependent, glancing=True) if dependent else []
    if judge.exhausted:
        return Found(union(grown, dependent), []), Votes()
    if model is None:
        votes = vote_around(judge, target, score, grown)
        return settle(judge, target, score, votes), votes
    fitted = model.search(grown)
    if not fitted and not dependent:  # so noise gives a member no more often than alpha
        return Found([], []), Votes()
    # The model is one of the target's mean, so it drops what tells only about the spread.
    unfitted = judge.dependent(without(grown, *fitted), target, fitted, len(judge.questions.nodes))
    members = fitted + shrink(judge, target, unfitted, fitted)
    votes, gains = Votes(), model.joint_gains()
    if score.is_additive and gains.max() < _MOST_JOINT_GAIN * score.n_rows:
        votes = vote_around(judge, target, JointScore(score, target, gains), members)
    return settle(judge, target, score, votes, members, model), votes


def settle(
    judge: Judge,
    target: Node,
    score: Score,
    votes: Votes,
    proposed: Sequence[Node] = (),
    model: TargetModel | None = None,
) -> Found:
    """Join the graphs' blanket with the proposed nodes, grow it by tests, and shrink it.

    Without a `model` to vouch for them, proposed nodes are ones that act together.
    """
    voted = elected(judge, target, score, votes)
    if model:  # graphs over a region can lack a common cause that a whole table's would have
        voted = Found(voted.direct, without(voted.spouses, *unborne(judge, target, votes, voted)))
    if model and model.partners_among(proposed):
        voted = _shown_beside(judge, target, votes, voted, list(proposed))
    members = union(voted.members, proposed)
    if not model:
        suspects = judge.suspects(judge.outside(target), target)
        members += grow(judge, target, members, suspects, glancing=True)
    members = _shrink(judge, target, score, members, votes, voted.members, model)
    # The tests see more than first looks do, and they give the dropped nodes their reasons.
    may_have_missed = judge.questions.has_first_look or model
    if may_have_missed and (missed := grow(judge, target, members, proving=True)):
        members = _shrink(judge, target, score, members + missed, votes, voted.members, model)
    if judge.exhausted:
        return Found(union(members, judge.suspects(judge.outside(target), target)), [])
    if voted.members:
        # Among graphs that fit alike, one may draw an edge where the nodes are plainly independent.
        adjacent = without(members, *voted.spouses)
        direct = judge.dependent(adjacent, target, among=1) or adjacent
    else:
        direct = assign_roles(judge, target, members, glancing=True).direct
    # A column that tells only with a partner is no spouse, unless the graphs have found its child.
    joint = model.partners_among([*members, *judge.forced]) if model else proposed
    direct = union(direct, (x for x in without(members, *voted.spouses) if x in joint))
    return Found(direct, without(members, *direct))


def _shown_beside(
    judge: Judge, target: Node, votes: Votes, voted: Found, members: list[Node]
) -> Found:
    """Drop the neighbours that add nothing to members with joint terms, and their spouses.

    To additive families, a column that is derived from the same members looks like a child.
    """
    new = without(voted.direct, *members)
    log_p = judge.questions.results(new, target, members)[:, LOG_P]
    idle = list(compress(new, log_p > LOG_P_OF_A_HINT))
    direct = without(voted.direct, *idle)
    spouses = [x for x in voted.spouses if not idle or set(votes.neighbours(x)) & set(direct)]
    return Found(direct, spouses)


def _shrink(
    judge: Judge,
    target: Node,
    score: Score,
    members: list[Node],
    votes: Votes,
    voted: list[Node],
    model: TargetModel | None,
) -> list[Node]:
    """Have tests confirm the members that neither the graphs nor the model can vouch for."""
    # The graphs spoke for a node and its near-copies together, so beside one it has no vote.
    for x in sorted({votes.original_of.get(x, -1) for x in [*members, *judge.forced]} & {*members}):
        if judge.separated(x, target, without(members, x), among=len(judge.questions.nodes)):
            members = without(members, x)
    nodes = [target, *members]
    is_trusted = score.supports(nodes) and not score.needs_confirming(nodes)
    by_graphs = [x for x in members if x in voted and is_trusted]
    by_model = model.vouches_for(members) if model else []
    judge.note(without(by_model, *voted), "is needed by the fitted model of the target")
    by_graphs = without(by_graphs, *by_model)
    unproven = without(members, *by_graphs, *by_model)
    trusted = _drop_idle(judge, target, by_graphs, by_model + unproven) + by_model
    return trusted + shrink(judge, target, unproven, trusted)


def _drop_idle(judge: Judge, target: Node, voted: list[Node], others: list[Node]) -> list[Node]:
    """Drop each of the graphs' members that adds exactly nothing, or less than the least effect.

    No test of significance is asked for, since a weak spouse would fail it.
    """
    left = list(voted)
    while left and not judge.exhausted:
        looks = judge.questions.looks(left, target, [[*others, *without(left, x)] for x in left])
        # Without degrees of freedom, the others merely happen to fix it on these rows.
        is_idle = ((looks[:, STATISTIC] == 0) & (looks[:, DOF] != 0)) | judge.is_negligible(
            left, looks
        )
        if not len(idle := np.flatnonzero(is_idle & (looks[:, HAS_POWER] > 0))):
            break
        left.pop(idle[-1])
    return left


def auto_by_tests(judge: Judge, target: Node) -> Found:
    """With no score, run STMB and add what its small sets hid: among many parents, each is weak."""
    found = stmb(judge, target)
    missed = grow(judge, target, found.members, judge.suspects(judge.outside(target), target))
    if not missed:
        return found
    members = shrink(judge, target, found.direct + missed + found.spouses)
    return assign_roles(judge, target, members, found.spouses)
