"""Run a published search, and then let the regression check and weigh what it found."""

from collections.abc import Callable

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
    if weighs:
        design = None if questions.regresses else sampled_design(judge, _ROWS_TO_WEIGH)
        evidence.open_fit = Regression(
            judge, target, evidence.found.members, True, evidence.interactions, design, True
        )
    return evidence


def _with_joint_nodes(judge: Judge, target: Node, found: Found) -> Found:
    """Add the nodes that tell only together: the regression proposes them, and the test decides."""
    regression = Regression(judge, target, found.members, design=sampled_design(judge))
    added = without(regression.joint_nodes(judge), *found.members)
    judge.distrust_additive(added, target)
    return Found(found.direct + shrink(judge, target, added, found.members), found.spouses)
