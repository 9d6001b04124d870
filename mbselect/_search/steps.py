"""Steps that several searches share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._runtime.progress import announce
from .._stats.power import survivors
from .._typing import Ints
from .judge import Judge
from .nodes import Node, Nodes, union, without
from .rounds import Round

_LARGE_BLANKET = 12  # a larger one has over 300 small subsets, too many to try for a mere label
_LARGE_SET = 5  # from this size, one pass given the set costs more than one given each member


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
    judge: Judge,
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
    among = len(candidates) if list(sizes) == [1] and not including else survivors(len(candidates))
    turns = Round(judge, target, candidates, [*helpers, *candidates], including)
    for x in candidates[::-1]:
        if (separator := turns.separator(x, sizes, among)) is not None:
            separators[x] = separator
            turns.drop(x)
        elif judge.exhausted:
            break
    candidates[:] = turns.candidates
    return separators


def shrink(
    judge: Judge, target: Node, members: Sequence[Node], kept: Sequence[Node] = ()
) -> list[Node]:
    """Drop, last first, each member that the others and `kept` separate from the target."""
    turns = Round(judge, target, members, [*kept, *members])
    for x in reversed(members):
        if turns.separated(x, survivors(len(members))):
            turns.drop(x)
        elif judge.exhausted:
            break
    return turns.candidates


def separating_sizes(judge: Judge, n_members: int) -> range:
    """Return the sizes of a blanket's subsets that are tried for a role or for a reason."""
    is_large = n_members > _LARGE_BLANKET and judge.rules.max_conditioning_size is not None
    return judge.rules.sizes(n_members)[: 2 if is_large else None]


def separator_among(
    judge: Judge, x: Node, target: Node, members: Sequence[Node], among: int
) -> Nodes | None:
    """Return a small set of members that separates x from the target, or else all, if they do."""
    sizes = union(separating_sizes(judge, len(members)), [len(members)])
    return judge.separator(x, target, members, sizes, among)


def still_dependent(
    judge: Judge, target: Node, members: list[Node], earlier: Sequence[Node], additive: bool = False
) -> list[Node]:
    """Return columns that depend on the target given the members, strongest first.

    Among counts, a pass over all columns with a large set is most of a search's cost, so it comes
    last: after those that were dependent `earlier`, and those that one member connects.
    """
    outside = judge.outside(target, members)
    if dependent := judge.dependent(
        without(earlier, *members), target, members, len(outside), additive
    ):
        return dependent
    if len(members) >= _LARGE_SET and not judge.questions.regresses:
        opened = union(*judge.dependent_in([(outside, target, [x]) for x in members]))
        if dependent := judge.dependent(opened, target, members, len(outside)):
            return dependent
    if not judge.questions.can_condition_on(members):
        return []
    return judge.dependent(outside, target, members, additive=additive)


def grow(
    judge: Judge,
    target: Node,
    members: Sequence[Node],
    suspects: Sequence[Node] = (),
    additive: bool = False,
) -> list[Node]:
    """Return the columns to add, strongest first, so that no other depends on the target."""
    grown = list(members)
    while not judge.exhausted and (
        suspects := still_dependent(judge, target, grown, suspects, additive)
    ):
        grown.append(suspects[0])
        announce(f"growing to {len(grown)} members")
    return grown[len(members) :]


def assign_roles(
    judge: Judge, target: Node, members: Sequence[Node], spouses: Sequence[Node] = ()
) -> Found:
    """Call a member direct exactly when no subset of the other members separates it."""
    unknown, sizes = without(members, *spouses), separating_sizes(judge, len(members) - 1)
    turns = Round(judge, target, unknown, members)
    direct = [x for x in unknown if turns.separator(x, sizes, survivors(len(unknown))) is None]
    return Found(direct, without(members, *direct))
