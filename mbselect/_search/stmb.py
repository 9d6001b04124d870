"""Simultaneous Markov blanket discovery (Gao and Ji 2017), corrected and as printed."""

from collections.abc import Sequence
from itertools import compress

from .._runtime.progress import announce
from .._stats.power import survivors
from .._stats.ties import rounded
from ..ci._base import LOG_P
from .judge import Judge
from .neighbours import recognize_pc
from .nodes import Node, Nodes, union, without
from .rounds import Round
from .steps import Found, Neighbours, assign_roles, prune, shrink


def stmb(judge: Judge, target: Node) -> Found:
    """Find spouses and false neighbours together, with no symmetry check.

    Two repairs make Algorithm 2 exact: a false neighbour is considered again as a spouse, and the
    pooled blanket is shrunk at the end, spouses first.
    """
    own = recognize_pc(judge, target)
    spouses = _find_spouses(judge, target, own)

    sizes = judge.rules.sizes(len(own.members) + len(spouses) - 1, least=1)
    false_neighbours = prune(judge, target, own.members, sizes, list(spouses)) if spouses else {}
    if false_neighbours:
        own.separators |= false_neighbours
        spouses = _find_spouses(judge, target, own)

    confirmed = _confirm_spouses(judge, target, own.members, spouses)
    direct = shrink(judge, target, own.members, kept=confirmed)
    return assign_roles(judge, target, direct + confirmed, confirmed)


def _find_spouses(judge: Judge, target: Node, own: Neighbours) -> dict[Node, Nodes]:
    """Map outsiders to the adjacent neighbours that connect them to the target: their children."""
    spouses: dict[Node, Nodes] = {}
    if judge.exhausted:
        return spouses
    announce(f"looking for spouses through {len(own.members)} neighbours")
    outsiders = judge.outside(target, own.members)
    among = len(own.members) * len(outsiders)
    screens = [(outsiders, target, own.separators_with(outsiders, x)) for x in own.members]
    for child, opened in zip(own.members, judge.dependent_in(screens, among), strict=True):
        # A spouse's link to the child is far stronger than the one it gains to the target, so it
        # is there that a spouse is told from its own relatives.
        others = without(own.members, child)
        for size in judge.rules.sizes(len(others) + len(opened), least=1):
            prune(judge, child, opened, [size - 1], others, including=(target,))
        spouses |= {x: (*spouses.get(x, ()), child) for x in opened}
    return spouses


def _confirm_spouses(
    judge: Judge, target: Node, direct: list[Node], spouses: dict[Node, Nodes]
) -> list[Node]:
    """Drop, last first, each spouse that other members explain away.

    A spouse's link to the target is weak, and a needless conditioning column can hide it. So it is
    tried only if it has rivals: members that, given its children, tell as much about it as the
    target does. A member can pass on no more than it holds.
    """
    members, among = [*direct, *spouses], survivors(len(direct) + len(spouses))
    turns = Round(judge, target, list(spouses), members)
    tellers = {x: [target, *without(members, x, *children)] for x, children in spouses.items()}
    links = judge.questions.additive_in(
        [(tellers[x], x, children) for x, children in spouses.items()]
    )
    for x, results in reversed([*zip(spouses, links, strict=True)]):
        others, log_p = turns.others(x), rounded(results[:, LOG_P])
        rivals = [z for z in compress(tellers[x], log_p <= log_p[0]) if z in others]
        if not rivals and log_p[0] <= judge.log_level(among):
            continue
        # Where all the members are too many for the rows, a few rivals may still decide.
        if turns.separated(x, among) or (
            judge.questions.additive(x, target, others)[0, LOG_P] > judge.log_level(among)
            and _is_separated_with(judge, x, target, spouses[x], rivals, among)
        ):
            turns.drop(x)
    return turns.candidates


def stmb_as_printed(judge: Judge, target: Node) -> Found:
    """Follow Algorithm 2 line by line. It can miss a spouse, and can keep an outsider."""
    own = recognize_pc(judge, target)
    outsiders = judge.outside(target, own.members)
    spouses: dict[Node, list[Node]] = {}
    removed = []
    for y in own.members:  # lines 6 to 17
        spouses[y] = []
        for x in judge.dependent(outsiders, target, own.separators_with(outsiders, y)):
            # Line 9. Subsets without x have been tried already, by the PC search.
            if _is_separated_with(judge, y, target, (x,), without(own.members, y), among=1):
                removed.append(y)
                break
            spouses[y].append(x)
    direct = without(own.members, *removed)  # line 18
    found = union(*(shrink(judge, target, group, direct) for group in spouses.values()))  # 19 to 26
    return Found(shrink(judge, target, direct, found), found)  # lines 27 to 33


def _is_separated_with(
    judge: Judge, x: Node, target: Node, including: Nodes, others: Sequence[Node], among: int
) -> bool:
    """Tell whether `including` and some others separate x; it counts as one towards the cap."""
    sizes = [size - 1 for size in judge.rules.sizes(len(others) + 1, least=1)]
    return judge.separator(x, target, others, sizes, among, including) is not None
