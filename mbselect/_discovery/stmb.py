"""Simultaneous Markov blanket discovery (Gao and Ji 2017), corrected and as printed."""

from collections.abc import Sequence

from ..ci import Queries
from .neighbours import recognize_pc
from .steps import Found, Neighbours, assign_roles, prune, shrink, union, without
from .tests import Node, Tests


def stmb(tests: Tests, target: Node) -> Found:
    """Find spouses and false neighbours together, with no symmetry check.

    Two repairs make Algorithm 2 exact: a false neighbour is considered again as a spouse, and the
    pooled blanket is shrunk at the end.
    """
    own = recognize_pc(tests, target)
    spouses = _find_spouses(tests, target, own)

    sizes = tests.sizes(len(own.members) + len(spouses) - 1, least=1)
    false_neighbours = prune(tests, target, own.members, sizes, spouses) if spouses else {}
    if false_neighbours:
        own.separators |= false_neighbours
        spouses = _find_spouses(tests, target, own)

    members = shrink(tests, target, own.members + spouses)
    return assign_roles(tests, target, members, spouses)


def _find_spouses(tests: Tests, target: Node, own: Neighbours) -> list[Node]:
    """Return the outsiders that a neighbour connects to the target, and that are adjacent to it."""
    if tests.exhausted:
        return []
    outsiders, spouses = tests.outside(target, own.members), []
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
        spouses += opened
    return union(spouses)


def stmb_as_printed(tests: Tests, target: Node) -> Found:
    """Follow Algorithm 2 line by line. It can miss a spouse, and can keep an outsider."""
    own = recognize_pc(tests, target)
    outsiders = tests.outside(target, own.members)
    spouses: dict[Node, list[Node]] = {}
    removed = []
    for y in own.members:  # lines 6 to 17
        spouses[y] = []
        for x in tests.dependent(outsiders, target, own.separators_with(outsiders, y)):
            if _is_separated_with(tests, y, target, x, without(own.members, y)):
                removed.append(y)
                break
            spouses[y].append(x)
    direct = without(own.members, *removed)  # line 18
    found = union(*(shrink(tests, target, group, direct) for group in spouses.values()))  # 19 to 26
    return Found(shrink(tests, target, direct, found), found)  # lines 27 to 33


def _is_separated_with(
    tests: Tests, y: Node, target: Node, x: Node, others: Sequence[Node]
) -> bool:
    """Test line 9. Subsets without x have been tried already, by the PC search."""
    sizes = [size - 1 for size in tests.sizes(len(others) + 1, least=1)]
    return tests.separator(y, target, others, sizes, 1, including=(x,)) is not None
