"""The search for each node's plausible sets of parents."""

from typing import NamedTuple

import numpy as np

from .._data.tables.queries import NO_COLUMN, Queries
from .._scores import Score
from .._typing import Bools, Floats, Ints, Words

# These bound the work; the refinements make up for most of what they miss.
_BEAM = 3  # families of each size that are extended further
_SHORTLIST = 12  # single parents that stay candidates for every family, and children of a family
_MOST_GROWN = 8  # parents; larger families are reached only from the graphs that are drawn
_MARGIN = 3.0  # a family this far below one of its subsets has a twentieth of its weight, and goes


class Packed(NamedTuple):
    """The families worth sampling, sorted by child and from the best down, for the sampler."""

    starts: Ints
    parents: Ints
    scores: Floats


class Families:
    """Scored sets of parents for some nodes, which are numbered here by their place in the list.

    A family is a row of the arrays, and is known by its number. The first are the empty ones. Every
    request is for all nodes at once, so each costs one batch of scores.
    """

    def __init__(self, score: Score, nodes: Ints, penalty: float) -> None:
        self._score, self._nodes, self.penalty = score, nodes, penalty
        # A last entry maps padding to padding, or to nothing.
        self._forms, self._owners = (np.append(ids, NO_COLUMN) for ids in score.forms(nodes))
        tokens = np.random.PCG64(0).random_raw(len(nodes) + len(self._forms))
        self._tokens: Words = tokens[len(nodes) :] * (self._forms != NO_COLUMN)
        self._children, self._keys = np.arange(len(nodes)), tokens[: len(nodes)]
        self._parents = np.full((len(nodes), 1), NO_COLUMN)
        self._sizes, self._fits = np.zeros(len(nodes), np.int64), score.without_parents(nodes)
        self._index_keys()
        self._shortlists = np.zeros((len(nodes), len(self._forms) - 1), bool)
        self._tried: dict[int, Bools] = {}

    @property
    def _scores(self) -> Floats:
        return self._fits - self.penalty * self._sizes

    def search(self) -> None:
        """Grow each node's families one parent at a time, keeping the best few of each size."""
        beam, ranks = np.arange(len(self._nodes)), np.zeros(len(self._nodes), np.int64)
        while len(beam):
            new = self._extend(beam, with_any=ranks == 0)
            beam, ranks = self._best_of_each(new, self._scores[new], _BEAM)
            goes_on = self._pays(beam) & (self._sizes[beam] < _MOST_GROWN)
            beam, ranks = beam[goes_on], ranks[goes_on]

    def explore_around(self, drawn: Ints) -> None:
        """Score the families that differ by a parent from each node's most often drawn."""
        families, counts = np.unique(drawn, return_counts=True)
        families, ranks = self._best_of_each(families, counts, 1 + _BEAM)
        smaller = np.setdiff1d(self._add_subsets(families), families)
        with_any = np.append(ranks < 2, np.zeros(len(smaller), bool))
        self._extend(np.append(families, smaller), with_any)

    def explore_reversals(self, graphs: Ints) -> None:
        """Score the families that both ends of each edge would need if it were turned round.

        The two ends pool their parents, which loses no fit, and then shed those that do not pay.
        """
        owners = self._owners[self._parents[graphs]]
        at, heads, slots = (owners != NO_COLUMN).nonzero()
        ends = np.column_stack([graphs[at, heads], graphs[at, owners[at, heads, slots]]])
        ends = np.unique(ends, axis=0)
        heads, tails = self._children[ends].T
        pooled = self._owners[self._parents[ends]].reshape(len(ends), 2 * owners.shape[2])
        pooled = np.sort(np.where(pooled == tails[:, None], NO_COLUMN, pooled), axis=1)
        pooled[:, :-1][pooled[:, :-1] == pooled[:, 1:]] = NO_COLUMN
        last = np.append(np.full(len(heads), NO_COLUMN), heads)
        families = self._enter(
            np.append(heads, tails), np.column_stack([np.vstack([pooled, pooled]), last])
        )
        while len(families := np.unique(families)):
            rows = (self._parents[families] != NO_COLUMN).nonzero()[0]
            smaller, scores = self._add_subsets(families), self._scores
            order = np.lexsort((-scores[smaller], rows))
            best = order[np.unique(rows[order], return_index=True)[1]]
            families = smaller[best][scores[smaller[best]] > scores[families[rows[best]]]]

    def grow_within(self, graph: Ints, place: Ints) -> None:
        """Add to each family of a graph the best parent that an order allows, while one pays."""
        held = graph.copy()
        while len(graph):
            new = self._extend(graph, with_any=np.ones(len(graph), bool))
            places = np.append(place, -1)[self._owners[self._parents[new]]]
            new = new[places.max(axis=1) < place[self._children[new]]]
            new, _ = self._best_of_each(new, self._scores[new], 1)
            graph = new[self._scores[new] > self._scores[held[self._children[new]]]]
            held[self._children[graph]] = graph

    def gains(self, graph: Ints, is_asked: Bools) -> tuple[Floats, Ints]:
        """Return what a parent adds to a child's fit, and beside how many others in the graph.

        `is_asked` has a row for each child, and a column for each parent, present or not. The
        parent takes its first form, since the better of two would gain more by chance.
        """
        parents = self._parents[graph]
        heads, slots = (parents != NO_COLUMN).nonzero()
        without = np.repeat(graph[:, None], len(graph), axis=1)
        without[heads, self._owners[parents[heads, slots]]] = self._add_subsets(graph)
        (heads, tails), without = is_asked.nonzero(), without[is_asked]
        fits = self._fit(heads, tails, self._parents[without])
        return fits - self._fits[without], self._sizes[without]

    def pack(self) -> tuple[Packed, Ints]:
        """Return the families that pay for each of their parents, and their numbers."""
        n_nodes, scores = len(self._nodes), self._scores
        kept = np.flatnonzero(self._pays(np.arange(len(scores))))
        kept = kept[np.lexsort((-scores[kept], self._children[kept]))]
        children, parents = self._children[kept], self._owners[self._parents[kept]]
        return Packed(children.searchsorted(np.arange(n_nodes + 1)), parents, scores[kept]), kept

    def _extend(self, families: Ints, with_any: Bools) -> Ints:
        """Try one more parent, any or from the shortlist; return the new families worth keeping."""
        children, parents = self._children[families], self._parents[families]
        is_taken = np.zeros((len(families), len(self._nodes) + 1), bool)
        np.put_along_axis(is_taken, np.column_stack([children, self._owners[parents]]), True, 1)
        is_asked = (with_any[:, None] | self._shortlists[children]) & ~is_taken[
            :, self._owners[:-1]
        ]
        for family, asked in zip(families.tolist(), is_asked, strict=True):
            if (tried := self._tried.get(family)) is not None:
                asked &= ~tried
            self._tried[family] = asked if tried is None else asked | tried
        rows, forms = is_asked.nonzero()
        fits = np.full(is_asked.shape, -np.inf)
        fits[rows, forms] = self._fit(children[rows], forms, parents[rows])

        forms = np.argsort(-fits, axis=1, kind="stable")[:, :_SHORTLIST]
        fits = np.take_along_axis(fits, forms, 1)
        lengths = np.where(self._sizes[families] > 0, _BEAM, _SHORTLIST)
        rows, ranks = ((np.arange(len(fits.T)) < lengths[:, None]) & (fits > -np.inf)).nonzero()
        self._shortlists[children[rows], forms[rows, ranks]] = True
        rows, ranks = (fits - self.penalty > self._fits[families, None] - _MARGIN).nonzero()
        larger = np.column_stack([parents[rows], forms[rows, ranks]])
        return self._add(children[rows], larger, fits[rows, ranks])

    def _add_subsets(self, families: Ints) -> Ints:
        """Return the families that lack one of the parents, scoring those that are new."""
        rows, places = (self._parents[families] != NO_COLUMN).nonzero()
        children, parents = self._children[families[rows]], self._parents[families[rows]]
        parents[np.arange(len(rows)), places] = NO_COLUMN
        return self._enter(children, parents)

    def _enter(self, children: Ints, parents: Ints) -> Ints:
        """Return the numbers of these families, scoring those that are new."""
        parents, keys = -np.sort(-parents, axis=1), self._keys_of(children, parents)
        new = self._find(keys) < 0
        fits = self._fit(children[new], parents[new, 0], parents[new, 1:])
        self._add(children[new], parents[new], fits)
        return self._find(keys)

    def _fit(self, children: Ints, forms: Ints, others: Ints) -> Floats:
        if not len(children):
            return np.empty(0)
        others = others[:, : (others != NO_COLUMN).any(axis=0).sum()]
        families = Queries(self._forms[forms], self._nodes[children], self._forms[others])
        return self._score.with_parents(families)

    def _add(self, children: Ints, parents: Ints, fits: Floats) -> Ints:
        """Enter the families that are new, and return their numbers."""
        keys = self._keys_of(children, parents)
        new = np.sort(np.unique(keys, return_index=True)[1])
        new = new[self._find(keys[new]) < 0]
        sizes, known = (parents[new] != NO_COLUMN).sum(axis=1), len(self._keys)
        width = max(self._parents.shape[1], sizes.max(initial=0))
        grown = np.full((known + len(new), width), NO_COLUMN)
        grown[:known, : self._parents.shape[1]] = self._parents
        grown[known:, : parents.shape[1]] = -np.sort(-parents[new], axis=1)[:, :width]
        self._parents, self._sizes = grown, np.append(self._sizes, sizes)
        self._children = np.append(self._children, children[new])
        self._fits = np.append(self._fits, fits[new])
        self._keys = np.append(self._keys, keys[new])
        self._index_keys()
        return np.arange(known, len(self._keys))

    def _index_keys(self) -> None:
        self._by_key = np.argsort(self._keys)
        self._sorted_keys = self._keys[self._by_key]

    def _keys_of(self, children: Ints, parents: Ints) -> Words:
        keys: Words = self._keys[children] + self._tokens[parents].sum(axis=1, dtype=np.uint64)
        return keys

    def _find(self, keys: Words) -> Ints:
        """Return the families with these keys, or -1."""
        places = self._sorted_keys.searchsorted(keys)
        families = self._by_key[np.minimum(places, len(self._keys) - 1)]
        return np.where(self._keys[families] == keys, families, -1)

    def _best_of_each(self, families: Ints, merits: Floats | Ints, count: int) -> tuple[Ints, Ints]:
        """Return each node's few families of most merit, with their ranks."""
        families = families[np.lexsort((-merits, self._children[families]))]
        children = self._children[families]
        ranks = np.arange(len(families)) - children.searchsorted(children)
        return families[ranks < count], ranks[ranks < count]

    def _pays(self, families: Ints) -> Bools:
        """Tell which families are not far below a subset; an unknown one counts as empty."""
        parents = self._parents[families]
        subsets, at = np.full(parents.shape, -1), (parents != NO_COLUMN).nonzero()
        subsets[at] = self._find(self._keys[families[at[0]]] - self._tokens[parents[at]])
        subsets = np.where(subsets < 0, self._children[families, None], subsets)
        scores = self._scores
        pays: Bools = scores[subsets].max(axis=1) < scores[families] + _MARGIN
        return pays
