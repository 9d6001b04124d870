"""A Gram matrix on which blocks of terms are added and dropped, by the sweep operator."""

from copy import copy

import numpy as np

from .. import _kernels
from .._typing import Bools, Floats, Ints

# A term adds nothing if no more than this share of its square is left. Rounding error is far
# smaller, so a column is told from its near-copy.
TOLERANCE = 1e-9


class SweptMatrix:
    """The products of terms and then of responses, swept on the blocks that are on.

    Twice the log likelihood is ``-dof * log(sum of squares left)``, which starts at `total`. No
    move takes the model past `most_terms`. `_kernels.sweeps` describes the arrays.

    Attributes
    ----------
    gains : ndarray of shape (n_blocks,)
        What adding or dropping each movable block would gain, after the last `climb`.
    uses : ndarray of shape (n_nodes,)
        How many of each node's blocks are on.
    """

    def __init__(
        self, values: Floats, bounds: Ints, n_rows: float, dof: float, total: float
    ) -> None:
        self.values, self.bounds, self.dof, self.total = values, bounds, float(dof), float(total)
        n_terms, n_blocks = bounds[-1], len(bounds) - 1
        self.is_swept, self.is_on = np.zeros(n_terms, bool), np.zeros(n_blocks, bool)
        self.gains, self.most_terms = np.empty(n_blocks), n_rows / 2
        self._tolerances = TOLERANCE * (values.diagonal()[:n_terms] + 1e-3 * n_rows)
        self._buffers = np.empty(n_terms + 1, np.int64), np.empty(values.shape)
        self.price(np.empty((n_blocks, 0), np.int64), np.zeros(n_blocks), np.empty(0))

    def price(self, owners: Ints, costs: Floats, entry: Floats) -> None:
        """Say which nodes each block needs, what it costs, and what each node does."""
        self.owners, self.costs, self.entry = owners, costs, entry
        self.uses = np.zeros(len(entry), np.int64)

    def copy(self) -> "SweptMatrix":
        """Return a matrix that moves apart from this one."""
        twin = copy(self)
        twin.values = self.values.copy()
        twin.is_swept = self.is_swept.copy()
        twin.is_on = self.is_on.copy()
        twin.gains, twin.uses = self.gains.copy(), self.uses.copy()
        return twin

    def climb(self, is_movable: Bools, n_moves: int = 1000) -> float:
        """Sweep as `is_on` says, make the best moves while any pays, and return the score."""
        return _kernels.climb(
            self.values, self.is_swept, self.is_on, is_movable, n_moves, self.bounds, self.owners,
            self.costs, self.entry, self._tolerances, self.most_terms, self.dof, self.total,
            self.gains, self.uses, *self._buffers,
        )  # fmt: skip

    def switch(self, is_on: Bools) -> "SweptMatrix":
        """Turn these blocks on, and the others off."""
        self.is_on[:] = is_on
        self.climb(np.zeros(len(is_on), bool), 0)
        return self

    @property
    def is_live(self) -> Bools:
        """Which terms are swept, or would add anything."""
        pivots = self.values.diagonal()[: len(self.is_swept)]
        is_live: Bools = self.is_swept | (pivots > self._tolerances)
        return is_live

    @property
    def left(self) -> float:
        """The sum of squares that the model leaves."""
        explained = self.values.diagonal()[len(self.is_swept) :].sum()
        return max(self.total + float(explained), 1e-12 * self.total)

    @property
    def fit(self) -> float:
        """The likelihood-ratio statistic against the model that the matrix began with."""
        return -self.dof * float(np.log(self.left / self.total))

    def columns(self, at: Ints) -> Floats:
        """Return whole columns of the matrix, which keeps only its lower triangle."""
        return np.where(
            np.arange(len(self.values))[:, None] < at, self.values[at].T, self.values[:, at]
        )

    def sums_by_response(self) -> Floats:
        """Return what each block holds or would add, as (responses, blocks), term by term."""
        n_terms = len(self.is_swept)
        pivots = np.abs(self.values.diagonal()[:n_terms]) + 1e-300
        return np.add.reduceat(
            self.values[n_terms:, :n_terms] ** 2 / pivots * self.is_live, self.bounds[:-1], axis=1
        )

    def held(self) -> Floats:
        """Return the sum of squares that each node explains, by all its blocks that are on."""
        held, work = np.empty(len(self.entry)), (self._tolerances, *self._buffers)
        _kernels.sums_held(self.values, self.is_swept, self.bounds, self.owners, *work, held)
        return held

    def losses(self) -> Floats:
        """Return each node's likelihood-ratio statistic."""
        return self.dof * np.log1p(self.held() / self.left)
