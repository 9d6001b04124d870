"""Choose a model by the working-set method: screen, search the Gram matrix, refit, and repeat.

Each round screens every block against the model's gradient, and puts the model's blocks and the
most promising others into one Gram matrix. That is searched by stepwise moves, and then by
dropping each column in turn and searching again without it. The rounds end when none changes the
model, so the last matrix holds the model, its alternatives, and all the evidence about them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._kernels.records import N_TIERS
from .._typing import Floats, Ints
from .basis import MOST_FACTORS, Block
from .design import Design
from .factors import N_BLOCKS, Factor
from .families import Family
from .model import Gram, Model
from .penalty import CURVE, LINE, block_cost, entry_cost, price
from .screens import ColumnScreen, InteractionScreen, largest
from .stepwise import WorkingSet

_MOST_ROUNDS = 12
_SMALL_GAIN = 0.15  # of the variance that was left; it changes no other statistic by much more
# Columns that join the working set in a round: all that may pay, and a few that show a hint.
_MOST_NEW, _MOST_HINTED, _HINT = 128, 24, 3.0
_MOST_RELATIVES, _RELATED = 24, 0.4  # and those that share so much of a kept column's variance
# Terms, of a category's rarer levels. Such a tier is tried only if it passes Akaike's bar.
_LARGE_TIER, _AKAIKE = 64, 2
_MOST_PRODUCTS = 48  # in one block
_GRAM_WORK = 1e8  # rows times terms squared, up to which blocks are tried without any hint


@dataclass(frozen=True)
class Task:
    """What a selection may do. Columns go by position.

    Attributes
    ----------
    forced : sequence of int
        The columns that every model has.
    held : sequence of int
        More such columns, which are nevertheless weighed against others.
    candidates : ndarray of int
        The columns that a model may have, those held among them.
    spans : mapping
        The columns of each node that has several. A node goes by its first column.
    finds_pairs : bool
        Whether interactions may bring in new columns.
    admits : bool
        Whether candidates may join the model, or are only weighed beside it.
    cost : callable
        That of blocks, from `penalty`.
    fixed : sequence of Block
        Blocks that every model has, besides the leading terms of the forced and held columns.
    allows : callable, optional
        Tells whether a block may be tried.
    """

    forced: Sequence[int] = ()
    held: Sequence[int] = ()
    candidates: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    spans: Mapping[int, Sequence[int]] = field(default_factory=dict)
    finds_pairs: bool = True
    admits: bool = True
    cost: Callable[..., Any] = block_cost
    fixed: Sequence[Block] = ()
    allows: Callable[[Block], bool] | None = None


class Selection:
    """The outcome of the rounds.

    Attributes
    ----------
    model : Model
    working_set : WorkingSet
        The last one, searched.
    gains : ndarray of shape (n_columns,)
        By the last screen, each node's best statistic, less the price of its dof and its curves.
    first_screen : ColumnScreen or None
        That against the baseline alone, if the rounds started from there.
    n_screened : int
        How many times a column was screened.
    """

    def __init__(
        self, design: Design, family: Family, task: Task, start: Iterable[Block] = ()
    ) -> None:
        self.design, self.task, basis = design, task, design.basis
        self.node_of = np.arange(len(basis.n_terms))
        for node, span in task.spans.items():
            self.node_of[list(span)] = node
        self.screen = ColumnScreen(
            design, np.union1d(task.candidates, task.forced).astype(np.int64)
        )
        self._interactions = InteractionScreen(design, self.screen.columns)
        self.is_forced = np.zeros(len(self.node_of), bool)
        self.is_forced[list(task.forced)] = True
        self.n_candidates = int((self.node_of[task.candidates] == task.candidates).sum())
        self.n_screened = 0

        self._is_large = np.diff(basis.edges) > _LARGE_TIER
        self._is_large[:, 0] = False
        leading = (basis.edges[:, :-1] < basis.n_leading[:, None]) & ~self._is_large
        fixed = [
            Block((x,), t)
            for x in (*task.forced, *task.held)
            for t in range(N_TIERS)
            if leading[x, t]
        ]
        self._fixed = self._with_terms([*fixed, *task.fixed])
        self.model = Model.fit(design, family, {**self._fixed, **self._with_terms(start)})
        self._run()

    @property
    def kept(self) -> list[int]:
        """The columns that the model has, in the order of their first blocks."""
        return self._columns_of(self.model.blocks)

    @property
    def factors(self) -> list[Factor]:
        """The derived factors that the model has."""
        derived = self.design.basis.derived
        return [own for own in derived if Block((own.column,), own.level) in self.model.blocks]

    @property
    def unsearched(self) -> list[str]:
        """The interactions that the table was too wide for."""
        return self._interactions.unsearched

    def _run(self) -> None:
        task, seen, dropped = self.task, list[set[Block]](), list[Block]()
        looks_anywhere = task.finds_pairs and task.admits and len(self.screen.columns) > 1
        distant: list[Block] = []
        for n_rounds in range(1, _MOST_ROUNDS + 1):
            kept, before = self.kept, self.model.blocks
            blocks, is_promising = self._screen(kept)
            if n_rounds == 1:
                self.first_screen = None if before else copy(self.screen)
            if looks_anywhere and not is_promising:
                distant, looks_anywhere = list(self._interactions.anywhere()), False
            self.working_set = working_set = self._gather([*blocks, *distant, *dropped], len(kept))
            working_set.climb()
            seen.append(set(before))
            if self._is_settled(kept, seen) or n_rounds == _MOST_ROUNDS:
                working_set.exchange()
            is_settled = self._is_settled(kept, seen)
            self.model = working_set.gram.model_of(working_set.matrix)
            if is_settled and looks_anywhere:
                distant, looks_anywhere = list(self._interactions.anywhere()), False
                is_settled = not distant
            if is_settled:
                break
            dropped = [block for block in before if block not in self.model.blocks]
            if not self.model.family.is_quadratic:
                self.model = self.model.refit(self.design)

    def _is_settled(self, kept: list[int], seen: list[set[Block]]) -> bool:
        """Tell whether the search has changed too little for another screen to show more."""
        matrix, blocks = self.working_set.matrix, self.working_set.blocks
        is_close = matrix.fit < _SMALL_GAIN * self.design.n_rows
        # A model that comes round again would do so for ever.
        return (is_close and set(self._columns_of(blocks)) == set(kept)) or set(blocks) in seen

    def _gather(self, blocks: list[Block], n_kept: int) -> WorkingSet:
        allowed = filter(self.task.allows, blocks)
        others = self._with_terms(block for block in allowed if block not in self.model.blocks)
        gram, task = Gram(self.design, self.model, others, may_drop=True), self.task
        owners = np.full((1 + len(gram.blocks), MOST_FACTORS), -1)
        for own, block in zip(owners[1:], gram.blocks, strict=True):
            nodes = {self.node_of[x] for x in block.columns if not self.is_forced[x]}
            own[: len(nodes)] = sorted(nodes)
        is_movable = np.array([False, *(block not in self._fixed for block in gram.blocks)])
        return WorkingSet(
            gram, owners, is_movable, task.cost, n_kept, self.n_candidates, task.admits
        )

    def _columns_of(self, blocks: Iterable[Block]) -> list[int]:
        nodes = dict.fromkeys(self.node_of[x] for block in blocks for x in block.columns)
        columns = (x for node in nodes for x in self.task.spans.get(node, [int(node)]))
        return [x for x in columns if self.design.basis.n_terms[x]]

    def gains_against(self, model: Model) -> Floats:
        """Screen against another model, and return the `gains`."""
        gains: Floats = self._by_tier(copy(self.screen), model, []).max(axis=1)
        return gains

    def screen_against(self, model: Model, kept: Sequence[int] = ()) -> ColumnScreen:
        """Return the screen against another model, which has the `kept` columns."""
        self._by_tier(screen := copy(self.screen), model, list(kept))
        return screen

    def in_strata(self) -> tuple[Floats, Floats]:
        """Return each node's statistic within the leaves of a tree, and its dof."""
        sums = np.zeros((2, len(self.node_of)))
        # A leaf's variance takes its rows for independent.
        is_valid = self.design.table.groups is None and len(self.screen.columns) > 1
        if self.task.finds_pairs and is_valid:
            columns, *figures = self._interactions.in_strata()
            np.add.at(sums.T, self.node_of[columns], np.transpose(figures))
        return sums[0], sums[1]

    def _by_tier(self, screen: ColumnScreen, model: Model, kept: list[int]) -> Floats:
        screen.run(model, kept)
        self.n_screened += len(screen.columns)
        for node, span in self.task.spans.items():
            for values in (screen.statistics, screen.dof):
                values[node], values[list(span[1:])] = values[list(span)].sum(axis=0), 0
        gains = screen.statistics - price(screen.dof) - CURVE * (np.arange(N_BLOCKS) > 0)
        if model.family.has_trend:
            gains[:, 0] = np.maximum(gains[:, 0], screen.trends - CURVE)
        return np.where(screen.dof > 0, gains, -np.inf)

    def _screen(self, kept: list[int]) -> tuple[list[Block], bool]:
        """Return the blocks worth a place in the working set, and whether a new node may pay."""
        task, screen, basis = self.task, self.screen, self.design.basis
        by_tier = self._by_tier(screen, self.model, kept)
        gains, self.best_tiers = by_tier.max(axis=1), by_tier.argmax(axis=1)
        self.gains = np.where(self.is_forced, -np.inf, gains)
        outside = np.where(np.isin(self.node_of, self.node_of[kept]), -np.inf, gains)
        n_paying = int((outside > LINE + entry_cost(len(kept), self.n_candidates)).sum())
        nodes = largest(outside, min(n_paying + _MOST_HINTED, _MOST_NEW), _HINT).tolist()
        blocks = [Block((x,), t) for x in nodes for t in range(by_tier[x, :N_TIERS].argmax() + 1)]
        statistics, dof = screen.statistics[:, :N_TIERS], screen.dof[:, :N_TIERS]
        has_room = self.design.table.n_stored * basis.n_terms[kept].sum() ** 2 < _GRAM_WORK
        is_tried = (statistics > dof + _HINT) | has_room | (np.arange(N_TIERS) == 0)
        blocks += [Block((x,), t) for x in kept for t in range(N_TIERS) if is_tried[x, t]]
        # Before any other column is in, its levels get the credit for all that they go with.
        is_weak = (statistics < _AKAIKE * dof) | (not kept and n_paying > 1)
        is_spared = self._is_large & is_weak
        blocks = [block for block in blocks if not is_spared[block.columns[0], block.level]]
        is_paying = by_tier[:, N_TIERS:] > _HINT
        is_paying &= (screen.dof <= _LARGE_TIER)[:, N_TIERS:] | (
            screen.statistics > _AKAIKE * screen.dof
        )[:, N_TIERS:]
        blocks += [
            Block((x,), N_TIERS + int(t))
            for x in (*nodes, *kept)
            for t in is_paying[x].nonzero()[0]
        ]
        blocks += self._substitutes(kept)
        # Three or four columns are screened by few terms, so those in the model are tried deeper.
        triples = {block.columns for block in self.model.blocks if len(block.columns) > 2}
        blocks += [Block(own, depth) for own in sorted(triples) for depth in range(3)]
        if len(screen.columns) > 1:
            likeliest = screen.columns[np.argsort(-gains[screen.columns], kind="stable")]
            self._interactions.aim(self.model, likeliest)
            columns = np.sort(kept).astype(np.int64)
            if len(kept) > 1:
                blocks += self._interactions.among(columns, 7 if task.cost is block_cost else 0)
            if kept and task.finds_pairs and task.admits and len(task.candidates):
                blocks += self._interactions.beside(columns)
        return blocks, n_paying > 0

    def _substitutes(self, kept: list[int]) -> Iterator[Block]:
        """Yield the model's blocks with a close relative in the place of one of their columns."""
        shared, columns = self.screen.correlations(kept) ** 2, self.screen.columns
        shared[:, columns.searchsorted(kept)] = 0
        for at in largest(shared, _MOST_RELATIVES, _RELATED).tolist():
            old, new = kept[at // len(columns)], int(columns[at % len(columns)])
            yield Block((new,), 0)
            for own, level in self.model.blocks:
                if own == (old,) and level:
                    tiers = np.flatnonzero(~self._is_large[new, :-1]).tolist()
                    yield from (Block((new,), tier) for tier in tiers)
                elif old in own and level <= 0:
                    yield Block(tuple(sorted(new if x == old else x for x in own)), level)

    def _with_terms(self, blocks: Iterable[Block]) -> dict[Block, Ints]:
        """Look up the blocks that have any terms. A node's tier has those of all its columns."""
        found, factors = {}, self.design.basis.factors
        for block in blocks:
            node = self.node_of[block.columns[0]]
            if len(block.columns) == 1 and node in self.task.spans:
                parts = [factors(Block((x,), block.level)) for x in self.task.spans[node]]
                found[Block((int(node),), block.level)] = np.concatenate(parts)
            else:
                found[block] = factors(block)
        return {
            block: terms
            for block, terms in found.items()
            if 0 < len(terms) <= _MOST_PRODUCTS or (len(terms) and len(block.columns) == 1)
        }
