"""The chance that each node is in the blanket.

Each node's test gives it a first chance. The likely nodes then contest the places in the target's
regression, and graphs add the weak children and spouses, which show in other columns' models.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .._model.posterior import Prior
from .._typing import Bools, Floats, Ints
from ..ci._base import DOF, HAS_POWER, LOG_P
from .averaging import MOST_MEAN_PARENTS, Votes
from .contest import LOG_P_OF_A_CHANCE, Arena, Contest, Rivalry, bearable
from .judge import Judge
from .nodes import Node, Nodes, each_left_out

# Chains over graphs stick, so their shares are too sure. A node that only the graphs speak for is
# a member about nine times in ten if all of them have it, and one in four if two thirds do.
_MOST_BY_GRAPHS, _SHARE_POWER = 0.9, 3
# Graphs with more parents for each node are ever more likely to be mimicking hidden causes.
_SPARSE_MEAN_PARENTS = 2.5
_FALSE_RELATIONS = 0.2  # lenient, since the nodes that pass are then weighed


class Chances(NamedTuple):
    """By position: each node's chance, and whether it shows too little ever to be kept."""

    probabilities: Floats
    is_negligible: Bools
    rivalries: list[Rivalry]


def weigh(
    judge: Judge,
    target: Node,
    members: list[Node],
    outside: Ints,
    votes: Votes,
    arena: Arena | None,
    screened: tuple[Ints, Floats],
    n_columns: int,
) -> Chances:
    """Weigh a search's members and some nodes `outside`; without an `arena`, by tests alone.

    Columns that were `screened` out come with the log p-values of the screen's rough tests.
    """
    members = judge.ranked(members, target)
    prior = Prior.of(len(members), judge.n_candidates)
    chances, is_negligible = np.zeros(n_columns), np.zeros(n_columns, bool)
    chances[screened[0]], is_negligible[screened[0]] = prior.chance(screened[1]), True
    if len(outside):
        looks = judge.questions.looks(outside, target, bearable(judge, members))
        if (is_hinted := looks[:, LOG_P] < LOG_P_OF_A_CHANCE).any():
            looks[is_hinted] = judge.questions.results(outside[is_hinted], target, members)
        is_negligible[outside] = judge.is_negligible(outside, looks)
        # What the members determine, such as a copy of one, is not needed beside them.
        is_open = (looks[:, DOF] != 0) | (looks[:, HAS_POWER] == 0)
        outside = outside[is_open]
        chances[outside] = prior.chance(looks[is_open, LOG_P])

    contest = arena and Contest(judge, target, members, outside, arena)
    if contest:
        contest.run(prior, np.random.RandomState(judge.rules.seed))
        chances[list(contest.chances)] = list(contest.chances.values())
    elif members:
        looks = judge.questions.measures(members, target, each_left_out(members))
        chances[members] = prior.chance(looks[:, LOG_P])

    by_graphs = _by_graphs(votes, target, [*members, *outside.tolist()], judge.forced)
    raised = chances.copy()
    for x, chance in by_graphs.items():
        # A chain that has stuck with one of several rivals speaks only for them all.
        rivals = [z for z in contest.rivals_of(x) if by_graphs.get(z, 0) < 0.5] if contest else []
        raised[x] += max(1 - chances[[x, *rivals]].sum(), 0) * chance
    rivalries = [
        Rivalry(
            nodes,
            float(np.clip(chance + (raised - chances)[[*nodes]].sum(), raised[[*nodes]].max(), 1)),
        )
        for nodes, chance in (contest.rivalries if contest else ())
    ]
    return Chances(raised, is_negligible, rivalries)


def related(judge: Judge, target: Node, nodes: Ints) -> Ints:
    """Return the nodes that Benjamini and Hochberg's screen finds related to the target."""
    if not len(nodes):
        return nodes
    log_p = judge.questions.measures(nodes, target)[:, LOG_P]
    ordered, ranks = np.sort(log_p), np.arange(1, len(nodes) + 1)
    passing = ordered[ordered <= np.log(_FALSE_RELATIONS * ranks / len(nodes))]
    found: Ints = nodes[log_p <= passing.max(initial=-np.inf)]
    return found


def _by_graphs(votes: Votes, target: Node, nodes: list[Node], forced: Nodes) -> dict[Node, float]:
    """Return the chance that the graphs give each of some nodes; near-copies divide theirs."""
    n_parents = votes.mean_parents([target, *votes.blanket(target).members])
    trust = np.interp(n_parents, [_SPARSE_MEAN_PARENTS, MOST_MEAN_PARENTS], [_MOST_BY_GRAPHS, 0])
    originals = {x: votes.original_of.get(x, x) for x in nodes}
    n_alike, spoken_for = Counter(originals.values()), {votes.original_of.get(x, x) for x in forced}
    return {
        x: float(trust) * votes.share(target, original) ** _SHARE_POWER / n_alike[original]
        for x, original in originals.items()
        if original in votes.joined[target] and original not in spoken_for
    }
