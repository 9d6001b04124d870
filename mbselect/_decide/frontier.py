"""The Pareto frontier of cost against loss, by local search over sets of items.

Greedy paths up from none and down from all give the first sets. Each set that no other dominates is
then explored by adding, dropping and swapping one item.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

Items: TypeAlias = frozenset[int]

_MOST_STEPS = 64  # each tries about three sets for each item; a dozen items need fewer steps
_DETOURS = 2  # of each kind; a swap passes through a set that is no good in itself


def frontier(
    loss: Callable[[Items], float],
    costs: Mapping[int, float],
    fixed: Items,
    is_allowed: Callable[[Items], bool],
) -> list[Items]:
    """Return such sets of the priced items, from the cheapest. All have the `fixed` ones."""
    free, seen = sorted(costs.keys() - fixed), dict[Items, tuple[float, float]]()

    def neighbours(items: Items, among: Sequence[int]) -> list[Items]:
        """Add or drop each item, and sort by the gain for a unit of cost."""
        if items not in seen:
            seen[items] = sum(costs[x] for x in items), loss(items)
        for x in among:
            if (other := items ^ {x}) not in seen:
                seen[other] = sum(costs[x] for x in other), loss(other)
        gains = {x: (seen[items][1] - seen[items ^ {x}][1]) / costs[x] for x in among}
        return [items ^ {x} for x in sorted(among, key=lambda x: -gains[x])]

    def undominated() -> list[Items]:
        return _undominated(filter(is_allowed, seen), seen)

    # Only the way down finds items that help in pairs, and only the way up a cheap lone one.
    for items, is_in in ((fixed.union(free), True), (fixed, False)):
        while among := [x for x in free if (x in items) == is_in]:
            items = neighbours(items, among)[0]
    explored: set[Items] = set()
    while len(explored) < _MOST_STEPS and (
        fresh := [s for s in undominated() if s not in explored]
    ):
        explored.add(items := fresh[len(fresh) // 2])
        for is_in in (True, False):
            for detour in neighbours(items, [x for x in free if (x in items) == is_in])[:_DETOURS]:
                neighbours(detour, [x for x in free if (x in items) != is_in])
    return undominated() if seen else [fixed] * is_allowed(fixed)


def _undominated(sets: Iterable[Items], seen: Mapping[Items, tuple[float, float]]) -> list[Items]:
    best: list[Items] = []
    for items in sorted(sets, key=seen.__getitem__):
        if not best or seen[items][1] < seen[best[-1]][1]:
            best.append(items)
    return best
