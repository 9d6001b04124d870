"""Put all nodes in an order of which every prefix is a good set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._stats.power import LOG_P_OF_A_HINT
from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import DOF, EFFECT_SIZE, HAS_POWER, LOG_P, net_effects, upper_bounds
from .evidence import Evidence
from .judge import Judge
from .nodes import Node
from .probabilities import Chances

_MOST_STEPS = 48  # each costs a batch of tests, with a larger set than the last
_STEPS_PAST, _FEWEST_STEPS = 4, 10  # past the selection, and in all; short lists are asked for most
_CONTENDERS = 4  # for each step past the selection
_DEAR_DOF = 256  # a step given so many levels costs more than a search, and noise is not worth it


@dataclass
class Ranking:
    """Nodes from the first to the last, and the bits that some add to those before them."""

    order: list[Node] = field(default_factory=list)
    scores: dict[Node, float] = field(default_factory=dict)


class Tiers(NamedTuple):
    """The nodes whose place is decided. All others come between the `padding` and the `spare`."""

    forced: list[Node]
    members: list[Node]
    undecided: list[Node]
    padding: list[Node]
    spare: list[Node]


def rank(judge: Judge, target: Node, tiers: Tiers, evidence: Evidence, n_wanted: int) -> Ranking:
    """Order each tier by forward selection, unless the fitted model has ordered the members.

    What a node adds to the blanket is mostly chance, so from there on the most that it may add is
    weighed by what it tells alone, and by its probability. After a few such steps the rest follow
    by that weight alone.
    """
    ranking, by_model = Ranking(), evidence.joint.in_order if evidence.joint else {}
    # Only the default search weighs every node, and on tables of counts the rest go by pairs.
    is_regressed = judge.questions.has_first_look
    chances = evidence.chances if evidence.shortfalls is not None and is_regressed else None

    def append(tier: list[Node], is_proven: bool) -> None:
        nodes, weights = _by_strength(judge, target, tier, None if is_proven else chances)
        idle = _select_forward(
            judge, target, ranking, nodes, None if is_proven else weights, _MOST_STEPS
        )
        ranking.order += idle

    append(tiers.forced, is_proven=True)
    if by_model and by_model.keys() == set(tiers.members):
        ranking.order += by_model
        ranking.scores |= by_model
    else:
        append(tiers.members, is_proven=True)
    append(tiers.undecided, is_proven=False)
    for node in tiers.padding:
        append([node], is_proven=True)

    outside = judge.outside(target, ranking.order + tiers.spare)
    others, strengths = _by_strength(judge, target, outside, chances)
    n_steps = min(max(len(ranking.order) + _STEPS_PAST, _FEWEST_STEPS, n_wanted), _MOST_STEPS)
    size = min(_CONTENDERS * max(n_steps - len(ranking.order), 0), np.count_nonzero(strengths))
    if size and not is_regressed:  # counting is so quick that idle steps would show
        log_p = judge.questions.measures(others[:size], target)[:, LOG_P]
        related = np.flatnonzero(log_p < LOG_P_OF_A_HINT - np.log(len(others)))
        size = max(related.max(initial=-1) + 1, _CONTENDERS * (n_wanted - len(ranking.order)))
    # Tables of counts bear no large set, and pay dearly for one.
    select = _select_forward if is_regressed else _select_by_pairs
    idle = select(judge, target, ranking, others[:size], strengths[:size], n_steps)
    ranking.order += others[size:].tolist() + idle + tiers.spare
    return ranking


def _by_strength(
    judge: Judge, target: Node, nodes: Sequence[Node] | Ints, chances: Chances | None
) -> tuple[Ints, Floats]:
    """Sort nodes by the bits that each tells alone, times any probability that it has."""
    if not len(nodes):
        return np.empty(0, np.int64), np.empty(0)
    strengths = _bits(judge.questions.measures(nodes, target))
    if chances:
        strengths = np.maximum(strengths, 1e-9) * chances.probabilities[nodes]
    order = np.argsort(-(strengths := rounded(strengths)), kind="stable")
    return np.asarray(nodes)[order], np.maximum(strengths[order], 0)


def _select_forward(
    judge: Judge,
    target: Node,
    ranking: Ranking,
    nodes: Ints,
    strengths: Floats | None,
    n_steps: int,
) -> list[Node]:
    """Append the node that adds most until the ranking has `n_steps`, and then the rest.

    Return, instead of appending them, the nodes that those before them determine.
    """
    is_left, merits = np.ones(len(nodes), bool), np.zeros(len(nodes))
    idle: list[Node] = []
    while is_left.any() and len(ranking.order) < n_steps and not judge.exhausted:
        left = np.flatnonzero(is_left)
        results = judge.questions.measures(nodes[left], target, ranking.order)
        has_power = (results[:, HAS_POWER] > 0) | (not ranking.order)
        if not has_power.any():  # nor will it have with a larger set
            break
        gains, is_idle = _bits(results) * has_power, has_power & (results[:, DOF] == 0)
        merits[left] = rounded(
            gains if strengths is None else upper_bounds(results) * strengths[left]
        )
        best = np.where(is_idle, -np.inf, merits[left]).argmax()
        if not is_idle[best]:
            ranking.order.append(int(nodes[left[best]]))
            is_measured = not np.isnan(results[best, EFFECT_SIZE])
            ranking.scores[ranking.order[-1]] = max(float(gains[best]), 0.0) if is_measured else 0.0
        idle += nodes[left[is_idle]].tolist()
        is_left[left[is_idle]] = is_left[left[best]] = False
        is_dear = results[best, DOF] > _DEAR_DOF and results[best, LOG_P] > LOG_P_OF_A_HINT
        if is_dear and strengths is not None:
            break
    ranking.order += nodes[is_left][np.argsort(-merits[is_left], kind="stable")].tolist()
    return idle


def _select_by_pairs(
    judge: Judge, target: Node, ranking: Ranking, nodes: Ints, strengths: Floats, n_steps: int
) -> list[Node]:
    """Do the same by the least that a node adds to any one before it (Fleuret 2004)."""
    merits, unseen = strengths, list(ranking.order)
    while len(nodes) and len(ranking.order) < n_steps and not judge.exhausted:
        for looks in judge.questions.looks_at([(nodes, target, [x]) for x in unseen]):
            merits = np.minimum(
                merits, np.where(looks[:, DOF] == 0, -np.inf, rounded(_bits(looks)))
            )
        if merits[best := merits.argmax()] == -np.inf:
            break
        ranking.order += (unseen := [int(nodes[best])])
        nodes, merits = np.delete(nodes, best), np.delete(merits, best)
    is_idle = merits == -np.inf
    ranking.order += nodes[~is_idle][np.argsort(-merits[~is_idle], kind="stable")].tolist()
    idle: list[Node] = nodes[is_idle].tolist()
    return idle


def _bits(results: Floats) -> Floats:
    """Return effects net of chance; for a test that reports none, something in the same order."""
    effects = net_effects(results)
    return np.where(np.isnan(effects), np.minimum(-results[:, LOG_P], 1e300), effects)
