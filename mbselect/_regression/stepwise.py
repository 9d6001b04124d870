"""The search of one Gram matrix: stepwise moves, and exchanges of one column for others.

Every statistic is judged against its sandwich variance, by scaling the costs. For a block with the
design effect a, a chi-square X pays if X / a exceeds its cost.
"""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from .._typing import Bools, Floats, Ints
from .basis import Block
from .model import Gram
from .penalty import CURVE, entry_cost
from .sweeps import SweptMatrix

_MANY_TERMS, _SURE = 20, 60.0
_BETTER = 1e-3  # a score; less is the rounding of single precision
_MOST_PASSES = 3  # over the nodes; a further one seldom finds a better model


class WorkingSet:
    """A Gram matrix with its costs. Its nodes are numbered by their place in `nodes`.

    Attributes
    ----------
    nodes : ndarray of int
        The table's nodes that own a block, in the order of their first.
    needs : ndarray of bool, of shape (n_blocks, n_nodes)
    scales, dof : ndarray of shape (n_blocks,)
        Each block's design effect and degrees of freedom.
    node_scales : ndarray of shape (n_nodes,)
    alternatives : dict
        For each of the model's nodes, the best score with each node in its place, and then with
        none; less the model's own score.
    """

    def __init__(
        self,
        gram: Gram,
        owners: Ints,
        is_movable: Bools,
        cost: Callable[..., Any],
        n_kept: int,
        n_candidates: int,
        admits: bool,
    ) -> None:
        self.gram, self.matrix = gram, gram.matrix
        self._n_candidates = n_candidates
        self.nodes = np.array(list(dict.fromkeys(owners[owners >= 0].tolist())), np.int64)
        self.needs = (owners[:, :, None] == self.nodes).any(axis=1)
        order = self.nodes.argsort()
        ranks = np.where(owners < 0, -1, self.nodes.searchsorted(owners, sorter=order))
        places = np.append(order, -1)[ranks]

        is_inside = ~self.needs[:, ~self.needs[self.matrix.is_on].any(axis=0)].any(axis=1)
        self._is_loose, self.is_movable = is_movable, is_movable & (is_inside | admits)
        # A node whose blocks cannot be dropped gives way to no other.
        self._is_held = self.needs[~is_movable].any(axis=0)
        self.scales, self.dof = gram.block_effects()
        shapes = np.array([(1, 0), *((len(block.columns), block.level) for block in gram.blocks)]).T
        self.is_line = (shapes[0] == 1) & (shapes[1] == 0)
        self.is_joint = shapes[0] > 1
        costs = cost(self.dof, *shapes, n_kept)
        entry = entry_cost(n_kept, n_candidates)
        if not gram.design.is_simple:
            # A variance from few clusters is itself uncertain, as in Student's t.
            needed = np.minimum((costs + entry) / gram.n_clusters, 50)
            self.scales = self.scales * np.expm1(needed) / needed
        family, is_on = gram.model.family, self.matrix.is_on
        if family.has_trend:  # a block may pay for its first response alone
            rest = self.matrix.sums_by_response()[1:].sum(axis=0) / self.scales
            costs = np.minimum(
                costs, cost(self.dof / family.n_responses, *shapes, n_kept) + CURVE + rest
            )

        # A node has the design effect of its blocks in the model, or else its least. A block with
        # a larger one pays the rest of the entry.
        weights = self.needs * is_on[:, None]
        is_new = ~weights.any(axis=0)
        least = np.where(self.needs, self.scales[:, None], np.inf).min(axis=0)
        self.node_scales = np.where(
            is_new, least, self.scales @ weights / np.maximum(weights.sum(axis=0), 1)
        )
        excess = ((self.scales[:, None] - least) * self.needs)[:, is_new].sum(axis=1)
        self.matrix.price(places, self.scales * costs + entry * excess, self.node_scales * entry)
        self.alternatives: dict[int, Floats] = {}

    @property
    def members(self) -> Ints:
        """The model's nodes, by their place."""
        return np.flatnonzero(self.matrix.uses)

    @property
    def blocks(self) -> list[Block]:
        """The model's blocks."""
        return list(compress(self.gram.blocks, self.matrix.is_on[1:]))

    def climb(self) -> None:
        """Add and drop blocks while that pays."""
        matrix, size = self.matrix, -1
        matrix.switch(matrix.is_on)
        for _ in range(_MOST_PASSES * 3):  # the prior learns how many nodes are needed
            if size == (size := len(self.members)):
                break
            self.entry = entry_cost(size, self._n_candidates)
            matrix.entry = self.node_scales * self.entry
            self._score = matrix.climb(self.is_movable)

    def exchange(self) -> None:
        """Drop each node and climb again without it. That finds better models, and its rivals."""
        # The product of two related columns can pass for a curve of either.
        if (self.matrix.is_on & (is_joint := self.is_joint & self.is_movable)).any():
            trial = self.matrix.copy().switch(self.matrix.is_on & ~is_joint)
            trial.climb(self.is_movable & ~is_joint)
            if (score := trial.climb(self.is_movable)) > self._score + _BETTER:
                self.matrix, self._score = trial, score
        for _ in range(_MOST_PASSES):
            self.alternatives, score = {}, self._score
            n_terms = (np.diff(self.matrix.bounds) * self.matrix.is_on) @ self.needs
            # No working set has the blocks to replace a strong node's large surfaces.
            is_sure = (n_terms > _MANY_TERMS) & (self.net_losses(self.matrix) > _SURE)
            for node in self.members.tolist():
                if self.matrix.uses[node] and not is_sure[node]:
                    self._try_without(node)
            if self._score == score:
                break

    def _try_without(self, node: int) -> None:
        trial, is_outside = self.matrix.copy(), self.matrix.uses == 0
        is_free = self._is_loose & ~self.needs[:, node]
        n_new = self.needs @ is_outside.astype(np.int64)
        trial.is_on &= ~self.needs[:, node]
        without = trial.climb(is_free & (n_new == 0))
        trial.climb(is_free & (n_new == 1), 0)
        scores = np.append(without + self.best_gains(trial.gains), without)
        scores[:-1][~is_outside] = -np.inf
        self.alternatives[node] = scores - self._score
        if self._is_held[node]:
            return
        score = trial.climb(is_free)
        if len(rivals := np.flatnonzero(is_outside & (trial.uses > 0))) == 1:
            self.alternatives[node][rivals] = score - self._score
        # Of exact copies, the first is kept.
        is_earlier = len(rivals) == 1 and self.nodes[rivals[0]] < self.nodes[node]
        if score > self._score + (-_BETTER if is_earlier else _BETTER):
            self.matrix, self._score = trial, trial.climb(self.is_movable)

    def net_losses(self, matrix: SweptMatrix) -> Floats:
        """Return each node's robust statistic in a copy of the matrix, less its blocks' costs."""
        costs = (matrix.costs * matrix.is_on) @ self.needs
        net: Floats = (matrix.losses() - costs) / self.node_scales
        return net

    def best_gains(self, gains: Floats) -> Floats:
        """Return the largest of some gains among each node's blocks."""
        best: Floats = np.where(self.needs, gains[:, None], -np.inf).max(axis=0)
        return best
