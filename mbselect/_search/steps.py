"""The steps that constraint-based searches share, with T as the target and B as its blanket so far.

=========  ========================================================================================
`grow`     add the node that depends most on T given B, until none does
`shrink`   drop each x in B that is independent of T given the rest of B
`prune`    drop each x that some subset of the other candidates separates from T
=========  ========================================================================================

Growing and then shrinking is exact under a perfect test (Margaritis and Thrun 1999). A `Round`
has the likely tests of a step computed ahead in one batch, which changes no answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._data.tables.queries import Queries
from .._runtime.progress import announce
from .._stats.significance import bonferroni_divisor
from .._typing import Ints
from .nodes import Node, Nodes, union, without
from .questions import LARGEST_ROUND
from .tester import FIRST_BATCH, CITester, first_questions

_LARGE_BLANKET = 12  # a larger one has over 300 small subsets, too many to try for a mere label
_LARGE_SET = 5  # from this size, one pass given the set costs more than one given each member


class Round:
    """Candidates that are judged one after the other, each given others from a shrinking pool.

    Since it knows who is still to come, it has their likely tests computed in one batch.
    """

    def __init__(
        self,
        tester: CITester,
        target: Node,
        candidates: Sequence[Node],
        pool: Sequence[Node],
        including: Nodes = (),
    ) -> None:
        tester.questions.focus([target, *pool, *including])
        self._tester, self._target, self._including = tester, target, including
        self.candidates, self._pool = list(candidates), list(pool)
        self._has_started = self._has_changed = False

    def others(self, x: Node) -> list[Node]:
        """Return what is left of the pool besides x."""
        return without(self._pool, x)

    def separator(self, x: Node, sizes: Sequence[int], among: int) -> Nodes | None:
        """Return a subset of the others that separates x from the target."""
        if not self._has_started:
            self._has_started = True
            self._prefetch_subsets(sizes)
        return self._tester.separator(
            x, self._target, self.others(x), sizes, among, self._including
        )

    def separated(self, x: Node, among: int) -> bool:
        """Tell whether all the others together separate x from the target."""
        # Each drop outdates the batch, so only a costly pass makes another one worth its while.
        if not self._has_started or (self._has_changed and self._tester.questions.costs_a_pass):
            self._has_started, self._has_changed = True, False
            batches = (Queries.of(z, self._target, self.others(z)) for z in self.candidates)
            self._tester.questions.prefetch(batches)
        return self._tester.separated(x, self._target, self.others(x), among)

    def drop(self, x: Node) -> None:
        """Take a candidate out of the pool."""
        self.candidates.remove(x)
        self._pool.remove(x)
        self._has_changed = True

    def _prefetch_subsets(self, sizes: Sequence[int]) -> None:
        tester, target, including = self._tester, self._target, self._including
        nodes = [x for x in self.candidates if not tester.lacked_power(x, target, including)]
        if len(nodes) * len(sizes) > 1:
            count = FIRST_BATCH
            if tester.questions.costs_a_pass:
                count = max(count, LARGEST_ROUND // len(nodes))
            tester.questions.prefetch(
                first_questions(nodes, target, self._pool, size, including, count) for size in sizes
            )


class Found(NamedTuple):
    """A blanket, by column position."""

    direct: list[Node]
    spouses: list[Node]

    @property
    def members(self) -> list[Node]:
        """All of the blanket."""
        return self.direct + self.spouses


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


def prune(
    tester: CITester,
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
    among = (
        len(candidates)
        if list(sizes) == [1] and not including
        else bonferroni_divisor(len(candidates))
    )
    turns = Round(tester, target, candidates, [*helpers, *candidates], including)
    for x in candidates[::-1]:
        if (separator := turns.separator(x, sizes, among)) is not None:
            separators[x] = separator
            turns.drop(x)
        elif tester.exhausted:
            break
    candidates[:] = turns.candidates
    return separators


def shrink(
    tester: CITester, target: Node, members: Sequence[Node], kept: Sequence[Node] = ()
) -> list[Node]:
    """Drop, last first, each member that the others and `kept` separate from the target."""
    turns = Round(tester, target, members, [*kept, *members])
    for x in reversed(members):
        if turns.separated(x, bonferroni_divisor(len(members))):
            turns.drop(x)
        elif tester.exhausted:
            break
    return turns.candidates


def separating_sizes(tester: CITester, n_members: int) -> range:
    """Return the sizes of a blanket's subsets that are tried for a role or for a reason."""
    is_large = n_members > _LARGE_BLANKET and tester.rules.max_conditioning_size is not None
    return tester.rules.sizes(n_members)[: 2 if is_large else None]


def separator_among(
    tester: CITester, x: Node, target: Node, members: Sequence[Node], among: int
) -> Nodes | None:
    """Return a small set of members that separates x from the target, or else all, if they do."""
    sizes = union(separating_sizes(tester, len(members)), [len(members)])
    return tester.separator(x, target, members, sizes, among)


def still_dependent(
    tester: CITester,
    target: Node,
    members: list[Node],
    earlier: Sequence[Node],
    additive: bool = False,
) -> list[Node]:
    """Return columns that depend on the target given the members, strongest first.

    Among counts, a pass over all columns with a large set is most of a search's cost, so it comes
    last: after those that were dependent `earlier`, and those that one member connects.
    """
    outside = tester.outside(target, members)
    if dependent := tester.dependent(
        without(earlier, *members), target, members, len(outside), additive
    ):
        return dependent
    if len(members) >= _LARGE_SET and not tester.questions.regresses:
        opened = union(*tester.dependent_in([(outside, target, [x]) for x in members]))
        if dependent := tester.dependent(opened, target, members, len(outside)):
            return dependent
    if not tester.questions.can_condition_on(members):
        return []
    return tester.dependent(outside, target, members, additive=additive)


def grow(
    tester: CITester,
    target: Node,
    members: Sequence[Node],
    suspects: Sequence[Node] = (),
    additive: bool = False,
) -> list[Node]:
    """Return the columns to add, strongest first, so that no other depends on the target."""
    grown = list(members)
    while not tester.exhausted and (
        suspects := still_dependent(tester, target, grown, suspects, additive)
    ):
        grown.append(suspects[0])
        announce(f"growing to {len(grown)} members")
    return grown[len(members) :]


def assign_roles(
    tester: CITester, target: Node, members: Sequence[Node], spouses: Sequence[Node] = ()
) -> Found:
    """Call a member direct exactly when no subset of the other members separates it."""
    unknown, sizes = without(members, *spouses), separating_sizes(tester, len(members) - 1)
    turns = Round(tester, target, unknown, members)
    direct = [
        x for x in unknown if turns.separator(x, sizes, bonferroni_divisor(len(unknown))) is None
    ]
    return Found(direct, without(members, *direct))
