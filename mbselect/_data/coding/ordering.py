"""Judge from how columns of whole numbers relate whether the order of their values matters."""

import numpy as np

from ..._stats.contingency import summarise
from ..._stats.summary import Wanted
from ..._typing import Array, Floats
from ..reading.raw import RawTable
from ..tables.packed import PackedTable
from ..tables.queries import Queries
from .kinds import Tally, choose_coding

_MOST_COLUMNS = 40
_N_BINS = 5
_CLEAR_EXCESS = 6.0  # standard deviations of G above its mean under independence
_KEPT_BY_ORDER = 0.3  # bins keep most of a smooth relation, and next to none of an arbitrary one


def are_unordered(raw: RawTable, tallies: dict[int, Tally], weights: Floats | None) -> bool:
    """Tell whether merging neighbouring values loses most of what the columns share."""
    chosen = sorted(tallies, key=lambda at: sorted(tallies[at].counts))[:_MOST_COLUMNS]
    if len(chosen) < 2:
        return False
    pairs = Queries.of(*np.triu_indices(len(chosen), 1))

    def excess(categorical: bool) -> tuple[Floats, Floats]:
        codings = [choose_coding(tallies[at], categorical, _N_BINS) for at in chosen]
        codes: list[Array] = [
            coding.encode(raw.exact(at)) for at, coding in zip(chosen, codings, strict=True)
        ]
        levels = np.array([coding.n_levels for coding in codings])
        summary = summarise(PackedTable.from_codes(codes, levels, weights), pairs, Wanted.POOLED)
        return summary.statistic - summary.expected, np.sqrt(2 * summary.dof)

    (by_value, deviation), (by_bin, _) = excess(True), excess(False)
    related = by_value > _CLEAR_EXCESS * deviation
    return bool(by_bin[related].sum() < _KEPT_BY_ORDER * by_value[related].sum())
