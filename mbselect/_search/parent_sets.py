"""The search for each node's plausible sets of parents."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._scores import Score
from .._table.queries import Queries
from .._typing import Floats, Ints
from .nodes import Nodes, pad

_BEAM = 3  # sets of each size that are extended further
_SHORTLIST = 12  # single parents that stay candidates for every set
_MARGIN = 3.0  # a set that scores this far below one of its subsets is dropped


class Extension(NamedTuple):
    """A request to try one more parent for a node: any at all, or only from its shortlist."""

    node: int
    parents: Nodes
    with_any: bool


class Packed(NamedTuple):
    """All families as arrays, in the form that the sampler takes."""

    starts: Ints
    parents: Ints
    scores: Floats
    user_starts: Ints
    users: Ints


class Families:
    """Scored sets of parents for some columns, which are numbered here by their place in the list.

    Every request is for all nodes at once, so each costs one batch of counts.
    """

    def __init__(self, score: Score, columns: Ints, penalty: float) -> None:
        self._scorer = score
        self._columns = np.append(columns, -1)  # so that padding maps to padding
        self._penalty = penalty
        self._nodes = range(len(columns))
        self._scores: list[dict[Nodes, float]] = [
            {(): alone} for alone in score.without_parents(columns).tolist()
        ]
        self._shortlists: list[set[int]] = [set() for _ in self._nodes]
        self._tried: dict[tuple[int, Nodes], set[int]] = {}

    def search(self) -> None:
        """Grow each node's sets one parent at a time, keeping the best few of each size."""
        beams: list[list[Nodes]] = [[()] for _ in self._nodes]
        while any(beams):
            found = self.extend(
                Extension(node, parents, with_any=rank == 0)
                for node, beam in enumerate(beams)
                for rank, parents in enumerate(beam)
            )
            beams = [
                [
                    parents
                    for parents in self._best_first(node, new)[:_BEAM]
                    if self._pays(node, parents)
                ]
                for node, new in enumerate(found)
            ]

    def extend(self, extensions: Iterable[Extension]) -> list[list[Nodes]]:
        """Score the extensions; return each node's new sets that are worth keeping."""
        asked = []
        for node, parents, with_any in extensions:
            tried = self._tried.setdefault((node, parents), {node, *parents})
            if extras := sorted(set(self._nodes if with_any else self._shortlists[node]) - tried):
                tried.update(extras)
                asked.append((node, parents, extras))
        found: list[list[Nodes]] = [[] for _ in self._nodes]
        for (node, parents, extras), scores in zip(asked, self._score(asked), strict=True):
            known, best = self._scores[node], np.argsort(-scores, kind="stable")
            self._shortlists[node].update(
                extras[at] for at in best[: _BEAM if parents else _SHORTLIST].tolist()
            )
            for at in np.flatnonzero(scores > known.get(parents, known[()]) - _MARGIN).tolist():
                if (larger := tuple(sorted((*parents, extras[at])))) not in known:
                    known[larger] = float(scores[at])
                    found[node].append(larger)
        return found

    def include(self, sets: Iterable[tuple[int, Nodes]]) -> None:
        """Score given sets of parents, for the nodes that lack them."""
        asked = [
            (node, parents[1:], [parents[0]])
            for node, parents in sets
            if parents not in self._scores[node]
        ]
        for (node, rest, first), scores in zip(asked, self._score(asked), strict=True):
            self._scores[node][(*first, *rest)] = float(scores[0])

    def pack(self) -> tuple[Packed, list[Nodes]]:
        """Return the families that pay for each of their parents, as arrays and as a list."""
        kept = [
            self._best_first(node, [parents for parents in known if self._pays(node, parents)])
            for node, known in enumerate(self._scores)
        ]
        listed = [parents for sets in kept for parents in sets]
        starts = np.cumsum([0, *map(len, kept)])
        padded = pad(listed)
        scores = np.array(
            [self._scores[node][parents] for node in self._nodes for parents in kept[node]]
        )
        owners = np.repeat(self._nodes, np.diff(starts))
        used, users = np.divmod(
            np.unique((padded * len(kept) + owners[:, None])[padded >= 0]), len(kept)
        )
        return Packed(
            starts, padded, scores, used.searchsorted(np.arange(len(kept) + 1)), users
        ), listed

    def _score(self, asked: list[tuple[int, Nodes, list[int]]]) -> list[Floats]:
        if not asked:
            return []
        nodes, sets, extras = zip(*asked, strict=True)
        lengths, given = [len(group) for group in extras], pad(sets)
        fields = (
            np.concatenate(extras),
            np.repeat(nodes, lengths),
            np.repeat(given, lengths, axis=0),
        )
        scores = self._scorer.with_parents(Queries(*(self._columns[field] for field in fields)))
        scores -= self._penalty * np.repeat([len(parents) + 1 for parents in sets], lengths)
        return np.split(scores, np.cumsum(lengths)[:-1])

    def _best_first(self, node: int, sets: list[Nodes]) -> list[Nodes]:
        return sorted(sets, key=self._scores[node].__getitem__, reverse=True)

    def _pays(self, node: int, parents: Nodes) -> bool:
        known = self._scores[node]
        bar = known[parents] + _MARGIN
        return all(known.get(smaller, known[()]) < bar for smaller in subsets_less_one(parents))


def subsets_less_one(parents: Nodes) -> list[Nodes]:
    """Return the set without each of its members in turn."""
    return [parents[:at] + parents[at + 1 :] for at in range(len(parents))]
