"""Simultaneous Markov blanket discovery (Gao and Ji 2017), corrected and as printed.

One search finds the candidate parents and children. An outsider x is a candidate spouse through y
if x depends on the target given y and its own separator. The spouses then complete the separators
of the false neighbours, so no neighbour needs a search of its own, as it does in IPCMB.
"""

from collections.abc import Sequence
from itertools import compress

from .._runtime.progress import announce
from .._stats.significance import bonferroni_divisor
from .._stats.ties import rounded
from ..ci._base import LOG_P
from .neighbours import recognize_pc
from .nodes import Node, Nodes, union, without
from .steps import Found, Neighbours, Round, assign_roles, prune, shrink
from .tester import CITester


def stmb(tester: CITester, target: Node) -> Found:
    """Find spouses and false neighbours together, with no symmetry check.

    Two repairs make Algorithm 2 exact: a false neighbour is considered again as a spouse, and the
    pooled blanket is shrunk at the end, spouses first.
    """
    own = recognize_pc(tester, target)
    spouses = _find_spouses(tester, target, own)

    sizes = tester.rules.sizes(len(own.members) + len(spouses) - 1, least=1)
    false_neighbours = prune(tester, target, own.members, sizes, list(spouses)) if spouses else {}
    if false_neighbours:
        own.separators |= false_neighbours
        spouses = _find_spouses(tester, target, own)

    confirmed = _confirm_spouses(tester, target, own.members, spouses)
    direct = shrink(tester, target, own.members, kept=confirmed)
    return assign_roles(tester, target, direct + confirmed, confirmed)


def _find_spouses(tester: CITester, target: Node, own: Neighbours) -> dict[Node, Nodes]:
    """Map outsiders to the adjacent neighbours that connect them to the target: their children."""
    spouses: dict[Node, Nodes] = {}
    if tester.exhausted:
        return spouses
    announce(f"looking for spouses through {len(own.members)} neighbours")
    outsiders = tester.outside(target, own.members)
    among = len(own.members) * len(outsiders)
    screens = [(outsiders, target, own.separators_with(outsiders, x)) for x in own.members]
    for child, opened in zip(own.members, tester.dependent_in(screens, among), strict=True):
        # A spouse's link to the child is far stronger than the one it gains to the target, so it
        # is there that a spouse is told from its own relatives.
        others = without(own.members, child)
        for size in tester.rules.sizes(len(others) + len(opened), least=1):
            prune(tester, child, opened, [size - 1], others, including=(target,))
        spouses |= {x: (*spouses.get(x, ()), child) for x in opened}
    return spouses


def _confirm_spouses(
    tester: CITester, target: Node, direct: list[Node], spouses: dict[Node, Nodes]
) -> list[Node]:
    """Drop, last first, each spouse that other members explain away.

    A spouse's link to the target is weak, and a needless conditioning column can hide it. So it is
    tried only if some members, given its children, tell as much about it as the target does.
    A member can pass on no more than it holds.
    """
    members, among = [*direct, *spouses], bonferroni_divisor(len(direct) + len(spouses))
    turns = Round(tester, target, list(spouses), members)
    informants = {x: [target, *without(members, x, *children)] for x, children in spouses.items()}
    links = tester.questions.additive_in(
        [(informants[x], x, children) for x, children in spouses.items()]
    )
    for x, results in reversed([*zip(spouses, links, strict=True)]):
        others, log_p = turns.others(x), rounded(results[:, LOG_P])
        stronger = [z for z in compress(informants[x], log_p <= log_p[0]) if z in others]
        if not stronger and log_p[0] <= tester.log_level(among):
            continue
        # Where all the members are too many for the rows, a few of those may still decide.
        if turns.separated(x, among) or (
            tester.questions.additive(x, target, others)[0, LOG_P] > tester.log_level(among)
            and _is_separated_with(tester, x, target, spouses[x], stronger, among)
        ):
            turns.drop(x)
    return turns.candidates


def stmb_as_printed(tester: CITester, target: Node) -> Found:
    """Follow Algorithm 2 line by line. It can miss a spouse, and can keep an outsider."""
    own = recognize_pc(tester, target)
    outsiders = tester.outside(target, own.members)
    spouses: dict[Node, list[Node]] = {}
    removed = []
    for y in own.members:  # lines 6 to 17
        spouses[y] = []
        for x in tester.dependent(outsiders, target, own.separators_with(outsiders, y)):
            # Line 9. Subsets without x have been tried already, by the PC search.
            if _is_separated_with(tester, y, target, (x,), without(own.members, y), among=1):
                removed.append(y)
                break
            spouses[y].append(x)
    direct = without(own.members, *removed)  # line 18
    found = union(
        *(shrink(tester, target, group, direct) for group in spouses.values())
    )  # 19 to 26
    return Found(shrink(tester, target, direct, found), found)  # lines 27 to 33


def _is_separated_with(
    tester: CITester, x: Node, target: Node, including: Nodes, others: Sequence[Node], among: int
) -> bool:
    """Tell whether `including` and some others separate x; it counts as one towards the cap."""
    sizes = [size - 1 for size in tester.rules.sizes(len(others) + 1, least=1)]
    return tester.separator(x, target, others, sizes, among, including) is not None
