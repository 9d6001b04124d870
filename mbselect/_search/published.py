"""Run a published search, and let the target's regression check and extend what it found.

Among numbers, subsets are tested additively, so the regression drops a member that only follows an
interaction of others. With ``alpha="auto"`` it also estimates what each other node would give a
model.
"""

import math
from collections.abc import Callable

import numpy as np

from .._stats.significance import LOG_P_OF_A_HINT, log_chi2_tail
from ..ci._base import LOG_P
from .evidence import Evidence
from .nodes import Node, without
from .regression import Regression, sampled_design, verify
from .steps import Found, shrink
from .tester import CITester

_ROWS_TO_WEIGH = 2**12  # of a table of counts; they show an effect of half a percent


def published(
    tester: CITester,
    target: Node,
    search: Callable[[CITester, Node], Found],
    weighs: bool,
    finds_joint: bool,
) -> Evidence:
    """Return the blanket; if it `weighs`, also a fit that tells what the other nodes are worth."""
    found, questions = search(tester, target), tester.questions
    if finds_joint and not tester.exhausted and len(tester.outside(target, found.members)):
        found = _with_joint_nodes(tester, target, found)
    if tester.exhausted or not questions.subsets or not len(tester.outside(target)):
        return Evidence(found)
    evidence = Evidence(found)
    if questions.regresses:
        members, evidence.regression = verify(tester, target, found.members)
        evidence.found = Found(*([x for x in nodes if x in members] for nodes in found))
        evidence.interactions = evidence.regression.interactions
    if weighs and (questions.regresses or _any_is_related(tester, target, found.members)):
        design = None if questions.regresses else sampled_design(tester, _ROWS_TO_WEIGH)
        evidence.unrestricted_fit = Regression(
            tester, target, evidence.found.members, True, evidence.interactions, design, True
        )
    return evidence


def _any_is_related(tester: CITester, target: Node, members: list[Node]) -> bool:
    """Test the global null that no other node depends on the target.

    Among counts the regression takes several times as long as the search, and pure noise is worth
    nothing. Bonferroni's test sees one clear effect, and Fisher's many weak ones.
    """
    log_p = tester.questions.additive(tester.outside(target, members), target)[:, LOG_P]
    fisher = log_chi2_tail(-2 * log_p.sum(keepdims=True), np.array([2.0 * len(log_p)]))[0]
    bonferroni = log_p.min(initial=0) + math.log(max(len(log_p), 1))
    return bool(min(fisher, bonferroni) + math.log(2) < LOG_P_OF_A_HINT)


def _with_joint_nodes(tester: CITester, target: Node, found: Found) -> Found:
    """Add the nodes that tell only together: the regression proposes them, and the test decides."""
    regression = Regression(tester, target, found.members, design=sampled_design(tester))
    added = without(regression.joint_nodes(tester), *found.members)
    tester.distrust_additive(added, target)
    return Found(found.direct + shrink(tester, target, added, found.members), found.spouses)
