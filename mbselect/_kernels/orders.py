"""Sample well-fitting graphs by Gibbs sampling over orders of the nodes.

Node ``v`` may take any one of the families ``starts[v]`` to ``starts[v + 1]``, which are sorted
from the best score down and include the empty one. An order allows a family when all its parents
come earlier, and scores the sum over the graphs that it allows.

A first fit waits for this kernel, so it works on pointers, which compile faster than arrays.
"""

import math
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Ints
from .compiler import kernel, lean_helper, pointer, popcount, row_of

# Sums of probabilities are cut off at terms this far below the largest in logarithm, about 1e-4.
_NEGLIGIBLE = 9.0
# A family's weight is the exponential of its score modulo this, so that sums take no exponentials.
_PERIOD = 300.0
_WRAP = math.exp(-_PERIOD)


class _Families(NamedTuple):
    starts: Ints
    scores: Floats
    weights: Floats
    parents: Ints  # `width` for each family, padded with negative numbers
    width: int


class _Uses(NamedTuple):
    """The pairs of a child and a node that some family of it has, sorted by child."""

    starts: Ints
    parents: Ints
    masks: Ints  # for each 64 of a child's families and each use, a bit for those that have it
    n_uses: int


def sample_graphs(
    starts: Ints,
    parents: Ints,
    scores: Floats,
    temperatures: Floats,
    uniforms: Floats,
    places: Ints,
    graphs: Ints,
) -> None:
    """Run chains that move each node once for each temperature; write their last sweeps' families.

    The last three arrays have a row for each chain. `places` has each node's place in the order,
    and is updated. `uniforms` holds two random numbers for each move. All are contiguous.
    """
    n_nodes = len(starts) - 1
    having, slots = (parents >= 0).nonzero()
    children = starts.searchsorted(having, "right") - 1
    pairs, uses = np.unique(children * n_nodes + parents[having, slots], return_inverse=True)
    words, bits = np.divmod(having - starts[children], 64)
    masks = np.zeros((np.diff(starts).max() // 64 + 1, len(pairs)), np.int64)
    np.add.at(masks, (words, uses), 1 << bits)
    users, used = np.divmod(pairs, n_nodes)
    by_parent, ends = np.argsort(used, kind="stable"), np.arange(n_nodes + 1)
    by_child = users.searchsorted(ends), used, masks
    lists = used[by_parent].searchsorted(ends), np.column_stack([users[by_parent], by_parent])
    weights = np.exp(scores % _PERIOD)
    own, changes = np.full((2, n_nodes), -np.inf), np.zeros(n_nodes)
    for luck, place, drawn in zip(uniforms, places, graphs, strict=True):
        _sample_graphs(
            starts, parents, scores, weights, *by_child, *lists, temperatures,
            luck.reshape(len(temperatures), -1), place, drawn, own, changes,
        )  # fmt: skip


@kernel
def _sample_graphs(
    starts: Ints,
    parents: Ints,
    scores: Floats,
    weights: Floats,
    use_starts: Ints,
    used: Ints,
    masks: Ints,
    user_starts: Ints,
    users: Ints,
    temperatures: Floats,
    uniforms: Floats,
    places: Ints,
    graphs: Ints,
    own_buffer: Floats,
    changes_buffer: Floats,
) -> None:
    """Run the sweeps. Both buffers are indexed by the place that the moving node would take.

    `own` sums the node's families that the place is the first to allow, and `changes` holds what
    the other nodes' scores lose there. `_draw_place` leaves both empty for the next move. `users`
    lists, for each node, the nodes that have it in a family, with the number of that use.
    """
    families = _Families(
        pointer(starts), pointer(scores), pointer(weights), pointer(parents), parents.shape[1]
    )
    uses = _Uses(pointer(use_starts), pointer(used), pointer(masks), len(used))
    place, own, changes = pointer(places), pointer(own_buffer), pointer(changes_buffer)
    sums = row_of(own_buffer, 1)
    n_nodes, n_sweeps = len(places), len(temperatures)
    for sweep in range(n_sweeps):
        temperature, luck = pointer(temperatures)[sweep], row_of(uniforms, sweep)
        for v in range(n_nodes):
            _shift(place, n_nodes, place[v], -1)
            place[v] = -1
            _sum_own_families(families, place, v, own, sums)
            for index in range(pointer(user_starts)[v], pointer(user_starts)[v + 1]):
                u, use = row_of(users, index)[0], row_of(users, index)[1]
                changes[place[u] + 1] += _cost_of_losing(families, uses, place, u, use)
            new = _draw_place(own, sums, changes, n_nodes, temperature, luck[2 * v])
            _shift(place, n_nodes, new, 1)
            place[v] = new

        sample = sweep - (n_sweeps - len(graphs))
        if sample >= 0:
            for v in range(n_nodes):
                row_of(graphs, sample)[v] = _draw_family(families, place, v, luck[2 * v + 1])


@lean_helper
def _log_add(a: float, b: float) -> float:
    high, low = a if a > b else b, b if a > b else a
    return high if low < high - _NEGLIGIBLE else high + math.log1p(math.exp(low - high))


@lean_helper
def _shift(place: Ints, n_nodes: int, first: int, step: int) -> None:
    """Move every node from place `first` onwards by `step`."""
    for u in range(n_nodes):
        place[u] += step * (place[u] >= first)


@lean_helper
def _earliest_place(families: _Families, family: int, place: Ints) -> int:
    """Return the place just after the last parent in a family."""
    last, at, stop = -1, family * families.width, (family + 1) * families.width
    while at < stop and families.parents[at] >= 0:
        here = place[families.parents[at]]
        last = here if here > last else last
        at += 1
    return last + 1


@lean_helper
def _sum_own_families(families: _Families, place: Ints, v: int, own: Floats, sums: Floats) -> None:
    """Add up the families of `v` by the earliest place that allows them, relative to the best."""
    for family in range(families.starts[v], families.starts[v + 1]):
        at, score = _earliest_place(families, family, place), families.scores[family]
        if own[at] == -math.inf:
            own[at], sums[at] = score, 1.0
        elif score > own[at] - _NEGLIGIBLE:
            sums[at] += math.exp(score - own[at])


@lean_helper
def _cost_of_losing(families: _Families, uses: _Uses, place: Ints, u: int, use: int) -> float:
    """Return the change in the score of `u` when a parent that stands first moves behind it."""
    first, n_families = families.starts[u], families.starts[u + 1] - families.starts[u]
    using = lacking = -math.inf  # the best scores of the allowed families with it, and without
    using_best = lacking_best = using_sum = lacking_sum = 0.0
    for word in range((n_families + 63) >> 6):
        banned, masks = 0, word * uses.n_uses
        for other in range(uses.starts[u], uses.starts[u + 1]):
            banned |= uses.masks[masks + other] * (place[uses.parents[other]] > place[u])
        allowed = ~banned
        while allowed:
            lowest = allowed & -allowed
            family = first + (word << 6) + popcount(lowest - 1)
            if family >= first + n_families or families.scores[family] < lacking - _NEGLIGIBLE:
                break
            score = families.scores[family]
            weight = families.weights[family]
            allowed = allowed ^ lowest
            if not lowest & uses.masks[masks + use]:
                if not lacking_sum:
                    lacking, lacking_best = score, weight
                lacking_sum += weight if weight <= lacking_best else weight * _WRAP
            elif score >= using - _NEGLIGIBLE:
                if not using_sum:
                    using, using_best = score, weight
                using_sum += weight if weight <= using_best else weight * _WRAP
            else:
                allowed &= ~uses.masks[masks + use]
        if allowed:
            break
    if not using_sum:
        return 0.0
    ratio = using_sum / using_best / (lacking_sum / lacking_best)
    if using > lacking + _NEGLIGIBLE:
        return lacking - using - math.log(ratio)
    return -math.log(1 + ratio * math.exp(using - lacking))


@lean_helper
def _draw_place(
    own: Floats, sums: Floats, changes: Floats, n_places: int, temperature: float, uniform: float
) -> int:
    """Draw a place in proportion to the tempered score of the order, and empty both buffers."""
    allowed, change, best = -math.inf, 0.0, -math.inf
    for at in range(n_places):
        if own[at] > allowed - 2 * _NEGLIGIBLE:
            allowed = _log_add(allowed, own[at] + math.log(sums[at]))
        change += changes[at]
        own[at] = score = (allowed + change) / temperature
        best = score if score > best else best
    total, last, weight = 0.0, math.inf, 0.0
    for at in range(n_places):
        if own[at] != last:  # most neighbours score the same
            last = own[at]
            weight = math.exp(own[at] - best) if own[at] > best - 4 * _NEGLIGIBLE else 0
        total += weight
        own[at], changes[at] = total, 0.0
    drawn = 0
    while drawn < n_places - 1 and own[drawn] <= uniform * total:
        drawn += 1
    for at in range(n_places):
        own[at] = -math.inf
    return drawn


@lean_helper
def _draw_family(families: _Families, place: Ints, v: int, uniform: float) -> int:
    """Draw an allowed family by reservoir sampling, reusing what is left of one random number."""
    drawn, total, best = -1, 0.0, -math.inf
    for family in range(families.starts[v], families.starts[v + 1]):
        score = families.scores[family]
        if score < best - _NEGLIGIBLE:
            break
        if _earliest_place(families, family, place) <= place[v]:
            best = score if score > best else best
            weight = math.exp(score - best)
            total += weight
            share = weight / total
            if uniform < share:
                drawn, uniform = family, uniform / share
            else:
                uniform = (uniform - share) / (1.0 - share)
    return drawn
