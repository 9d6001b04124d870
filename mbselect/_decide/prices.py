"""What the caller pays for each column."""

import math
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._data.reading.labels import find_label
from .._typing import Bools, Floats, Ints

_TIE_BREAK = 1e-10  # of all costs together


class Prices:
    """An *item* is bought whole: a column, or a feature group.

    Attributes
    ----------
    item_of : ndarray of int
        Each column's item.
    costs : ndarray of float
        Each item's cost, raised a little, so that of sets with one price the smaller is cheaper.
    """

    def __init__(
        self, costs: Any, features: list[Hashable], groups: Mapping[Hashable, list[int]]
    ) -> None:
        named, firsts = _by_name(costs, features), np.arange(len(features))
        for name in named.keys() - groups.keys() - set(features):
            try:
                find_label([*features, *groups], name)
            except ValueError as error:
                raise ValueError(f"In costs: {error}") from None
        by_column = [named.get(label) for label in features]
        for name, columns in groups.items():
            firsts[columns], own = columns[0], [features[at] for at in columns]
            if name not in named or (name in features and name not in own):
                continue  # it costs what its columns do
            if twice := [label for label in own if label in named and label != name]:
                raise ValueError(
                    f"costs names both the feature group {name!r} and its column {twice[0]!r}. "
                    "A group is paid for once, so remove one of them."
                )
            for at in columns:
                by_column[at] = named[name] * (at == columns[0])
        if None in by_column:
            raise ValueError(
                f"costs has no entry for column {features[by_column.index(None)]!r}. Give every "
                "column, or its feature group, a cost; 0 if it is free."
            )
        self.item_of: Ints = np.unique(firsts, return_inverse=True)[1]
        self._exact = np.bincount(self.item_of, np.array(by_column)).astype(np.float64)
        self.costs: Floats = self._exact + _TIE_BREAK * (float(self._exact.sum()) or 1.0)

    def of(self, support: Bools) -> float:
        """Return what some columns cost together."""
        return math.fsum(self._exact[np.unique(self.item_of[support])])

    def budget(self, support: Bools) -> float:
        """Return the same by `costs`, which break ties."""
        return math.fsum(self.costs[np.unique(self.item_of[support])])

    def columns(self, items: Iterable[int]) -> Bools:
        """Mark the columns of some items."""
        return np.isin(self.item_of, list(items))


def _by_name(costs: Any, features: list[Hashable]) -> dict[Hashable, float]:
    if hasattr(costs, "items"):  # a mapping, or a pandas series
        pairs = list(costs.items())
    elif np.ndim(costs) == 1 and len(costs) == len(features):
        pairs = list(zip(features, costs, strict=True))
    else:
        raise ValueError(
            f"costs must map each column to its cost, or list one for each of the {len(features)}."
        )
    named: dict[Hashable, float] = {}
    for name, cost in pairs:
        if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
            raise ValueError(f"The cost of {name!r} is {cost!r}. Give a finite number from 0 up.")
        if name in named:
            raise ValueError(f"costs names {name!r} twice. Give it one cost.")
        named[name] = float(cost)
    return named
