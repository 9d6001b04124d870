"""Choose a model by the working-set method: screen, search the Gram matrix, refit, and repeat.

Each round screens every block against the model's gradient, and puts the model's blocks and the
most promising others into one Gram matrix. That is searched by stepwise moves, and then by
dropping each column in turn and searching again without it. The rounds end when none changes the
model, so the last matrix holds the model, its alternatives, and all the evidence about them.

Every statistic is judged against its sandwich variance, by scaling the costs: for a block with the
design effect a, a chi-square X pays if X / a exceeds its cost.

`select_spread` runs the same rounds on the square root of the absolute residual, as in a
scale-location plot.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from .._kernels.records import N_TIERS
from .._typing import Bools, Floats, Ints
from .basis import MOST_FACTORS, Block
from .coding import N_BLOCKS, Factor, Part
from .design import Design
from .families import Family, Gaussian
from .model import Gram, Model
from .penalty import CURVE_COST, LINE_COST, block_cost, dof_penalty, entry_cost
from .screens import ColumnScreen, InteractionScreen, largest
from .sweeps import SweptMatrix

_MOST_ROUNDS = 12
_SMALL_GAIN = 0.15  # of the variance that was left; it changes no other statistic by much more
# Columns that join the working set in a round: all that may pay, and a few that show a hint.
_MOST_NEW, _MOST_HINTED, _HINT = 128, 24, 3.0
_MOST_RELATIVES, _RELATED = 24, 0.4  # and those that share so much of a kept column's variance
# Terms, of a category's rarer levels. Such a tier is tried only if it passes Akaike's bar.
_LARGE_TIER, _AKAIKE = 64, 2
_MOST_PRODUCTS = 48  # in one block
_GRAM_WORK = 1e8  # rows times terms squared, up to which blocks are tried without any hint
_MANY_TERMS, _SURE = 20, 60.0
_BETTER = 1e-3  # a score; less is the rounding of single precision
_MOST_PASSES = 3  # over the nodes; a further one seldom finds a better model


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
                costs, cost(self.dof / family.n_responses, *shapes, n_kept) + CURVE_COST + rest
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
        """Drop each node and climb again, which finds better models and its alternatives."""
        # The product of two related columns can pass for a curve of either.
        if (self.matrix.is_on & (is_joint := self.is_joint & self.is_movable)).any():
            trial = self.matrix.copy().switch(self.matrix.is_on & ~is_joint)
            trial.climb(self.is_movable & ~is_joint)
            if (score := trial.climb(self.is_movable)) > self._score + _BETTER:
                self.matrix, self._score = trial, score
        for _ in range(_MOST_PASSES):
            self.alternatives, score = {}, self._score
            n_terms = (np.diff(self.matrix.bounds) * self.matrix.is_on) @ self.needs
            # No working set has the blocks to replace a strong node's large interactions.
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
        if len(entered := np.flatnonzero(is_outside & (trial.uses > 0))) == 1:
            self.alternatives[node][entered] = score - self._score
        # Of exact copies, the first is kept.
        is_earlier = len(entered) == 1 and self.nodes[entered[0]] < self.nodes[node]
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


class ModelSelection:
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
            if self._has_converged(kept, seen) or n_rounds == _MOST_ROUNDS:
                working_set.exchange()
            has_converged = self._has_converged(kept, seen)
            self.model = working_set.gram.model_of(working_set.matrix)
            if has_converged and looks_anywhere:
                distant, looks_anywhere = list(self._interactions.anywhere()), False
                has_converged = not distant
            if has_converged:
                break
            dropped = [block for block in before if block not in self.model.blocks]
            if not self.model.family.is_quadratic:
                self.model = self.model.refit(self.design)

    def _has_converged(self, kept: list[int], seen: list[set[Block]]) -> bool:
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
        gains = screen.statistics - dof_penalty(screen.dof) - CURVE_COST * (np.arange(N_BLOCKS) > 0)
        if model.family.has_trend:
            gains[:, 0] = np.maximum(gains[:, 0], screen.trends - CURVE_COST)
        return np.where(screen.dof > 0, gains, -np.inf)

    def _screen(self, kept: list[int]) -> tuple[list[Block], bool]:
        """Return the blocks worth a place in the working set, and whether a new node may pay."""
        task, screen, basis = self.task, self.screen, self.design.basis
        by_tier = self._by_tier(screen, self.model, kept)
        gains, self.best_tiers = by_tier.max(axis=1), by_tier.argmax(axis=1)
        self.gains = np.where(self.is_forced, -np.inf, gains)
        outside = np.where(np.isin(self.node_of, self.node_of[kept]), -np.inf, gains)
        n_paying = int((outside > LINE_COST + entry_cost(len(kept), self.n_candidates)).sum())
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
        # Three or four columns are screened by few terms, so those in the model get more.
        triples = {block.columns for block in self.model.blocks if len(block.columns) > 2}
        blocks += [Block(own, size) for own in sorted(triples) for size in range(3)]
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


class _Spread(Gaussian):
    """Its baseline has the shapes in which a spread may follow the mean, as a count's does."""

    n_baseline = 4

    def __init__(self, mean: Model) -> None:
        super().__init__(partial(_sizes, mean))
        self._mean = mean

    def baseline(self, part: Part) -> Floats:
        mean = self._mean.predictor(part)[0]
        return np.array([np.ones(len(mean)), mean, np.abs(mean), np.tanh(2 * mean)])


def _sizes(mean: Model, part: Part) -> Floats:
    return np.sqrt(np.abs(mean.gradient(part)[:1] / part.weights))


def select_spread(mean: ModelSelection) -> ModelSelection | None:
    """Return the selection for the spread beside the mean's columns, if a screen shows any."""
    family, kept = _Spread(mean.model), mean.kept
    if mean.model.is_exact or not len(others := np.setdiff1d(mean.task.candidates, kept)):
        return None
    gains = mean.gains_against(Model.fit(mean.design, family))
    if gains[others].max() < LINE_COST + entry_cost(0, mean.n_candidates):
        return None
    task = replace(mean.task, forced=kept, candidates=others, finds_pairs=False)
    return ModelSelection(mean.design, family, task)
