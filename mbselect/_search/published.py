"""Run a published search, and then let the regression check and weigh what it found."""

import math
from collections.abc import Callable

import numpy as np

from .._stats.power import LOG_P_OF_A_HINT
from .._stats.tails import log_chi2_tail
from ..ci._base import LOG_P
from .evidence import Evidence
from .judge import Judge
from .nodes import Node, without
from .regression import Regression, sampled_design, verify
from .steps import Found, shrink

_ROWS_TO_WEIGH = 2**12  # of a table of counts; they show an effect of half a percent


def published(
    judge: Judge,
    target: Node,
    search: Callable[[Judge, Node], Found],
    weighs: bool,
    finds_joint: bool,
) -> Evidence:
    """Return the blanket; if it `weighs`, also a fit that tells what the other nodes are worth."""
    found, questions = search(judge, target), judge.questions
    if finds_joint and not judge.exhausted and len(judge.outside(target, found.members)):
        found = _with_joint_nodes(judge, target, found)
    if judge.exhausted or not questions.subsets or not len(judge.outside(target)):
        return Evidence(found)
    evidence = Evidence(found)
    if questions.regresses:
        members, evidence.regression = verify(judge, target, found.members)
        evidence.found = Found(*([x for x in nodes if x in members] for nodes in found))
        evidence.interactions = evidence.regression.interactions
    if weighs and (questions.regresses or _any_is_related(judge, target, found.members)):
        design = None if questions.regresses else sampled_design(judge, _ROWS_TO_WEIGH)
        evidence.open_fit = Regression(
            judge, target, evidence.found.members, True, evidence.interactions, design, True
        )
    return evidence


def _any_is_related(judge: Judge, target: Node, members: list[Node]) -> bool:
    """Test the global null that no other node depends on the target.

    Among counts the regression takes several times as long as the search, and pure noise is worth
    nothing. Bonferroni's test sees one clear effect, and Fisher's many weak ones.
    """
    log_p = judge.questions.additive(judge.outside(target, members), target)[:, LOG_P]
    fisher = log_chi2_tail(-2 * log_p.sum(keepdims=True), np.array([2.0 * len(log_p)]))[0]
    bonferroni = log_p.min(initial=0) + math.log(max(len(log_p), 1))
    return bool(min(fisher, bonferroni) + math.log(2) < LOG_P_OF_A_HINT)


def _with_joint_nodes(judge: Judge, target: Node, found: Found) -> Found:
    """Add the nodes that tell only together: the regression proposes them, and the test decides."""
    regression = Regression(judge, target, found.members, design=sampled_design(judge))
    added = without(regression.joint_nodes(judge), *found.members)
    judge.distrust_additive(added, target)
    return Found(found.direct + shrink(judge, target, added, found.members), found.spouses)
