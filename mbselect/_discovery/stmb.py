"""Simultaneous Markov blanket discovery (Gao and Ji 2017), corrected and as printed."""

from collections.abc import Sequence
from itertools import compress

from ..ci import Queries
from ..ci._base import LOG_P
from .neighbours import recognize_pc
from .steps import Found, Neighbours, assign_roles, prune, shrink, survivors, union, without
from .tests import Node, Nodes, Tests, rounded


def stmb(tests: Tests, target: Node) -> Found:
    """Find spouses and false neighbours together, with no symmetry check.

    Two repairs make Algorithm 2 exact: a false neighbour is considered again as a spouse, and the
    pooled blanket is shrunk at the end, spouses first.
    """
    own = recognize_pc(tests, target)
    spouses = _find_spouses(tests, target, own)

    sizes = tests.sizes(len(own.members) + len(spouses) - 1, least=1)
    false_neighbours = prune(tests, target, own.members, sizes, list(spouses)) if spouses else {}
    if false_neighbours:
        own.separators |= false_neighbours
        spouses = _find_spouses(tests, target, own)

    confirmed = _confirm_spouses(tests, target, own.members, spouses)
    direct = shrink(tests, target, own.members, kept=confirmed)
    return assign_roles(tests, target, direct + confirmed, confirmed)


def _find_spouses(tests: Tests, target: Node, own: Neighbours) -> dict[Node, Nodes]:
    """Map outsiders to the adjacent neighbours that connect them to the target: their children."""
    spouses: dict[Node, Nodes] = {}
    if tests.exhausted:
        return spouses
    outsiders = tests.outside(target, own.members)
    among = len(own.members) * len(outsiders)
    tests.expect(
        Queries.of(outsiders, target, own.separators_with(outsiders, child))
        for child in own.members
    )
    for child in own.members:
        opened = tests.dependent(outsiders, target, own.separators_with(outsiders, child), among)
        # A spouse's link to the child is far stronger than the one it gains to the target, so it
        # is there that a spouse is told from its own relatives.
        others = without(own.members, child)
        for size in tests.sizes(len(others) + len(opened), least=1):
            prune(tests, child, opened, [size - 1], others, including=(target,))
        spouses |= {x: (*spouses.get(x, ()), child) for x in opened}
    return spouses


def _confirm_spouses(
    tests: Tests, target: Node, direct: list[Node], spouses: dict[Node, Nodes]
) -> list[Node]:
    """Drop, last first, each spouse that other members explain away.

    A spouse's link to the target is weak, and a needless conditioning column can hide it. So it is
    tried only if it has rivals: members that, given its children, tell as much about it as the
    target does. A member can pass on no more than it holds.
    """
    members, among = [*direct, *spouses], survivors(len(direct) + len(spouses))
    tests.focus([target, *members])
    tests.expect(
        Queries.of([target, *without(members, x, *children)], x, children)
        for x, children in spouses.items()
    )
    tests.expect(Queries.of(x, target, without(members, x)) for x in spouses)
    for x, children in reversed(spouses.items()):
        others = without(members, x)
        pool = without(others, *children)
        log_p = rounded(tests.results([target, *pool], x, children)[:, LOG_P])
        rivals = list(compress(pool, log_p[1:] <= log_p[0]))
        if not rivals and log_p[0] <= tests.log_level(among):
            continue
        # Where all the members are too many for the rows, a few rivals may still decide.
        if tests.separated(x, target, others, among) or (
            tests.results(x, target, others)[0, LOG_P] > tests.log_level(among)
            and _is_separated_with(tests, x, target, children, rivals, among)
        ):
            members = others
    return without(members, *direct)


def stmb_as_printed(tests: Tests, target: Node) -> Found:
    """Follow Algorithm 2 line by line. It can miss a spouse, and can keep an outsider."""
    own = recognize_pc(tests, target)
    outsiders = tests.outside(target, own.members)
    spouses: dict[Node, list[Node]] = {}
    removed = []
    for y in own.members:  # lines 6 to 17
        spouses[y] = []
        for x in tests.dependent(outsiders, target, own.separators_with(outsiders, y)):
            # Line 9. Subsets without x have been tried already, by the PC search.
            if _is_separated_with(tests, y, target, (x,), without(own.members, y), among=1):
                removed.append(y)
                break
            spouses[y].append(x)
    direct = without(own.members, *removed)  # line 18
    found = union(*(shrink(tests, target, group, direct) for group in spouses.values()))  # 19 to 26
    return Found(shrink(tests, target, direct, found), found)  # lines 27 to 33


def _is_separated_with(
    tests: Tests, x: Node, target: Node, including: Nodes, others: Sequence[Node], among: int
) -> bool:
    """Tell whether `including` and some others separate x; it counts as one towards the cap."""
    sizes = [size - 1 for size in tests.sizes(len(others) + 1, least=1)]
    return tests.separator(x, target, others, sizes, among, including) is not None
