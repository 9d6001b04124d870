"""Judge candidates in turn, with their tests computed ahead."""

from collections.abc import Sequence

from .._data.tables.queries import Queries
from .judge import FIRST_BATCH, Judge
from .nodes import Node, Nodes, without
from .questions import LARGEST_ROUND
from .subsets import first_questions


class Round:
    """Candidates that are judged one after the other, each given others from a shrinking pool.

    Since it knows who is still to come, it has their likely tests computed in one batch.
    """

    def __init__(
        self,
        judge: Judge,
        target: Node,
        candidates: Sequence[Node],
        pool: Sequence[Node],
        including: Nodes = (),
    ) -> None:
        judge.questions.focus([target, *pool, *including])
        self._judge, self._target, self._including = judge, target, including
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
        return self._judge.separator(x, self._target, self.others(x), sizes, among, self._including)

    def separated(self, x: Node, among: int) -> bool:
        """Tell whether all the others together separate x from the target."""
        # Each drop outdates the batch, so only a costly pass makes another one worth its while.
        if not self._has_started or (self._has_changed and self._judge.questions.costs_a_pass):
            self._has_started, self._has_changed = True, False
            batches = (Queries.of(z, self._target, self.others(z)) for z in self.candidates)
            self._judge.questions.prefetch(batches)
        return self._judge.separated(x, self._target, self.others(x), among)

    def drop(self, x: Node) -> None:
        """Take a candidate out of the pool."""
        self.candidates.remove(x)
        self._pool.remove(x)
        self._has_changed = True

    def _prefetch_subsets(self, sizes: Sequence[int]) -> None:
        judge, target, including = self._judge, self._target, self._including
        nodes = [x for x in self.candidates if not judge.lacked_power(x, target, including)]
        if len(nodes) * len(sizes) > 1:
            count = FIRST_BATCH
            if judge.questions.costs_a_pass:
                count = max(count, LARGEST_ROUND // len(nodes))
            judge.questions.prefetch(
                first_questions(nodes, target, self._pool, size, including, count) for size in sizes
            )
