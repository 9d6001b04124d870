"""Steps that several searches share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._runtime.progress import announce
from .._stats.power import LOG_P_OF_A_HINT, survivors
from .._stats.ties import rounded
from .._typing import Ints
from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge
from .nodes import Node, Nodes, union, without
from .rounds import Round

_LARGE_BLANKET = 12  # a larger one has over 300 small subsets, too many to try for a mere label
_LEFT_OF_AN_ARTEFACT = 1 / 3  # of a log p-value; a mere allowance for uneven spread leaves more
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
    judge: Judge, target: Node, members: list[Node], earlier: Sequence[Node], glancing: bool = False
) -> list[Node]:
    """Return columns that depend on the target given the members, strongest first.

    A pass over all columns with a large set is most of a search's cost, so it comes last: after
    those that were dependent `earlier`, and those that a single member connects to the target.
    """
    outside = judge.outside(target, members)
    if dependent := judge.suspects(without(earlier, *members), target, members, len(outside)):
        return dependent
    if judge.questions.has_first_look:
        if dependent := judge.suspects(outside, target, members):
            return dependent
    elif len(members) >= _LARGE_SET:
        opened = union(*judge.dependent_in([(outside, target, [x]) for x in members]))
        if dependent := judge.dependent(opened, target, members, len(outside)):
            return dependent
    has_glanced = glancing and judge.questions.has_first_look
    if has_glanced or not judge.questions.can_condition_on(members):
        return []
    return judge.dependent(outside, target, members)


def grow(
    judge: Judge,
    target: Node,
    members: Sequence[Node],
    suspects: Sequence[Node] = (),
    glancing: bool = False,
    proving: bool = False,
) -> list[Node]:
    """Return the columns to add, strongest first, so that no other depends on the target.

    If `glancing`, first looks will do for that. If `proving`, they admit nothing.
    """
    grown = list(members)
    while not judge.exhausted:
        if proving and judge.questions.has_first_look:
            outside = judge.outside(target, grown)
            suspects = judge.dependent(without(suspects, *grown), target, grown, len(outside))
            suspects = suspects or judge.dependent(outside, target, grown)
        else:
            suspects = still_dependent(judge, target, grown, suspects, glancing)
        if not suspects:
            break
        grown.append(suspects[0])
        announce(f"growing to {len(grown)} members")
    return grown[len(members) :]


def misleading(judge: Judge, target: Node, nodes: Ints, members: list[Node]) -> Ints:
    """Return the nodes that seem to add to the members only while those are taken as additive."""
    if len(members) < 2 or not len(nodes) or not judge.questions.has_first_look:
        return nodes[:0]
    seen = judge.questions.looks(nodes, target, members)[:, LOG_P]
    nodes, seen = nodes[seen < 2 * LOG_P_OF_A_HINT], seen[seen < 2 * LOG_P_OF_A_HINT]
    tested = judge.questions.results(nodes, target, members)[:, LOG_P]
    return nodes[tested > seen * _LEFT_OF_AN_ARTEFACT]


def assign_roles(
    judge: Judge,
    target: Node,
    members: Sequence[Node],
    spouses: Sequence[Node] = (),
    glancing: bool = False,
) -> Found:
    """Call a member direct exactly when no subset of the other members separates it.

    If `glancing`, first looks will do for that.
    """
    unknown, sizes = without(members, *spouses), separating_sizes(judge, len(members) - 1)
    if glancing and judge.questions.has_first_look:
        among = survivors(len(unknown))
        direct = [
            x
            for x in unknown
            if not _seems_separable(judge, x, target, without(members, x), sizes, among)
        ]
        return Found(direct, without(members, *direct))
    turns = Round(judge, target, unknown, members)
    direct = [x for x in unknown if turns.separator(x, sizes, survivors(len(unknown))) is None]
    return Found(direct, without(members, *direct))


def _seems_separable(
    judge: Judge, x: Node, target: Node, pool: Sequence[Node], sizes: range, among: int
) -> bool:
    """Tell whether a subset of `pool`, grown greedily, separates x at first look."""
    given: list[Node] = []
    for size in sizes:
        sets = [[*given, z] for z in without(pool, *given)] if size else [[]]
        looks = judge.questions.looks(x, target, sets)
        if ((looks[:, HAS_POWER] > 0) & ~judge.rejects(x, looks, among)).any():
            return True
        given = sets[rounded(looks[:, LOG_P]).argmax()]
    return False
