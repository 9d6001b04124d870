"""Which way each kept column acts, and by how much, with the others held fixed."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.reading.source import MemorySource, Source
from .._model.additive.design import MOST_DENSE_TERMS
from .._typing import Floats, Ints
from .adjusted import AdjustedModel, Estimates, Kinds, rows_to_fit
from .spelling import spell

_QUANTILES = (0.25, 0.75, 0.5, 0.05, 0.95)  # the effect's two; the others show a turn
_SIDES = np.append(np.sign(np.subtract(_QUANTILES, _QUANTILES[0])), 0)  # and then a missing value
FEWEST_SHOWN = 10  # rows of a level or of missing values; fewer would show mostly noise
_SHOWN, _PICKED = 2.0, 3.0  # standard errors of a clear difference; more if it was picked out


class Effect(NamedTuple):
    """The change in the outcome from one value of a column to another. It is stored as a tuple."""

    change: float  # for survival, of the log hazard
    is_clear: bool
    start: str
    end: str
    of_class: str | None
    exception: tuple[float, str] | None  # the change to a value that belies the direction


class Effects(NamedTuple):
    """By column. Either may lack a kept column."""

    sizes: dict[int, tuple[Any, ...]]
    partners: dict[int, list[int]]


class PendingEffects:
    """Holds a few rows of the kept columns until their effects are read or pickled.

    Most fits are never explained, and on a table of categories this takes as long as the search.
    It unpacks as its `Effects`.
    """

    def __init__(self, source: Source, kept: Sequence[int], kinds: Kinds) -> None:
        self._kept, self._kinds = kept, kinds.among(kept)
        self._held: MemorySource | Effects = Effects({}, {})
        if isinstance(source, MemorySource) and kept:
            self._held = source.part(kept, rows_to_fit(source), has_cells=True)

    def __iter__(self) -> Iterator[Any]:
        if isinstance(held := self._held, MemorySource):
            (sizes, partners), kept = _measure(held, self._kinds), self._kept
            self._held = held = Effects(
                {kept[at]: size for at, size in sizes.items()},
                {kept[at]: [kept[x] for x in others] for at, others in partners.items()},
            )
        return iter(held)


def _measure(source: MemorySource, kinds: Kinds) -> Effects:
    model = AdjustedModel(source, range(source.n_features), kinds)
    compared = {x: _compared(model, x, kinds.is_categorical[x]) for x in model.columns}
    cells = source.cells({x: model.rows[rows] for x, (rows, _) in compared.items()})
    sizes = {}
    for x, (rows, n_values) in compared.items():
        names = spell(cells[x][:n_values]) + ["a missing value"] * (len(rows) - n_values)
        is_ordered = n_values == len(_QUANTILES) and not kinds.is_categorical[x]
        if effect := len(rows) > 1 and _effect(model.at(x, rows), names, is_ordered, model.classes):
            sizes[x] = tuple(effect)
    return Effects(sizes, {x: own for x in model.columns if (own := model.partners(x))})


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
    n_common = np.clip(np.count_nonzero(counts >= FEWEST_SHOWN), 2, MOST_DENSE_TERMS)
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
    is_end &= is_clear | ~(is_end & is_clear).any()  # a rare level may differ most by chance
    outcome, end = np.argwhere(is_end)[np.abs(changes[is_end]).argmax()]
    change, exception = changes[outcome], None
    if is_ordered:
        direction = np.sign(change[end]) * is_clear[outcome, end]
        is_odd = change * _SIDES[: len(names)] * direction <= 0
        is_odd &= np.abs(change) > np.maximum(_PICKED * errors[outcome], abs(change[end]) / 2)
        if is_odd.any():
            oddest = (np.abs(change) * is_odd).argmax()
            exception = float(change[oddest]), names[oddest]
    return Effect(
        change=float(change[end]),
        is_clear=bool(is_clear[outcome, end]),
        start=names[0],
        end=names[end],
        of_class=classes[outcome] if classes else None,
        exception=exception,
    )
