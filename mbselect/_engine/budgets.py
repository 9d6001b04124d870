"""Cost-sensitive selection: the best set that each budget buys, as far as one model can tell.

The selector runs again without its dearest columns, to meet their cheap substitutes. The tops of
those rankings enter one regression, whose Gram matrix gives the loss of any subset at once, and
`_decide.frontier` searches the subsets.
"""

from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np

from .._data.reading.source import MemorySource, Source
from .._decide.frontier import Items, frontier
from .._decide.paths import SetPath, first_columns
from .._decide.prices import Prices
from .._explain.adjusted import AdjustedModel
from .._explain.result import NO_NODE
from .._regression.basis import Block
from .._typing import Bools, Ints
from .plan import Settings
from .selection import Selection, choose_without

_MOST_CEILINGS = 3  # searches among ever cheaper columns, each at under half of the last's price
_MOST_ITEMS, _ROWS_PER_ITEM = 40, 8  # that are traded freely; the others follow in rank


def by_budget(
    selection: Selection,
    settings: Settings,
    sources: list[Source],
    prices: Prices,
    forced: Bools,
    barred: Bools,
    sizes: Ints,
    bounds: tuple[int, int],
) -> SetPath:
    """Return sets from the cheapest to all columns but the `barred`, which `selection` lacks."""
    fixed = frozenset(prices.item_of[forced].tolist())
    selections = _under_ceilings(selection, settings, sources, prices, fixed, barred)
    in_memory = [source for source in sources if isinstance(source, MemorySource)]
    most = min(_MOST_ITEMS, in_memory[0].raw.n_rows // _ROWS_PER_ITEM)
    pool = fixed.union(_in_turn([_ranked(own, prices, barred) for own in selections])[:most])
    columns = np.flatnonzero(prices.columns(pool) & ~barred).tolist()
    losses = []
    for at, source in enumerate(in_memory):
        # A term may matter only once a dearer column is gone, so each selection has a say.
        blocks: list[Block] = []
        for own in selections:
            kept = [x for x in columns if own.support[x]]
            blocks += AdjustedModel(source, kept, own.kinds[at]).blocks
        model = AdjustedModel(
            source, columns, selections[0].kinds[at]._replace(blocks=blocks), True
        )
        losses.append(model.losses(prices.item_of))
    widths = np.bincount(prices.item_of, ~barred)

    def is_allowed(items: Items) -> bool:
        return bool(bounds[0] <= sum(widths[x] for x in items) <= bounds[1])

    def loss(items: Items) -> float:
        return sum(own(items) for own in losses)

    best = frontier(loss, {x: float(prices.costs[x]) for x in pool}, fixed, is_allowed)
    sets = [prices.columns(items) & ~barred for items in best]
    last, ranking = sets[-1] if sets else forced, selections[0].ranking
    sets += [(last | first_columns(ranking, size)) & ~barred for size in sizes]
    # The caller's model may make less of some cheap columns than this one does.
    plain = [first_columns(ranking, k) & ~barred for k in sizes if k <= selections[0].support.sum()]
    distinct = sorted({own.tobytes(): own for own in sets + plain}.values(), key=prices.budget)
    budgets = np.array([prices.budget(own) for own in distinct])
    apart = {own.tobytes() for own in plain}
    rising = [at for at, own in enumerate(distinct) if own.tobytes() not in apart]
    return SetPath(budgets, distinct, True, rising)


def _under_ceilings(
    first: Selection,
    settings: Settings,
    sources: list[Source],
    prices: Prices,
    fixed: Items,
    barred: Bools,
) -> list[Selection]:
    """Search again without the dearest columns, for those that tell something only then."""
    selections, ceiling = [first], np.inf
    costs = np.where(prices.columns(fixed), 0, prices.costs[prices.item_of])
    aside = barred
    for _ in range(_MOST_CEILINGS):
        ceiling = min(costs[selections[-1].support & ~aside].max(initial=0), ceiling / 2)
        if (aside := barred | (costs >= ceiling)).all():
            break
        selections.append(choose_without(settings, sources, np.flatnonzero(aside).tolist())[0])
    return selections


def _ranked(selection: Selection, prices: Prices, barred: Bools) -> list[int]:
    """Return the items by rank, with each kept column's equivalents right behind it."""
    result, places = selection.result.targets[0], selection.ranking.astype(np.float64)
    spare = np.flatnonzero(result.stands_for != NO_NODE)
    places[spare] = places[result.stands_for[spare]] + 0.5
    order = [at for at in places.argsort(kind="stable").tolist() if not result.set_aside[at]]
    items: list[int] = prices.item_of[[at for at in order if not barred[at]]].tolist()
    return items


def _in_turn(orders: Sequence[list[int]]) -> list[int]:
    return [x for x in dict.fromkeys(chain.from_iterable(zip_longest(*orders))) if x is not None]
