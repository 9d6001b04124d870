"""Each kept column's effect: the difference of two average adjusted predictions.

A continuous column goes from its lower to its upper quartile, and a category from its commonest
level to the one that differs most. A further value is named where it belies that direction.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.reading.source import MemorySource, Source
from .._regression.basis import MANY_LEVELS
from .._typing import Array, Bools, Floats, Ints
from .adjusted import AdjustedModel, Estimates, Kinds, kinds_of, rows_to_fit
from .result import Result, as_arrays
from .spelling import spell

_QUANTILES = (0.25, 0.75, 0.5, 0.05, 0.95)  # the effect's two; the others show a turn
_SIDES = np.append(np.sign(np.subtract(_QUANTILES, _QUANTILES[0])), 0)  # and then a missing value
FEWEST_SHOWN = 10  # rows of a level or of missing values; fewer would show mostly noise
_SHOWN, _PICKED = 2.0, 3.0  # standard errors of a clear difference; more if it was picked out


class Effect(NamedTuple):
    """The change in the outcome from one value of a column to another."""

    change: float  # for survival, of the log hazard
    is_clear: bool
    start: str
    end: str
    of_class: str | None
    odd_change: float = math.nan  # to a value that belies the direction
    odd_end: str | None = None
    partners: tuple[int, ...] = ()  # the columns that it has an interaction with


class PendingEffects(Mapping[str, Array]):
    """Holds a few rows of the kept columns until the arrays of their effects are read or pickled.

    Most fits are never explained, and on a table of categories this takes as long as the search.
    """

    def __init__(self, source: MemorySource, kept: Sequence[int], kinds: Kinds) -> None:
        self._kept, self._kinds = kept, kinds.among(kept)
        self._held: MemorySource | dict[str, Array] = source.part(
            kept, rows_to_fit(source), has_cells=True
        )

    @property
    def _arrays(self) -> dict[str, Array]:
        if isinstance(held := self._held, MemorySource):
            kept, effects = self._kept, _measure(held, self._kinds).items()
            partners = {at: tuple(kept[x] for x in own.partners) for at, own in effects}
            renumbered = {kept[at]: own._replace(partners=partners[at]) for at, own in effects}
            self._held = held = as_arrays(renumbered)
        return held

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def with_effects(
    result: Result, sources: Sequence[Source], support: Bools, is_categorical: Bools
) -> Result:
    """Return the result with the kept columns' effects on each target, if rows are at hand."""
    kept = [x for x in np.flatnonzero(support).tolist() if not result.targets[0].set_aside[x]]
    targets, all_kinds = [], kinds_of(result, is_categorical)
    for own, source, kinds in zip(result.targets, sources, all_kinds, strict=True):
        effects: Mapping[str, Array] = {}
        if kept and isinstance(source, MemorySource):
            effects = PendingEffects(source, kept, kinds)
        targets.append(replace(own, effects=effects))
    return replace(result, targets=targets)


def _measure(source: MemorySource, kinds: Kinds) -> dict[int, Effect]:
    model = AdjustedModel(source, range(source.n_features), kinds)
    compared = {x: _compared(model, x, kinds.is_categorical[x]) for x in model.columns}
    cells = source.cells({x: model.rows[rows] for x, (rows, _) in compared.items()})
    sizes = {}
    for x, (rows, n_values) in compared.items():
        names = spell(cells[x][:n_values]) + ["a missing value"] * (len(rows) - n_values)
        is_ordered = n_values == len(_QUANTILES) and not kinds.is_categorical[x]
        if effect := len(rows) > 1 and _effect(model.at(x, rows), names, is_ordered, model.classes):
            sizes[x] = effect._replace(partners=tuple(model.partners(x)))
    return sizes


def _compared(model: AdjustedModel, column: int, is_categorical: bool) -> tuple[Ints, int]:
    """Return rows that have the values to compare, from the start; then one with none, if any."""
    values, weights = model.values(column), model.weights
    present, absent = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    pick = _common_levels if is_categorical else _quantiles
    rows = present[pick(values[present], weights[present])] if len(present) else present
    has_absent = len(absent) >= (FEWEST_SHOWN if len(rows) > 1 else 1)
    return np.append(rows, absent[: int(has_absent)]), len(rows)


def _common_levels(values: Floats, weights: Floats) -> Ints:
    _, firsts, codes = np.unique(values, return_index=True, return_inverse=True)
    counts = np.bincount(codes, weights)
    n_common = np.clip(np.count_nonzero(counts >= FEWEST_SHOWN), 2, MANY_LEVELS)
    commonest: Ints = firsts[np.argsort(-counts, kind="stable")[:n_common]]
    return commonest


def _quantiles(values: Floats, weights: Floats) -> Ints:
    order = np.argsort(values)

    def at(rows: Ints, shares: Sequence[float]) -> Ints:
        totals = weights[rows].cumsum()
        picked: Ints = rows[totals.searchsorted(np.multiply(shares, totals[-1]))]
        return picked

    rows = at(order, _QUANTILES)
    if values[rows[0]] == values[rows[1]] and len(rest := order[values[order] != values[rows[0]]]):
        rows[1] = at(rest, [0.5])[0]  # most rows share a value, so it is set against the others
    return rows


def _effect(
    estimates: Estimates, names: list[str], is_ordered: bool, classes: list[str]
) -> Effect | None:
    """Compare the first value with the second or, among levels, with the one that differs most."""
    contrasts = np.eye(len(names)) - np.eye(len(names))[0]
    changes, errors = estimates.means @ contrasts.T, estimates.errors(contrasts)
    is_end = ~np.isnan(errors) & (np.arange(len(names)) > 0)
    is_end[:, 2:] &= not is_ordered
    if not is_end.any():
        return None
    is_clear = np.abs(changes) > (_SHOWN if is_end.sum() == 1 else _PICKED) * errors
    # A rare level may differ most by chance, so if none is clear, the one that comes nearest wins.
    sizes = np.abs(changes) * (is_clear if (is_end & is_clear).any() else 1 / (errors + 1e-300))
    outcome, end = np.argwhere(is_end)[sizes[is_end].argmax()]
    change, odd_change, odd_end = changes[outcome], math.nan, None
    if is_ordered:
        direction = np.sign(change[end]) * is_clear[outcome, end]
        is_odd = change * _SIDES[: len(names)] * direction <= 0
        is_odd &= np.abs(change) > np.maximum(_PICKED * errors[outcome], abs(change[end]) / 2)
        if is_odd.any():
            oddest = (np.abs(change) * is_odd).argmax()
            odd_change, odd_end = float(change[oddest]), names[oddest]
    return Effect(
        change=float(change[end]),
        is_clear=bool(is_clear[outcome, end]),
        start=names[0],
        end=names[end],
        of_class=classes[outcome] if classes else None,
        odd_change=odd_change,
        odd_end=odd_end,
    )
