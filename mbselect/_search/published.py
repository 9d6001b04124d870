"""Run a published search, and then let the regression check and weigh what it found."""

from collections.abc import Callable

import numpy as np

from .._typing import Bools
from ..ci._base import LOG_P
from .evidence import Evidence
from .judge import Judge
from .nodes import Node, without
from .regression import Regression, sampled_design, verify
from .steps import Found, shrink

_FALSE_RELATIONS = 0.2  # lenient, since the nodes that pass are then weighed


def published(
    judge: Judge,
    target: Node,
    search: Callable[[Judge, Node], Found],
    weighs: bool,
    finds_joint: bool,
) -> Evidence:
    """Return the blanket; if it `weighs`, also the probabilities of the related nodes beside it."""
    found, questions, regression = search(judge, target), judge.questions, None
    if finds_joint and not judge.exhausted and len(judge.outside(target, found.members)):
        found = _with_joint_nodes(judge, target, found)
    if judge.exhausted or not questions.subsets or not len(judge.outside(target)):
        return Evidence(found)
    if questions.regresses:
        members, regression = verify(judge, target, found.members)
        found = Found(*([x for x in nodes if x in members] for nodes in found))
    elif weighs:
        regression = Regression(judge, target, found.members, False, design=sampled_design(judge))
    evidence = Evidence(found, regression=regression if questions.regresses else None)
    if regression:
        evidence.interactions = regression.interactions
    if regression and weighs:
        evidence.pooled_probabilities = regression.mean.pooled_probabilities * _is_related(
            judge, target
        )
    return evidence


def _with_joint_nodes(judge: Judge, target: Node, found: Found) -> Found:
    """Add the nodes that tell only together: the regression proposes them, and the test decides."""
    regression = Regression(judge, target, found.members, design=sampled_design(judge))
    added = without(regression.joint_nodes(judge), *found.members)
    judge.distrust_additive(added, target)
    return Found(found.direct + shrink(judge, target, added, found.members), found.spouses)


def _is_related(judge: Judge, target: Node) -> Bools:
    """Tell which columns Benjamini and Hochberg's screen finds related to the target."""
    nodes, is_related = judge.outside(target), np.zeros(len(judge.questions.table.labels), bool)
    log_p = judge.questions.additive(nodes, target)[:, LOG_P]
    ordered, ranks = np.sort(log_p), np.arange(1, len(nodes) + 1)
    passing = ordered[ordered <= np.log(_FALSE_RELATIONS * ranks / len(nodes))]
    is_related[nodes] = log_p <= passing.max(initial=-np.inf)
    return is_related
