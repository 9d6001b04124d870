"""Steps that several searches share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._typing import Ints
from ..ci import Queries
from .tests import Node, Nodes, Tests

_LARGE_SET = 5


class Found(NamedTuple):
    """A blanket, by column position."""

    direct: list[Node]
    spouses: list[Node]


@dataclass
class Neighbours:
    """Candidate parents and children, strongest first, and the sets that ruled others out."""

    members: list[Node]
    separators: dict[Node, Nodes] = field(default_factory=dict)  # the empty set is left out

    def separators_with(self, columns: Ints, extra: Node) -> Ints:
        """Return each of the sorted columns' separating set, with `extra` added, padded with -1."""
        width = max(map(len, self.separators.values()), default=0)
        sets = np.full((len(columns), 1 + width), -1)
        sets[:, 0] = extra
        for x, separator in self.separators.items():
            row = columns.searchsorted(x)
            if row < len(columns) and columns[row] == x:
                others = without(separator, extra)
                sets[row, 1 : 1 + len(others)] = others
        return sets


def without(nodes: Iterable[Node], *dropped: Node) -> list[Node]:
    """Return `nodes` less some, in order."""
    return [node for node in nodes if node not in dropped]


def union(*groups: Iterable[Node]) -> list[Node]:
    """Return each node once, in order of first appearance."""
    return list(dict.fromkeys(node for group in groups for node in group))


def survivors(n_columns: int) -> int:
    """Return among how many columns that have passed earlier steps a later one shares alpha.

    Most of them belong, and each must pass every subset; so it is shared among one in ten.
    """
    return math.ceil(n_columns / 10)


def prune(
    tests: Tests,
    target: Node,
    candidates: list[Node],
    sizes: Sequence[int],
    helpers: Sequence[Node] = (),
    including: Nodes = (),
) -> dict[Node, Nodes]:
    """Remove each candidate that some other candidates and helpers separate from the target.

    The weakest goes first, and at once: otherwise two near-copies would each explain the other
    away, and both be lost. Returns the separating sets.
    """
    separators = {}
    tests.focus([target, *candidates, *helpers, *including])
    among = len(candidates) if list(sizes) == [1] and not including else survivors(len(candidates))
    tests.expect_separators(candidates, target, [*helpers, *candidates], sizes, including)
    for index in reversed(range(len(candidates))):
        pool = [*helpers, *candidates[:index], *candidates[index + 1 :]]
        separator = tests.separator(candidates[index], target, pool, sizes, among, including)
        if separator is not None:
            separators[candidates.pop(index)] = separator
        elif tests.exhausted:
            break
    return separators


def shrink(
    tests: Tests, target: Node, members: Sequence[Node], kept: Sequence[Node] = ()
) -> list[Node]:
    """Drop, last first, each member that the others and `kept` separate from the target."""
    left = list(members)
    tests.focus([target, *members, *kept])
    for x in reversed(members):
        if x == members[-1] or len(left) < len(members):
            questions = (Queries.of(z, target, [*kept, *without(left, z)]) for z in left)
            tests.expect(questions, likely=len(left) == len(members))
        if tests.separated(x, target, [*kept, *without(left, x)], survivors(len(members))):
            left.remove(x)
        elif tests.exhausted:
            break
    return left


def separator_among(
    tests: Tests, x: Node, target: Node, members: Sequence[Node], among: int
) -> Nodes | None:
    """Return a small set of members that separates x from the target, or else all, if they do."""
    sizes = union(tests.sizes(len(members)), [len(members)])
    return tests.separator(x, target, members, sizes, among)


def still_dependent(
    tests: Tests, target: Node, members: list[Node], earlier: Sequence[Node]
) -> list[Node]:
    """Return columns that depend on the target given the members, strongest first.

    A pass over all columns with a large set is most of a search's cost, so it comes last: after
    those that were dependent `earlier`, and those that a single member connects to the target.
    """
    outside = tests.outside(target, members)
    if dependent := tests.dependent(without(earlier, *members), target, members, len(outside)):
        return dependent
    if len(members) >= _LARGE_SET:
        tests.expect(Queries.of(outside, target, [x]) for x in members)
        opened = union(*(tests.dependent(outside, target, [x]) for x in members))
        if dependent := tests.dependent(opened, target, members, len(outside)):
            return dependent
    return tests.dependent(outside, target, members) if tests.can_condition_on(members) else []


def grow(
    tests: Tests, target: Node, members: Sequence[Node], suspects: Sequence[Node]
) -> list[Node]:
    """Return the columns to add, strongest first, so that no other depends on the target."""
    grown = list(members)
    while suspects := still_dependent(tests, target, grown, suspects):
        grown.append(suspects[0])
    return grown[len(members) :]


def assign_roles(
    tests: Tests, target: Node, members: Sequence[Node], spouses: Sequence[Node] = ()
) -> Found:
    """Call a member direct exactly when no subset of the other members separates it."""
    unknown, sizes = without(members, *spouses), tests.sizes(len(members) - 1)
    among = survivors(len(unknown))
    tests.focus([target, *members])
    tests.expect_separators(unknown, target, members, sizes)
    direct = [
        x for x in unknown if tests.separator(x, target, without(members, x), sizes, among) is None
    ]
    return Found(direct, without(members, *direct))
