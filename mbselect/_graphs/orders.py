"""A Markov chain over orders of some nodes, each with the best parents that its place allows.

That is the order sampler of Friedman and Koller (2003), with FLOP's greedy families in place of
sums over them. `_kernels.orders` makes the moves.
"""

import math

import numpy as np
from scipy.special import expit

from .. import _kernels
from .._data.tables.table import offsets_of
from .._kernels.records import UNSCORED
from .._runtime.progress import announce
from .._typing import Floats, Ints
from . import Blocks, Score

_MEMO_CELLS = 2**23  # gains that are kept; a kernel returns, and so hears Ctrl-C, when they fill
_FEWEST_FAMILIES = 16  # that are kept for each node
_ROWS_PER_TERM = 3  # of a family; with fewer, any parent would seem to help
_COLD = 0.05  # a temperature at which a node moves only among places that score alike
_MOST_SWEEPS, _SMALL_GAIN = 30, 0.005  # a climb ends with a sweep that gains less for each edge
_PATIENCE = 4  # sweeps, among counts: a family is scored only after the sweep that meets it


class Chain:
    """An order and its graph. A node goes by its place in `blocks.nodes`.

    Attributes
    ----------
    order : ndarray of int
    is_in : ndarray of bool, of shape (n_nodes, n_blocks)
        Each node's family.
    penalty : float
        Minus the log prior odds of a block.
    """

    def __init__(
        self, score: Score, blocks: Blocks, order: Ints, penalty: float, seed: int
    ) -> None:
        self._score, self.blocks, self.order, self.penalty = score, blocks, order, penalty
        n_nodes, n_blocks, n_terms = len(blocks.nodes), len(blocks.owners), len(blocks.products)
        self.is_in = np.zeros((n_nodes, n_blocks), bool)
        self._random = np.random.PCG64(seed)  # a bit generator's stream is frozen for good
        self._tokens = (self._random.random_raw(n_blocks + n_nodes) >> 9).astype(np.int64)
        self._starts = offsets_of(np.bincount(blocks.owners))
        self._state = np.zeros((3, n_nodes), np.int64)
        capacity = min(max(_MEMO_CELLS // n_blocks, _FEWEST_FAMILIES * n_nodes), 32 * n_blocks**2)
        self._slots = np.zeros(2 << capacity.bit_length(), np.int32)
        self._keys, self._children = np.empty((2, capacity), np.int64)
        self._scores, self._gains = np.empty(capacity), np.empty((capacity, n_blocks), np.float32)
        self._scores[0], self._gains[0], self._size = UNSCORED, -np.inf, np.ones(1, np.int64)
        most_terms = min(int(score.n_rows / _ROWS_PER_TERM), n_terms)
        log = np.empty(3 * (n_nodes + 8) * (n_blocks + 8), np.int64)
        self._buffers = np.empty((4 + most_terms, n_terms)), log, np.empty(n_nodes)
        self.fit_families()

    @property
    def score(self) -> float:
        """The graph's log posterior, up to a constant."""
        return float(self._scores[self._state[0]].sum() - self.penalty * self.is_in.sum())

    def fit_families(self) -> None:
        """Give every node the best family that the order allows."""
        while self._move(self.order[:0], 1.0):
            pass

    def sweep(self, temperature: float, n_free: int | None = None) -> None:
        """Draw a new place for each of the first so many nodes, among themselves."""
        movers = self.order[:n_free]
        self._move(movers[self._random.random_raw(len(movers)).argsort()], temperature)

    def climb(self, n_free: int | None = None) -> None:
        """Sweep, all but greedily, until the score stops rising."""
        scores = [self.score]
        patience = 1 if len(self.blocks.products) else _PATIENCE
        for n_sweeps in range(1, _MOST_SWEEPS + 1):
            announce(f"searching graphs over {len(self.order)} columns, sweep {n_sweeps}")
            self.sweep(_COLD, n_free)
            scores.append(self.score)
            least = _SMALL_GAIN * (1 + self.is_in.sum())
            if n_sweeps >= patience and scores[-1] < scores[-1 - patience] + least:
                break

    def gain_from_children(self, column: int) -> float:
        """Climb, and return how much lower the best graph scores in which a column comes last."""
        is_own = self.blocks.nodes == column
        free, last = -math.inf, math.inf
        while last > free + 1:  # the second climb may find what the first has missed
            self.climb()
            if not self.is_in[:, is_own[self.blocks.owners]].any():
                return 0.0
            free, order, is_in = self.score, self.order.copy(), self.is_in.copy()
            self.order = order[np.argsort(is_own[order], kind="stable")]
            self.fit_families()
            self.climb(len(order) - 1)
            last = self.score
        self.order, self.is_in = order, is_in
        self.fit_families()
        return free - last

    def edges(self) -> Floats:
        """Return each edge's probability given the rest of the graph, as (children, parents)."""
        odds = np.maximum.reduceat(self._log_bayes_factors(), self._starts[:-1], axis=1)
        edges: Floats = expit(odds - self.penalty)
        return edges

    def z_statistics(self) -> tuple[Floats, float]:
        """Return that of each plain line that the order allows as a parent, and its cost."""
        factors, cost = self._log_bayes_factors(), self.blocks.costs.min()
        bartlett = 1 - (self.n_terms()[:, None] + 2.5) / self._score.n_rows
        is_line = (self.blocks.costs == cost) & (factors > -np.inf)
        return np.sqrt((2 * (factors + cost) * bartlett)[is_line].clip(0)), float(cost)

    def misfit(self) -> float:
        """Return the log likelihood beyond chance that a node's absent parents hold, on average.

        It is about 0 where a sparse network made the data, and large where hidden factors did.
        """
        factors, widths = self._log_bayes_factors(), np.diff(self.blocks.bounds)
        excess = factors + self.blocks.costs - np.outer(widths[self._starts[:-1]], widths) / 2
        return float(excess[~self.is_in & (factors > -np.inf)].sum()) / len(self.order)

    def n_terms(self) -> Ints:
        """Return how many terms each node's parents have. In a table of counts, each has one."""
        widths = np.diff(self.blocks.bounds) if len(self.blocks.bounds) else 1
        n_terms: Ints = (self.is_in * widths).sum(axis=1)
        return n_terms

    def work(self) -> float:
        """Estimate the multiplications that a sweep makes on the Gram matrix."""
        return float(self.is_in.sum(axis=1) @ self.n_terms() ** 2 * len(self.blocks.products))

    def _log_bayes_factors(self) -> Floats:
        """Return that of each block in each family, or -inf where the order forbids it."""
        places, gains = self.order.argsort(), self._gains[self._state[0]]
        is_allowed = places[self.blocks.owners] < places[:, None]
        return np.where(is_allowed, np.where(self.is_in, -gains, gains), -np.inf)

    def _move(self, movers: Ints, temperature: float) -> bool:
        """Give the movers their turns, and tell whether any family had to wait for its score."""
        blocks, n_free, has_waited = self.blocks, len(movers), False
        uniforms = self._random.random_raw(n_free) / 2.0**64
        while True:
            known = self._size[0]
            done = _kernels.reinsert(
                movers, uniforms, temperature, self.penalty, n_free, self.order,
                self.is_in.view(np.int8), self._state, self._starts, blocks.owners, self._tokens,
                self._slots, self._keys, self._children, self._scores, self._gains, self._size,
                blocks.products, blocks.bounds, blocks.costs, float(self._score.n_rows),
                *self._buffers,
            )  # fmt: skip
            if self._size[0] == len(self._keys):
                self._slots[:], self._size[0] = 0, 1
                self.fit_families()
            elif not len(blocks.products) and self._size[0] > known:
                new, has_waited = known + self._children[known : self._size[0]].argsort(), True
                is_in = self._gains[new] > 0
                scores, self._gains[new] = self._score.families(blocks, self._children[new], is_in)
                self._scores[new] = np.maximum(scores, UNSCORED)
            movers, uniforms = movers[done:], uniforms[done:]
            if not len(movers):
                return has_waited
