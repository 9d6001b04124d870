"""The chance that a regression needs each block of terms, averaged over all sets of blocks.

A block that is needed has one of four forms: its leading terms alone or its curves too, with weak
or with strong slopes. How many blocks are needed, and in which forms, is learnt from them all.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtri_exp

from .. import _kernels
from .._data.tables.queries import NO_COLUMN
from .._data.tables.table import offsets_of
from .._typing import Bools, Floats, Ints
from .blocks import Blocks

# The chi-square that a weak effect is expected to have, by its leading terms and by its curves.
# Halving or doubling it changes little; a much weaker effect could not be told from chance.
_WEAK, _WEAK_CURVES = 25.0, 35.0
_LEAST_PER_SLOPE = 3.0  # or a block of many slopes would cost next to nothing
_LEAST_STRONG = 16.0  # times a weak effect; a strong one may otherwise hold all that is explained
# Before any is seen, one block is expected: weak or strong, and each straight or curved.
_FORM_WEIGHTS = np.array([0.4, 0.2, 0.3, 0.1])
_N_FORMS = len(_FORM_WEIGHTS)
_EXTRA_RIVALS = 40  # are added to the candidates, or among a few each would be a toss-up
_CAUTION = 0.2  # in log odds, since no model is quite right, and its faults pass for weak effects

_WARM_UP, _BATCH = 5, 20  # sweeps
_SPARE_SEATS = 12  # beyond the holders, whose number changes by less than this in a batch
_SETTLED, _UNLIKELY = 0.002, 0.02  # a chance so near to 1 or 0 after the first batch is not refined
_STANDARD_ERROR = 0.01  # of every chance, at which sampling ends
_FEWEST_BATCHES, _MOST_WORK = 3, 1.3e8  # multiplications, which take about 30 milliseconds
_WORK_OF_A_WEIGHT = 50  # in multiplications, for each term


class Prior(NamedTuple):
    """How many blocks a search has found, and among how many."""

    n_found: int
    n_rivals: float

    @classmethod
    def of(cls, n_found: int, n_candidates: float) -> "Prior":
        """Return the prior for a table of so many candidates."""
        return cls(n_found, n_candidates + _EXTRA_RIVALS)

    def chance(self, log_p: Any) -> Any:
        """Return the chance of one more block, if it has one weak slope and this p-value."""
        z = ndtri_exp(np.maximum(log_p, -700) - math.log(2))
        log_factor = (z * z * _WEAK / (1 + _WEAK) - math.log(1 + _WEAK)) / 2
        odds = (1 + self.n_found) / (self.n_rivals - self.n_found)
        return expit(math.log(odds) - _CAUTION + log_factor)


class Posterior(NamedTuple):
    """Each block's chance, and the sets that were drawn."""

    chances: Floats
    draws: Bools  # (n_draws, n_blocks)


def average_sets(
    blocks: Blocks, start: Ints, handicaps: Floats, prior: Prior, random: np.random.RandomState
) -> Posterior:
    """Sample sets of blocks from a `start`, with each block's log odds lowered by its handicap.

    A first batch settles most blocks. The others are sampled until their chances are known.
    """
    ridges = _ridges(blocks, max((blocks.scatter - blocks.dof) / _WEAK, _LEAST_STRONG))
    chain = _Chain(blocks, ridges, -_CAUTION - handicaps, _FORM_WEIGHTS, prior.n_rivals, random)
    chain.holders, n_before = start * _N_FORMS + _N_FORMS - 1, -_SPARE_SEATS
    while len(chain.holders) > n_before + _SPARE_SEATS // 2:
        n_before = len(chain.holders)
        chain.sweep(_WARM_UP)
    by_form, first = chain.sweep(_BATCH)
    chances = np.minimum(by_form.sum(axis=1), 1)
    is_sure = (np.abs(by_form.sum(axis=1) - 1) < _SETTLED) & first.all(axis=0)
    if not len(doubtful := np.flatnonzero(~is_sure & (chances > _UNLIKELY))):
        return Posterior(chances, first)

    chain = chain.among(doubtful, np.flatnonzero(is_sure), by_form[is_sure].argmax(axis=1))
    batches, drawn = list[Floats](), list[Bools]()
    while len(batches) < _FEWEST_BATCHES or (chain.work < _MOST_WORK and _is_rough(batches)):
        by_form, own = chain.sweep(_BATCH)
        batches, drawn = [*batches, by_form.sum(axis=1)], [*drawn, own]
    chances[doubtful] = np.minimum(np.mean(batches, axis=0), 1)
    draws = np.tile(is_sure, (len(drawn) * _BATCH, 1))
    draws[:, doubtful] = np.concatenate(drawn)
    return Posterior(chances, draws)


def _is_rough(batches: list[Floats]) -> bool:
    return bool(np.var(batches, axis=0, ddof=1).max() > len(batches) * _STANDARD_ERROR**2)


def _ridges(blocks: Blocks, strong: float) -> Floats:
    """Return the prior precision of each term's slopes, where they are weak and where strong."""
    sizes = np.column_stack([blocks.n_leading, blocks.lengths - blocks.n_leading])
    variances = [_WEAK, _WEAK_CURVES] / np.maximum(sizes * blocks.n_responses, 1)
    weak = np.maximum(variances, _LEAST_PER_SLOPE).ravel().repeat(sizes.ravel())
    ridges: Floats = blocks.information / np.outer([1, strong], weak)
    return ridges


class _Chain:
    """A set of blocks in their forms, which moves by the kernel's sweeps."""

    def __init__(
        self,
        blocks: Blocks,
        ridges: Floats,
        log_priors: Floats,
        form_weights: Floats,
        n_rivals: float,
        random: np.random.RandomState,
    ) -> None:
        self._blocks, self._ridges, self._log_priors = blocks, ridges, log_priors
        self._form_weights, self._n_rivals, self._random = form_weights, n_rivals, random
        self.holders: Ints = np.empty(0, np.int64)
        self.work = 0.0

        self._longest = np.argsort(-blocks.lengths, kind="stable")
        has_layer = np.arange(blocks.lengths.max())[:, None] < blocks.lengths[self._longest]
        layers, places = has_layer.nonzero()
        terms = offsets_of(blocks.lengths)[self._longest[places]] + layers
        across = np.append(terms, len(terms) + np.arange(blocks.n_responses))
        self._in_layers = (
            blocks.products[np.ix_(terms, across)],
            blocks.scatter,
            offsets_of(np.bincount(layers)),
            np.column_stack([blocks.n_leading, blocks.lengths])[self._longest] - 1,
            np.ascontiguousarray(ridges[:, terms]),
            log_priors[self._longest],
        )

    def sweep(self, n_sweeps: int) -> tuple[Floats, Bools]:
        """Return each block's chance in each form, and the set after each sweep."""
        blocks, random, places = self._blocks, self._random, self._longest.argsort()
        seats = np.full(min(len(self.holders) + _SPARE_SEATS, len(places)), NO_COLUMN)
        held, forms = np.divmod(self.holders, _N_FORMS)
        seats[random.permutation(len(seats))[: len(held)]] = places[held] * _N_FORMS + forms
        luck = random.chisquare(blocks.dof, n_sweeps), random.random_sample((n_sweeps, len(seats)))
        chances, drawn = _kernels.sample_sets(
            *self._in_layers, self._form_weights, self._n_rivals, *luck, seats
        )
        held, forms = np.divmod(drawn[-1][drawn[-1] != NO_COLUMN], _N_FORMS)
        self.holders = self._longest[held] * _N_FORMS + forms
        n_held_terms = self._lengths(self._longest[held], forms).sum()
        by_term = 3 * n_held_terms**2 + (2 * len(held) + 1) * _WORK_OF_A_WEIGHT
        self.work += n_sweeps * len(blocks.products) * by_term
        is_drawn = np.zeros((n_sweeps, len(places) + 1), bool)  # the last is for empty seats
        np.put_along_axis(is_drawn, drawn // _N_FORMS, True, axis=1)
        return chances[places], is_drawn[:, places]

    def among(self, doubtful: Ints, sure: Ints, forms: Ints) -> "_Chain":
        """Go on with the doubtful blocks alone, beside the sure ones in their forms."""
        blocks, lengths = self._blocks, self._lengths(sure, forms)
        terms = blocks.terms(sure, lengths)
        chain = _Chain(
            blocks.given(terms, self._ridges[(forms // 2).repeat(lengths), terms], doubtful),
            self._ridges[:, blocks.terms(doubtful)],
            self._log_priors[doubtful],
            self._form_weights + np.bincount(forms, minlength=_N_FORMS),
            self._n_rivals - len(sure),
            self._random,
        )
        held, forms = np.divmod(self.holders, _N_FORMS)
        chain.holders = (doubtful.searchsorted(held) * _N_FORMS + forms)[np.isin(held, doubtful)]
        return chain

    def _lengths(self, blocks: Ints, forms: Ints) -> Ints:
        return np.where(forms % 2, self._blocks.lengths[blocks], self._blocks.n_leading[blocks])
