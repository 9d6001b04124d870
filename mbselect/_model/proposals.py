"""Screen all the candidates for terms that the model lacks."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat

import numpy as np
from scipy.special import ndtri_exp

from .._data.coding.shortlist import PAIR_WORK
from .._runtime.workers import slices
from .._typing import Array, Bools, Floats, Ints
from .codes import SCREENED
from .levels import Levels
from .model import Model
from .screens import Screen, Stack, strongest
from .terms import Factors

_FINALISTS = 8  # of each kind in a round; the next round sees what they leave
_SLACK = 0.7  # deviates by which a screen may underrate a term, which it does not fit
# Multiplications for all pairs' curves, and for all triples. Those effects are rarer than products.
_CURVED_PAIR_WORK, _TRIPLE_WORK = 2.5e9, 7e8
_SCORE_WORK = 500  # what it costs to score a product once it is had, which also bounds the memory
_NEAR_WORK = 2e8  # for the curves of the kept columns with all others, in each round
_COPY_SHARE = 0.99  # of a line, beyond which a kept column serves as well in any product
_FINE = 5  # curves, which see a narrow bump beside a kept column
_TILE_CELLS, _KEPT_BYTES = 2**21, 2**27


class Proposals:
    """Offers the factors of terms that may pay.

    Attributes
    ----------
    is_open : ndarray of bool
        Which candidates may still be offered.
    n_paired : int
        How many candidates were tried with every other.
    has_triples : bool
        Whether all triples of candidates were tried.
    """

    def __init__(self, model: Model, candidates: Ints, levels: Levels) -> None:
        self._model, self._codes, self._levels = model, model.columns.codes, levels
        self._candidates, self.is_open = candidates, np.ones(len(candidates), bool)
        self._codes.prepare(candidates.tolist())
        n_stored = len(model.columns.weights)
        self._row_work = n_stored * model.state.family.n_responses + _SCORE_WORK
        self._pieces = slices(len(candidates), _TILE_CELLS // n_stored)
        self._tiles: dict[tuple[int, int], Stack] = {}
        self._room = _KEPT_BYTES
        depths = np.concatenate([self._codes[at].table.depths for at in candidates.tolist()])
        self._widths = {depth: int((depths <= depth).sum()) for depth in (1, 2, SCREENED, _FINE)}
        share = PAIR_WORK / (max(self._widths[1], 1) ** 2 * self._row_work)
        self.n_paired = min(len(candidates), math.ceil(share * len(candidates)))
        self.has_triples = self._affords_triples(self._widths[1])

    def close(self, columns: Sequence[int]) -> None:
        """Offer some columns no more."""
        self.is_open &= ~np.isin(self._candidates, columns)

    def near(self, screen: Screen, with_new_partners: bool) -> Iterator[Factors]:
        """Yield single columns, the model's own terms, and those terms times one more column."""
        model, kept = self._model, self._model.kept
        least = self._least_score(n_new=1, n_old=0)
        held = [model.state.held(stack.lines) for stack in self._stacks(SCREENED)]
        is_new = self._is_new()
        scores = np.where(is_new, self._singles(screen, held), -np.inf)
        yield from zip(
            self._candidates[[at for (at,) in strongest(scores, least, _FINALISTS)]].tolist()
        )
        yield from model.terms
        pairs = [factors for factors in model.joint if len(factors) == 2]
        for stems, depth in (list(zip(kept)), _FINE), (pairs, 2):
            if stems:
                depth = self._affordable_depth(
                    len(stems) / len(self._candidates), depth, _NEAR_WORK
                )
                scores, size = self._products(screen, stems, depth), len(stems[0])
                yield from self._pick(scores, stems, self.is_open & ~is_new, 0, size + 1)
                if with_new_partners:  # a copy of a kept column could only take its place
                    is_distinct = np.concatenate(held) < _COPY_SHARE
                    yield from self._pick(scores, stems, is_new & is_distinct, 1, size)

    def far(self, screen: Screen) -> Iterator[Factors]:
        """Yield pairs and triples of columns, none of which need be in the model."""
        candidates, is_new = self._candidates, self._is_new()
        if is_new.sum() > 1:
            firsts = list(zip(self._likeliest(screen, is_new, self.n_paired).tolist()))
            depth = self._affordable_depth(1, SCREENED, _CURVED_PAIR_WORK)
            yield from self._pick(self._products(screen, firsts, depth), firsts, is_new, 2, 0)
            # A change between two readings may tell much where neither reading does.
            design = self._model.columns.design
            if firsts := [(column,) for (column,) in firsts if column not in design.shares]:
                scores = self._each_with_all(screen.differences, firsts, 1)
                yield from zip(chain(*self._pick(scores, firsts, is_new, 2, 0)))

        kept = self._model.kept
        columns = candidates[self.is_open] if self.has_triples else np.array(kept, np.int64)
        lines = Stack.of(self._codes, zip(columns.tolist()), 1) if len(columns) > 2 else None
        if lines and self._affords_triples(len(lines.rows)):
            scored = []
            for score, at in screen.triples(lines):
                factors = tuple(sorted(columns[list(at)].tolist()))
                n_old = len(set(factors).intersection(kept))
                scored.append((score - self._least_score(3 - n_old, n_old), factors))
            yield from (factors for by, factors in sorted(scored)[::-1][:_FINALISTS] if by > 0)

    def sources(self, screen: Screen) -> list[Factors]:
        """Return the best new column for another residual, and the best pair that has one."""
        is_new = self._is_new()
        singles = strongest(np.where(is_new, self._singles(screen), -np.inf), -np.inf, 1)
        stems = list(
            zip([*self._model.kept, *self._likeliest(screen, is_new, _FINALISTS).tolist()])
        )
        pairs = self._pick(self._products(screen, stems, 2), stems, is_new, 2, 0)
        return [(int(self._candidates[at]),) for (at,) in singles] + pairs[:1]

    def _likeliest(self, screen: Screen, is_new: Bools, count: int) -> Ints:
        """Return so many columns to try with every other.

        A factor of a product tells about the size of the residual, if not about its sign.
        """
        if count >= is_new.sum():
            return self._candidates[is_new]
        weights = self._model.columns.weights
        sizes = np.sqrt((screen.residuals**2).sum(axis=0)) / weights
        sizes -= np.average(sizes, weights=weights)
        sizes /= max(np.average(sizes**2, weights=weights), 1e-300) ** 0.5
        by_size = self._singles(Screen.of(sizes[None] * weights, weights, weights))
        scores = np.where(is_new, np.maximum(self._singles(screen), by_size), -np.inf)
        return self._candidates[[at for (at,) in strongest(scores, -np.inf, count)]]

    def _singles(self, screen: Screen, held: Iterable[Floats | float] = repeat(0.0)) -> Array:
        return np.concatenate(list(map(screen.singles, self._stacks(SCREENED), held)))

    def _products(self, screen: Screen, stems: Sequence[Factors], depth: int) -> Array:
        """Score each stem times each candidate, as a plain product or down to `depth`."""
        scores = [
            self._each_with_all(screen.pairs, stems, tried)
            for tried in {1, *map(self._shallowest, (min(depth, SCREENED), depth))}
        ]
        return np.asarray(np.max(scores, axis=0))

    def _each_with_all(
        self, score: Callable[[Stack, Stack], Array], stems: Sequence[Factors], depth: int
    ) -> Array:
        scores = np.empty((len(stems), len(self._candidates)), np.float32)
        for piece in slices(len(stems), _TILE_CELLS // len(self._model.columns.weights)):
            left = Stack.of(self._codes, stems[piece], depth)
            scores[piece] = np.hstack([score(left, right) for right in self._stacks(depth)])
        for factors in np.array(stems).T:  # no column is a factor twice
            scores[np.arange(len(stems)), self._candidates.searchsorted(factors)] = -np.inf
        return scores

    def _pick(
        self, scores: Array, stems: Sequence[Factors], is_wanted: Bools, n_new: int, n_old: int
    ) -> list[Factors]:
        """Return the best products with the wanted candidates. Each may have several stems."""
        wanted, least = np.where(is_wanted, scores, -np.inf), self._least_score(n_new, n_old)
        best = strongest(wanted, least, (n_new + n_old) * _FINALISTS)
        found = (tuple(sorted((*stems[stem], int(self._candidates[at])))) for stem, at in best)
        return list(dict.fromkeys(found))[:_FINALISTS]

    def _least_score(self, n_new: int, n_old: int) -> float:
        log_level = self._levels.log_level_of(n_new, n_old, len(self._model.kept))
        return -float(ndtri_exp(log_level)) - _SLACK

    def _is_new(self) -> Bools:
        return self.is_open & ~np.isin(self._candidates, self._model.kept)

    def _shallowest(self, depth: int) -> int:
        """Return the least depth at which the candidates have as many curves."""
        return next(own for own, width in self._widths.items() if width == self._widths[depth])

    def _affordable_depth(self, share: float, deepest: int, work: float) -> int:
        """Return how deep the products of a share of the candidates with them all may go."""
        costs = {
            d: share * self._widths[d] ** 2 * self._row_work
            for d in self._widths
            if 1 < d <= deepest
        }
        return max((depth for depth, cost in costs.items() if cost <= work), default=1)

    def _affords_triples(self, width: int) -> bool:
        return width**3 / 3 * self._row_work <= _TRIPLE_WORK

    def _stacks(self, depth: int) -> Iterator[Stack]:
        """Yield the candidates' curves a tile at a time, and keep those while there is room."""
        depth = self._shallowest(depth)
        for at, piece in enumerate(self._pieces):
            if (stack := self._tiles.get((at, depth))) is None:
                stack = Stack.of(self._codes, zip(self._candidates[piece].tolist()), depth)
                if (size := stack.rows.nbytes + stack.squares.nbytes) <= self._room:
                    self._tiles[at, depth], self._room = stack, self._room - size
            yield stack
