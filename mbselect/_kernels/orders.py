"""Sample well-fitting graphs by Gibbs sampling over orders of the nodes.

Node ``v`` may take any one of the families ``starts[v]`` to ``starts[v + 1]``, which are sorted
from the best score down and include the empty one. An order allows a family when all its parents
come earlier, and scores the sum over the graphs that it allows.
"""

import math

import numpy as np

from .._typing import Floats, Ints
from .compiler import helper, kernel

_NEGLIGIBLE = 9.0  # a family this far below the best allowed one adds nothing to the sum


@helper
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low < high - _NEGLIGIBLE else high + math.log1p(math.exp(low - high))


@kernel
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
    in the order, and is updated. `uniforms` holds two random numbers for each move.
    """
    n_nodes = len(place)
    gains = np.empty(n_nodes)  # by the place that the node would move to
    own = np.empty(n_nodes)
    for sweep in range(len(temperatures)):
        for v in range(n_nodes):
            old = place[v]
            for u in range(n_nodes):
                place[u] -= place[u] > old
                own[u], gains[u] = -np.inf, 0.0
            place[v] = -1
            for f in range(starts[v], starts[v + 1]):
                earliest = 0
                for k in range(parents.shape[1]):
                    if parents[f, k] < 0:
                        break
                    earliest = max(earliest, place[parents[f, k]] + 1)
                own[earliest] = _log_add(own[earliest], scores[f])

            for index in range(user_starts[v], user_starts[v + 1]):
                u, using, lacking, best = users[index], -np.inf, -np.inf, -np.inf
                for f in range(starts[u], starts[u + 1]):
                    if scores[f] < lacking - _NEGLIGIBLE:
                        break
                    allowed, uses = True, False
                    for k in range(parents.shape[1]):
                        if parents[f, k] < 0 or not allowed:
                            break
                        allowed = place[parents[f, k]] < place[u]
                        uses |= parents[f, k] == v
                    if allowed and uses:
                        using = _log_add(using, scores[f])
                    elif allowed:
                        lacking = _log_add(lacking, scores[f])
                gains[place[u] + 1] += lacking - _log_add(using, lacking)  # once v comes after u

            allowed_sum, loss, best = -np.inf, 0.0, -np.inf
            for at in range(n_nodes):
                allowed_sum, loss = _log_add(allowed_sum, own[at]), loss + gains[at]
                gains[at] = (allowed_sum + loss) / temperatures[sweep]
                best = max(best, gains[at])
            total, last, weight = 0.0, np.inf, 0.0
            for at in range(n_nodes):
                if gains[at] != last:
                    last, weight = gains[at], math.exp(gains[at] - best)
                total += weight
                gains[at] = total
            new = 0
            while new < n_nodes - 1 and gains[new] <= uniforms[sweep, v, 0] * total:
                new += 1
            for u in range(n_nodes):
                place[u] += place[u] >= new
            place[v] = new

        sample = sweep - (len(temperatures) - len(graphs))
        for v in range(n_nodes if sample >= 0 else 0):
            total, best, luck = 0.0, -np.inf, uniforms[sweep, v, 1]
            for f in range(starts[v], starts[v + 1]):
                if scores[f] < best - _NEGLIGIBLE:
                    break
                allowed = True
                for k in range(parents.shape[1]):
                    allowed &= parents[f, k] < 0 or place[parents[f, k]] < place[v]
                if allowed:  # reservoir sampling, reusing what is left of one random number
                    best = max(best, scores[f])
                    weight = math.exp(scores[f] - best)
                    total += weight
                    share = weight / total
                    if luck < share:
                        graphs[sample, v], luck = f, luck / share
                    else:
                        luck = (luck - share) / (1.0 - share)
