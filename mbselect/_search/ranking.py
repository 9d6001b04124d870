"""Rank all nodes so that every prefix is a good set.

Forced nodes come first, then the blanket, the undecided and the rest. With a regression, members
follow the reverse of its backward elimination, and others their marginal information times their
inclusion probability. Without one, the order is that of conditional mutual information maximisation
(Fleuret 2004). A node's score is what it adds to those before it, in bits, net of chance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._stats.significance import LOG_P_OF_A_HINT
from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import DOF, HAS_POWER, LOG_P, net_effects
from .nodes import Node, pad, union, without
from .regression import Regression
from .tester import CITester

_MOST_STEPS = 48  # each costs a batch of tests
_STEPS_PAST, _FEWEST_STEPS = 4, 10  # past the selection, and in all; short lists are asked for most
_CANDIDATES = 4  # for each step


class Ranking(NamedTuple):
    """Nodes from the first to the last, and the bits that some add to those before them."""

    order: list[Node]
    scores: dict[Node, float]


class Tiers(NamedTuple):
    """The nodes whose place is decided. All others come between the `padding` and the `spare`."""

    forced: list[Node]
    members: list[Node]
    undecided: list[Node]
    padding: list[Node]
    spare: list[Node]


def rank(
    tester: CITester, target: Node, tiers: Tiers, regression: Regression | None, n_wanted: int
) -> Ranking:
    """Order each tier by the regression, which has a path and probabilities; or else by tests."""
    others = tester.outside(target, union(*tiers)).tolist()
    n_chosen = sum(map(len, tiers[:-1]))
    n_steps = min(max(n_chosen + _STEPS_PAST, _FEWEST_STEPS, n_wanted), _MOST_STEPS)
    order: list[Node] = []
    for tier in (*tiers[:-1], others):
        nodes, strengths = _by_strength(tester, target, tier, regression)
        # Padding is no part of the regression, so tests must see that it does not repeat itself.
        if regression and not (tier is others and len(order) < n_wanted):
            path = regression.mean.path if tier is tiers.members else []
            order += union((x for x in path if x in tier), nodes.tolist())
            continue
        size = _CANDIDATES * max(n_steps - len(order), 0)
        # Counting is so quick that idle steps would show.
        if tier is others and size and len(nodes):
            log_p = tester.questions.additive(nodes[:size], target)[:, LOG_P]
            related = np.flatnonzero(log_p < LOG_P_OF_A_HINT - np.log(len(others)))
            size = max(related.max(initial=-1) + 1, _CANDIDATES * (n_wanted - len(order)))
        unseen = [] if regression else list(order)  # its probabilities allow for those
        idle = _select(tester, target, order, unseen, nodes[:size], strengths[:size], n_steps)
        order += nodes[size:].tolist() + idle
    measured = order[: min(n_steps if regression else n_chosen, _MOST_STEPS)]
    return Ranking(order + tiers.spare, _scores(tester, target, measured, regression))


def _by_strength(
    tester: CITester, target: Node, nodes: Sequence[Node], regression: Regression | None
) -> tuple[Ints, Floats]:
    """Sort nodes by the bits that each tells alone, times any probability that it has.

    What a node adds to the blanket is mostly chance, so that alone would rank noise high.
    """
    if not nodes:
        return np.empty(0, np.int64), np.empty(0)
    strengths = _bits(tester.questions.additive(nodes, target))
    if regression:
        probabilities = np.maximum(regression.strongest("probabilities")[nodes], 1e-300)
        strengths = np.maximum(strengths, 1 / regression.design.n_rows) * probabilities
    order = np.argsort(-(strengths := rounded(strengths)), kind="stable")
    return np.asarray(nodes)[order], np.maximum(strengths[order], 0)


def _select(
    tester: CITester,
    target: Node,
    order: list[Node],
    unseen: list[Node],
    nodes: Ints,
    merits: Floats,
    n_steps: int,
) -> list[Node]:
    """Append nodes by the least that each adds to one appended or `unseen` (Fleuret 2004).

    Return, instead of appending them, the nodes that one of those determines.
    """
    while len(nodes) and len(order) < n_steps and not tester.exhausted:
        for results in tester.questions.additive_in([(nodes, target, [x]) for x in unseen]):
            merits = np.minimum(
                merits, np.where(results[:, DOF] == 0, -np.inf, rounded(_bits(results)))
            )
        if merits[best := merits.argmax()] == -np.inf:
            break
        order += (unseen := [int(nodes[best])])
        nodes, merits = np.delete(nodes, best), np.delete(merits, best)
    is_idle = merits == -np.inf
    order += nodes[~is_idle][np.argsort(-merits[~is_idle], kind="stable")].tolist()
    idle: list[Node] = nodes[is_idle].tolist()
    return idle


def _scores(
    tester: CITester, target: Node, order: list[Node], regression: Regression | None
) -> dict[Node, float]:
    forced = (
        [x for x in order if x in regression.mean.selection.task.forced] if regression else order
    )
    scores = regression.mean.bits_in_order(without(order, *forced)) if regression else {}
    if forced and not tester.exhausted:
        results = tester.questions.additive(
            forced, target, pad([forced[:at] for at in range(len(forced))])
        )
        has_power = (results[:, HAS_POWER] > 0) | (np.arange(len(forced)) == 0)
        bits = np.fmax(net_effects(results) * has_power, 0)
        scores = dict(zip(forced, bits.tolist(), strict=True)) | scores
    return scores


def _bits(results: Floats) -> Floats:
    """Return effects net of chance; for a test that reports none, something in the same order."""
    effects = net_effects(results)
    return np.where(np.isnan(effects), np.minimum(-results[:, LOG_P], 1e300), effects)
