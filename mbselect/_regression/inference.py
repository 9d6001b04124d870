"""What the last Gram matrix says about each column: its probability and its adjusted p-value.

**Probabilities** are a local form of Bayesian model averaging. A member's is its share of the
posterior among the models that have it, lack it, or have one other column in its place, much as in
SuSiE (Wang, Sarkar, Carbonetto and Stephens 2020). Those others make up its *credible set*.

**Adjusted p-values** come from one path. The members are dropped, the weakest first, and the other
columns added, the strongest first. Each step has a statistic, net of what its blocks cost beyond a
line. Those are made to fall along the path, by pooling adjacent violators, so columns that tell
only together pass together, and a smaller alpha never keeps more.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._typing import Bools, Floats
from .basis import Block
from .penalty import CURVE_COST, LINE_COST
from .selection import ModelSelection
from .sweeps import SweptMatrix

_MOST_ADDED = 16  # steps of the path beyond the model; few other columns reach any level
_LEAST_NAMED = 0.05  # the least probability with which a column is named in a credible set
_BEYOND_BIAS = 150.0  # a chi-square that the errors of a model do not reach
ALIKE = 0.5  # the share of their variance that two columns of one credible set have in common
RELATED = 10.0  # a chi-square between two columns that chance seldom reaches
# Beyond this share, two columns are readings of one quantity, and either is a true discovery.
_NEAR_COPIES = 0.98


class CredibleSet(NamedTuple):
    """A member, and columns that may take its place; and the probability that one belongs."""

    nodes: tuple[int, ...]
    probability: float


class Statistics(NamedTuple):
    """For each column: a likelihood-ratio statistic, its dof, and the design effect on it."""

    values: Floats
    dof: Floats
    scales: Floats
    is_line: Bools


class Inference:
    """Arrays have an entry for each column of the table. A node has that of its first column.

    Attributes
    ----------
    probabilities : ndarray of float
    pooled_probabilities : ndarray of float
        The same, but a member has those of its near-copies, which have none.
    statistics : ndarray of float
        Each node's on the path, as a chi-square with one degree of freedom.
    path : list of int
        The model's nodes, the strongest first.
    credible_sets : list of CredibleSet
    """

    def __init__(self, selection: ModelSelection) -> None:
        self.selection, self._set = selection, selection.working_set
        self.statistics = selection.gains.clip(0)
        self.probabilities = expit((selection.gains - LINE_COST - self._set.entry) / 2)
        self.pooled_probabilities = self.probabilities
        self.credible_sets, self.path = list[CredibleSet](), list[int]()
        if len(self._set.nodes):
            self._follow_path()
            self._average_models()

    def covers(self, nodes: Sequence[int]) -> bool:
        """Tell whether the matrix has terms for all these nodes."""
        return set(nodes) <= set(self._set.nodes.tolist())

    def interactions(self) -> list[Block]:
        """Return the model's blocks of several columns that are evidence in themselves."""
        matrix = self._set.matrix
        matrix.climb(matrix.is_on, 0)
        is_clear = matrix.is_on & (-matrix.gains > LINE_COST * self._set.scales)
        blocks = [
            block for block, own in zip(self._set.gram.blocks, is_clear[1:], strict=True) if own
        ]
        return [block for block in blocks if len(block.columns) > 1]

    def posterior_loss(self, is_spared: Callable[[Block], bool]) -> float:
        """Return how far the log posterior falls with only some blocks, and the best of those."""
        ws = self._set
        is_allowed = np.array([True, *map(is_spared, ws.gram.blocks)])
        matrix = ws.matrix.copy()
        before = matrix.climb(is_allowed & False, 0)
        matrix.is_on &= is_allowed
        return (before - matrix.climb(is_allowed & ws.is_movable)) / 2

    def given(self, members: Sequence[int]) -> Statistics:
        """Test each node given some members, or given the others if it is one of them."""
        ws, screen = self._set, self.selection.screen
        best = np.arange(len(screen.dof)), self.selection.best_tiers
        found = Statistics(
            screen.statistics[best], screen.dof[best], np.ones(len(best[0])), best[1] == 0
        )
        if not len(ws.nodes):
            return found
        is_member = np.isin(ws.nodes, members)
        matrix = ws.matrix.copy().switch(ws.matrix.is_on & ~ws.needs[:, ~is_member].any(axis=1))
        for node in np.flatnonzero(is_member & (matrix.uses == 0)).tolist():
            self._add(matrix, node)
        self._additions(matrix)
        blocks = np.where(ws.needs, matrix.gains[:, None], -np.inf).argmax(axis=0)
        added = (matrix.gains + matrix.costs)[blocks] + matrix.entry
        dof = ws.gram.live_dof(matrix)
        found.values[ws.nodes] = np.where(is_member, matrix.losses(), added.clip(0))
        found.dof[ws.nodes] = np.where(is_member, (dof * matrix.is_on) @ ws.needs, dof[blocks])
        found.scales[ws.nodes] = np.where(is_member, ws.node_scales, ws.scales[blocks])
        found.is_line[ws.nodes] = is_member | ws.is_line[blocks]
        return found

    def bits_in_order(self, nodes: Sequence[int]) -> dict[int, float]:
        """Return what each node adds to those before it, net of chance, if the matrix has it."""
        ws, bits = self._set, {}
        places = {node: at for at, node in enumerate(ws.nodes.tolist())}
        is_later = np.ones(len(places), bool)
        matrix = ws.matrix.copy().switch(ws.matrix.is_on & ~ws.needs.any(axis=1))
        for node in (node for node in nodes if node in places):
            fit, n_terms, is_later[places[node]] = matrix.fit, matrix.is_swept.sum(), False
            if ws.matrix.uses[places[node]]:
                matrix.switch(matrix.is_on | (ws.matrix.is_on & ~ws.needs[:, is_later].any(axis=1)))
            else:
                self._add(matrix, places[node])
            chance = (matrix.is_swept.sum() - n_terms) * ws.gram.model.family.n_responses
            gain = max(matrix.fit - fit - chance, 0)
            bits[node] = gain / (2 * math.log(2) * ws.gram.design.n_rows)
        return bits

    def _additions(self, matrix: SweptMatrix) -> Floats:
        """Return what each node's best block would gain, of those that bring no other node."""
        ws = self._set
        matrix.climb(~matrix.is_on & (ws.needs @ (matrix.uses == 0).astype(np.int64) == 1), 0)
        return np.where(matrix.uses == 0, ws.best_gains(matrix.gains) / ws.node_scales, -np.inf)

    def _add(self, matrix: SweptMatrix, node: int) -> None:
        is_own = self._set.needs[:, node]
        matrix.climb(is_own & (self._set.needs @ (matrix.uses == 0).astype(np.int64) == 1), 0)
        matrix.is_on[matrix.gains.argmax()] = True
        matrix.switch(matrix.is_on)

    def _average_models(self) -> None:
        ws, screen = self._set, self.selection.screen
        # Columns that pay only together have their strength on the path, and not singly.
        gains, together = (
            self._additions(ws.matrix),
            self.statistics[ws.nodes] - LINE_COST - ws.entry,
        )
        gains = np.where((ws.matrix.uses == 0) & (together > 0), together, gains)
        odds = np.exp(np.minimum(gains, 100) / 2)
        absent = 1 / (1 + odds)
        absent[[node for node in ws.members if node not in ws.alternatives]] = 0
        is_live = np.add.reduceat(ws.matrix.is_live, ws.matrix.bounds[:-1]) @ ws.needs > 0
        pools = []
        for node, scores in ws.alternatives.items():
            # Whatever the model determines, such as an exact copy, is not needed beside it.
            scores = np.where(np.append(is_live, True), scores / ws.node_scales[node], -np.inf)
            scores[node] = 0
            shares = np.exp((scores - scores.max()) / 2)
            # What a column would add beside this member too has been counted already.
            shares[:-1] -= np.minimum(shares[:-1], shares[-1] * odds)
            shares = shares[:-1] / shares.sum()
            absent *= 1 - shares
            if shares[node] > 1 - _LEAST_NAMED:
                continue
            shared = screen.shared_variance(int(ws.nodes[node]), ws.nodes)
            # A weak member also loses ground to unrelated columns, which are no substitutes for it.
            is_related = shared * ws.gram.design.n_rows > RELATED
            is_alike = (shared > ALIKE) | (is_related & (shares[node] < 0.5))
            others = np.flatnonzero((shares >= _LEAST_NAMED) & is_alike)
            named = [node, *(at for at in others[np.argsort(-shares[others])] if at != node)]
            if named[1:]:
                self.credible_sets.append(
                    CredibleSet(tuple(ws.nodes[named].tolist()), shares[named].sum())
                )
            if len(copies := np.flatnonzero((shared > _NEAR_COPIES) & (ws.matrix.uses == 0))):
                pools.append((ws.nodes[node], ws.nodes[copies], shares[copies].sum()))
        self.probabilities[ws.nodes] = (1 - absent) * is_live
        self.pooled_probabilities = pooled = self.probabilities.copy()
        for member, copies, share in pools:
            pooled[member], pooled[copies] = min(pooled[member] + share, 1), 0

    def _follow_path(self) -> None:
        ws, steps = self._set, list[tuple[int, float]]()
        matrix, is_left = ws.matrix.copy(), ws.matrix.uses > 0
        while is_left.any():
            net = ws.net_losses(matrix)
            weakest = len(net) - 1 - int(np.where(is_left, net, np.inf)[::-1].argmin())
            steps.insert(0, (weakest, net[weakest] + LINE_COST))
            is_left[weakest] = False
            matrix.switch(matrix.is_on & ~ws.needs[:, weakest])
        self.path = [int(ws.nodes[node]) for node, _ in steps]

        # Each is tested beside all the terms of those before it, chosen or not. A column that
        # was derived from them would otherwise be credited with what the model misses.
        is_later, is_on = np.ones(len(ws.nodes), bool), matrix.is_on.copy()
        for at, (node, statistic) in enumerate(steps):
            if min(own for _, own in steps[at:]) > _BEYOND_BIAS:
                break
            is_on |= ~ws.needs[:, is_later].any(axis=1) & ws.needs.any(axis=1)
            is_later[node] = False
            is_own = ws.matrix.is_on & ws.needs[:, node] & ~ws.needs[:, is_later].any(axis=1)
            if statistic < _BEYOND_BIAS and is_own.any():
                net = matrix.switch(is_on | is_own).losses()[node] - matrix.costs @ is_own
                steps[at] = node, min(statistic, net / ws.node_scales[node] + LINE_COST)

        matrix = ws.matrix.copy()
        for _ in range(_MOST_ADDED):
            statistics, is_outside = (
                self._additions(matrix) + ws.entry + LINE_COST,
                matrix.uses == 0,
            )
            self.statistics[ws.nodes[is_outside]] = statistics[is_outside].clip(0)
            if statistics[best := int(statistics.argmax())] < LINE_COST + CURVE_COST:
                break
            steps.append((best, statistics[best]))
            self._add(matrix, best)
        if steps:
            nodes, values = zip(*steps, strict=True)
            self.statistics[ws.nodes[list(nodes)]] = decreasing_fit(np.array(values)).clip(0)


def decreasing_fit(values: Floats) -> Floats:
    """Return the isotonic regression that never rises, by the min-max formula."""
    sums, places = np.append(0, values.cumsum()), np.arange(len(values))
    means = (sums[1:] - sums[:-1, None]) / np.maximum(places + 1 - places[:, None], 1)
    is_run = places >= places[:, None]
    highest = np.maximum.accumulate(np.where(is_run, means, -np.inf)[:, ::-1], axis=1)[:, ::-1]
    fitted: Floats = np.where(is_run, highest, np.inf).min(axis=0)
    return fitted
