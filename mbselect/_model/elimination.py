"""Backward elimination of a model's terms."""

import heapq
import math
from collections.abc import Collection
from typing import TypeAlias

from .levels import Bar, Levels
from .model import Model
from .state import State
from .surfaces import SHAPE_LEVEL
from .terms import Factors, Term

Unit: TypeAlias = tuple[Term, ...]  # terms that go or stay together

_LENIENCE = 2.0  # in log p: a term that has entered stays on less, so that the search cannot cycle


def eliminate(
    model: Model,
    levels: Levels,
    old: list[int],
    fixed: Collection[int],
    fresh: Collection[Factors] = (),
) -> None:
    """Drop the unit that falls furthest short of its bar, until none does.

    The `old` columns were kept before the `fresh` terms came, and the `fixed` ones stay.
    """
    state, confirmed = model.state, set[Unit]()
    while True:
        bars = _bars(model, levels, old, fixed, fresh)
        if _drop_short(state, bars):
            continue
        # Only what brings a new column is worth the pass over the rows that a test takes.
        entering = [tuple(own) for factors, own in model.terms.items() if set(factors) - set(old)]
        margins = {u: bars[u].margin(state.test(u)) for u in entering if u not in confirmed}
        if min(margins.values(), default=0) >= 0:
            return
        confirmed.update(unit for unit, margin in margins.items() if margin >= 0)
        state.drop(min(margins, key=margins.__getitem__))


def _drop_short(state: State, bars: dict[Unit, Bar]) -> bool:
    """Drop units that are short at first look, the shortest and then the latest first."""
    n_terms = len(state.places)
    margins = ((bar.margin(state.look(u)), -at, u) for at, (u, bar) in enumerate(bars.items()))
    waiting = sorted(entry for entry in margins if entry[0] < 0)
    while waiting:
        _, at, unit = heapq.heappop(waiting)
        if not state.places.keys() >= set(unit):
            continue
        margin = bars[unit].margin(state.look(unit))
        if margin < 0 and waiting and margin > waiting[0][0]:
            heapq.heappush(waiting, (margin, at, unit))
        elif margin < 0:
            state.drop(unit)
    return len(state.places) < n_terms


def _bars(
    model: Model, levels: Levels, old: list[int], fixed: Collection[int], fresh: Collection[Factors]
) -> dict[Unit, Bar]:
    """List what may go: an old column, a combination or a new column, or a deepest term."""
    joint = model.joint
    bars = {
        unit: levels.to_stay(column, joint, len(old))
        for column in old
        if column not in fixed and (unit := model.terms_with(column))
    }
    for factors, own in model.terms.items():
        is_new, bar = not set(factors) <= set(old), levels.to_enter(own[-1], old)
        is_optional = is_new or len(factors) > 1
        if factors not in fresh:
            bar = Bar(bar.log_level + _LENIENCE)
        elif not is_new:  # its rows are paid for by now
            bar = Bar(bar.log_level, bar.least / 2)
        if len(own) > 1 and (is_optional or own[-1].depth > model.least_depth(factors[0])):
            bars[own[-1],] = Bar(math.log(SHAPE_LEVEL), 0 if is_new else bar.least)
        if is_optional:
            bars[tuple(own)] = bar
    return bars
