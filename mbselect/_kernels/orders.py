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
from .compiler import kernel, lean_helper, pointer, row_of

# Sums of probabilities are cut off at terms this far below the largest in logarithm, about 1e-4.
_NEGLIGIBLE = 9.0


class _Families(NamedTuple):
    starts: Ints
    scores: Floats
    parents: Ints  # `width` for each family, padded with negative numbers
    width: int


def sample_graphs(
    starts: Ints,
    parents: Ints,
    scores: Floats,
    user_starts: Ints,
    users: Ints,
    temperatures: Floats,
    uniforms: Floats,
    place: Ints,
    graphs: Ints,
) -> None:
    """Move each node once for each temperature; write the last sweeps' families to `graphs`.

    `users` lists, for each node, the nodes that have it in a family. `place` is each node's place
    in the order, and is updated. `uniforms` holds two random numbers for each move. All the
    arrays are contiguous.
    """
    uniforms = uniforms.reshape(len(temperatures), 2 * len(place))
    own, changes = np.full(len(place), -np.inf), np.zeros(len(place))
    _sample_graphs(
        starts, parents, scores, user_starts, users, temperatures, uniforms, place, graphs,
        own, changes,
    )  # fmt: skip


@kernel
def _sample_graphs(
    starts: Ints,
    parents: Ints,
    scores: Floats,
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
    the other nodes' scores lose there. `_draw_place` leaves both empty for the next move.
    """
    families = _Families(pointer(starts), pointer(scores), pointer(parents), parents.shape[1])
    place, own, changes = pointer(places), pointer(own_buffer), pointer(changes_buffer)
    n_nodes, n_sweeps = len(places), len(temperatures)
    for sweep in range(n_sweeps):
        temperature, luck = pointer(temperatures)[sweep], row_of(uniforms, sweep)
        for v in range(n_nodes):
            _shift(place, n_nodes, place[v], -1)
            place[v] = -1
            _sum_own_families(families, place, v, own)
            for index in range(pointer(user_starts)[v], pointer(user_starts)[v + 1]):
                u = pointer(users)[index]
                changes[place[u] + 1] += _cost_of_losing(families, place, u, v)
            new = _draw_place(own, changes, n_nodes, temperature, luck[2 * v])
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
def _sum_own_families(families: _Families, place: Ints, v: int, own: Floats) -> None:
    """Add each family of `v` to `own`, at the earliest place that allows it."""
    for family in range(families.starts[v], families.starts[v + 1]):
        at = _earliest_place(families, family, place)
        own[at] = _log_add(own[at], families.scores[family])


@lean_helper
def _cost_of_losing(families: _Families, place: Ints, u: int, v: int) -> float:
    """Return the change in the score of `u` when `v`, which stands first, moves behind it."""
    starts, scores, parents, width = families
    using = lacking = -math.inf
    for family in range(starts[u], starts[u + 1]):
        if scores[family] < lacking - _NEGLIGIBLE:
            break
        allowed, uses = True, False
        for at in range(family * width, (family + 1) * width):
            if parents[at] < 0 or not allowed:
                break
            allowed = place[parents[at]] < place[u]
            uses |= parents[at] == v
        if allowed and uses:
            using = _log_add(using, scores[family])
        elif allowed:
            lacking = _log_add(lacking, scores[family])
    return lacking - _log_add(using, lacking)


@lean_helper
def _draw_place(
    own: Floats, changes: Floats, n_places: int, temperature: float, uniform: float
) -> int:
    """Draw a place in proportion to the tempered score of the order, and empty both buffers."""
    allowed, change, best = -math.inf, 0.0, -math.inf
    for at in range(n_places):
        allowed, change = _log_add(allowed, own[at]), change + changes[at]
        own[at] = score = (allowed + change) / temperature
        best = score if score > best else best
    total, last, weight = 0.0, math.inf, 0.0
    for at in range(n_places):
        if own[at] != last:  # most neighbours score the same
            last, weight = own[at], math.exp(own[at] - best)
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
