"""Search over orders of the nodes, by reinserting one node at a time.

A node's *family* is a set of blocks, each of which belongs to a parent that stands before it. When
two neighbours in the order change places, the first loses a candidate and the second gains one, and
each climbs from the family that it had (FLOP; Wienöbst, Henckel and Weichwald 2025).

Every family that is met gets a row in a memo: its score, and the gain from adding or dropping each
block. The gains only propose, so they may be approximate; a move stands if the new row's own score
is higher. With a Gram matrix, a row is computed at once. Without one, it is left `UNSCORED`, with
its blocks marked in place of the gains, and the caller fills all such rows in one batch.

A first fit waits for this kernel, so it works on pointers, which compile faster than arrays.
"""

import math
from typing import NamedTuple

from .._typing import Array, Floats, Ints
from .compiler import helper, integer, lean_helper, pointer, row_of, slow_kernel
from .records import UNSCORED

_LEAST_GAIN = 1e-3  # of a move; less is rounding error
_NEGLIGIBLE = 20.0  # a place that scores this far below the best is never drawn
_TOLERANCE = 1e-9  # the share of a term's square below which the others determine it


class _Memo(NamedTuple):
    """Scored families. Row 0 stands for any that there was no room for."""

    slots: Array  # a hash table of rows, 0 where free
    keys: Ints  # the sum of the random tokens of a child and its blocks
    children: Ints
    scores: Floats
    gains: Array  # (rows, blocks)
    size: Ints  # one entry
    capacity: int
    last_slot: int


class _Graph(NamedTuple):
    starts: Ints  # of each node's blocks
    owners: Ints
    tokens: Ints  # of the blocks, and then of the children
    places: Ints  # twice each node's place in the order, so a moving one can stand between
    is_in: Array  # (nodes, blocks), as bytes
    keys: Ints
    rows: Ints
    log: Ints  # its own length, and then a node, a block and the former row for each change
    most_changes: int  # in the log, besides those that no family can refuse
    n_blocks: int
    penalty: float


class _Gram(NamedTuple):
    products: Floats  # (terms, terms), with a unit diagonal
    bounds: Ints  # of the blocks' terms
    costs: Array  # (nodes, blocks)
    work: Floats
    n_terms: int
    n_rows: float
    most_terms: int


@slow_kernel
def reinsert(
    movers: Ints,
    uniforms: Floats,
    temperature: float,
    penalty: float,
    n_free: int,
    order: Ints,
    is_in: Array,
    state: Ints,
    starts: Ints,
    owners: Ints,
    tokens: Ints,
    slots: Array,
    keys: Ints,
    children: Ints,
    scores: Floats,
    gains: Array,
    size: Ints,
    products: Floats,
    bounds: Ints,
    costs: Array,
    n_rows: float,
    work: Floats,
    log: Ints,
    totals: Floats,
) -> int:
    """Draw a new place for each mover, among the first `n_free`; return how many had their turn.

    A place is drawn in proportion to ``exp(score / temperature)``, where each block costs
    `penalty`. The turns end early when the memo is full. `state` receives each node's row.
    """
    n_nodes, n_blocks = is_in.shape
    memo = _Memo(
        pointer(slots), pointer(keys), pointer(children), pointer(scores), pointer(gains),
        pointer(size), len(keys), len(slots) - 1,
    )  # fmt: skip
    graph = _Graph(
        pointer(starts), pointer(owners), pointer(tokens), row_of(state, 1), pointer(is_in),
        row_of(state, 2), row_of(state, 0), pointer(log), len(log) // 3 - n_blocks - 2, n_blocks,
        penalty,
    )  # fmt: skip
    gram = _Gram(
        pointer(products), pointer(bounds), pointer(costs), pointer(work), len(products), n_rows,
        len(work) - 4,
    )  # fmt: skip
    at, total = pointer(order), pointer(totals)
    for i in range(n_nodes):
        graph.places[at[i]] = 2 * i
    for v in range(n_nodes):
        graph.keys[v] = graph.tokens[n_blocks + v]
        for b in range(n_blocks):
            graph.is_in[v * n_blocks + b] &= graph.places[graph.owners[b]] < graph.places[v]
            graph.keys[v] += graph.tokens[b] * graph.is_in[v * n_blocks + b]
        graph.rows[v], graph.log[0] = _row_for(memo, graph, gram, v), 0
        _climb(memo, graph, gram, v)

    for turn in range(len(movers)):
        if memo.size[0] == memo.capacity:
            return turn
        v = pointer(movers)[turn]
        home = graph.places[v] >> 1
        total[home] = 0.0
        for leg in range(3):  # out to each end and back, and then to the place that is drawn
            graph.log[0], goal = 0, (n_free - 1) * leg
            if leg == 2:
                goal = _draw(total, n_free, temperature, pointer(uniforms)[turn])
            step = 1 if goal > home else -1
            for i in range(home + step, goal + step, step):
                graph.places[v] = 2 * i + step
                first, second = at[i] if step > 0 else v, v if step > 0 else at[i]
                total[i] = total[i - step] + _pass(memo, graph, gram, first, second)
                if leg == 2:
                    at[i - step], at[i] = at[i], v
                    graph.places[at[i - step]] = 2 * (i - step)
            while leg < 2 and graph.log[0]:
                _undo(graph)
        graph.places[v] = 2 * goal
    return len(movers)


@lean_helper
def _pass(memo: _Memo, graph: _Graph, gram: _Gram, first: int, second: int) -> float:
    """Mend two families, now that `first` has come to stand before `second`; return the gain."""
    gain, is_changed = 0.0, False
    for b in range(graph.starts[second], graph.starts[second + 1]):
        if graph.is_in[first * graph.n_blocks + b]:
            gain, is_changed = gain + _toggle(memo, graph, gram, first, b), True
    if is_changed:
        gain += _climb(memo, graph, gram, first)
    for b in range(graph.starts[first], graph.starts[first + 1]):
        if memo.gains[graph.rows[second] * graph.n_blocks + b] > graph.penalty:
            return gain + _climb(memo, graph, gram, second)
    return gain


@helper
def _climb(memo: _Memo, graph: _Graph, gram: _Gram, v: int) -> float:
    """Add or drop the best block while that pays, and return the gain."""
    total, own = 0.0, v * graph.n_blocks
    while memo.scores[graph.rows[v]] > UNSCORED and graph.log[0] < graph.most_changes:
        row, best, top = graph.rows[v] * graph.n_blocks, -1, 2 * _LEAST_GAIN
        for b in range(graph.n_blocks):
            gain = memo.gains[row + b] + (graph.penalty if graph.is_in[own + b] else -graph.penalty)
            if gain > top and graph.places[graph.owners[b]] < graph.places[v]:
                best, top = b, gain
        if best < 0:
            break
        gain = _toggle(memo, graph, gram, v, integer(best))
        if gain > _LEAST_GAIN:
            total += gain
            continue
        is_scored = memo.scores[graph.rows[v]] > UNSCORED
        _undo(graph)
        if not is_scored:
            break
        memo.gains[row + best] += gain - top
    return total


@helper
def _toggle(memo: _Memo, graph: _Graph, gram: _Gram, v: int, b: int) -> float:
    """Add a block to a family or drop it, and return the gain."""
    old, entry = graph.rows[v], 3 * graph.log[0] + 1
    graph.log[entry], graph.log[entry + 1], graph.log[entry + 2] = v, b, old
    graph.log[0] += 1
    sign = _flip(graph, v, b)
    graph.rows[v] = _row_for(memo, graph, gram, v)
    gain: float = memo.scores[graph.rows[v]] - memo.scores[old] - sign * graph.penalty
    return gain


@lean_helper
def _flip(graph: _Graph, v: int, b: int) -> int:
    sign = -1 if graph.is_in[v * graph.n_blocks + b] else 1
    graph.is_in[v * graph.n_blocks + b] = sign > 0
    graph.keys[v] += sign * graph.tokens[b]
    return sign


@lean_helper
def _undo(graph: _Graph) -> None:
    graph.log[0] -= 1
    entry = 3 * graph.log[0] + 1
    _flip(graph, graph.log[entry], graph.log[entry + 1])
    graph.rows[graph.log[entry]] = graph.log[entry + 2]


@helper
def _row_for(memo: _Memo, graph: _Graph, gram: _Gram, v: int) -> int:
    """Return the row of a node's present family, entering it if it is new."""
    key = graph.keys[v]
    row: int = memo.size[0]
    slot = key & memo.last_slot
    while memo.slots[slot]:
        if memo.keys[memo.slots[slot]] == key:
            return integer(memo.slots[slot])
        slot = (slot + 1) & memo.last_slot
    if row == memo.capacity:
        return 0
    memo.slots[slot], memo.keys[row], memo.children[row], memo.size[0] = row, key, v, row + 1
    memo.scores[row] = _regress(memo, graph, gram, v, row) if gram.n_terms else UNSCORED
    if memo.scores[row] == UNSCORED:
        for b in range(graph.n_blocks):
            memo.gains[row * graph.n_blocks + b] = graph.is_in[v * graph.n_blocks + b]
    return row


@lean_helper
def _regress(memo: _Memo, graph: _Graph, gram: _Gram, v: int, row: int) -> float:
    """Return the penalised likelihood of a node's first block given its family; write the gains.

    This is a Cholesky factorisation of the parents' terms and then the node's, carried across all
    terms. A parent's column is exchanged for a unit vector, and so yields the inverse factor. The
    node's rows then hold each term's partial correlation with it, whether a parent's or not.
    """
    width, work, own = gram.n_terms, gram.work, v * graph.n_blocks
    # Four rows of work: 1 for a term that is no parent; its squares, before the node's rows and in
    # them; and the multipliers of the present row. The factor follows.
    before, within, multipliers, factor = width, 2 * width, 3 * width, 4 * width
    for t in range(width):
        work[t], work[before + t], work[within + t] = 1.0, 0.0, 0.0
    score, rank = 0.0, 0
    for turn in range(graph.n_blocks + 1):
        is_parent = turn < graph.n_blocks
        if is_parent and not graph.is_in[own + turn]:
            continue
        b, squares = turn if is_parent else graph.starts[v], before if is_parent else within
        score -= gram.costs[own + b] if is_parent else 0.0
        for pivot in range(gram.bounds[b], gram.bounds[b + 1]):
            left = 1.0 - work[before + pivot] - work[within + pivot]
            if not is_parent:
                score -= gram.n_rows / 2 * math.log(left if left > _TOLERANCE else _TOLERANCE)
            if left <= _TOLERANCE:
                continue
            if rank == gram.most_terms:
                return UNSCORED
            new, scale, source = factor + rank * width, 1 / math.sqrt(left), pivot * width
            for j in range(rank):
                work[multipliers + j] = scale * work[factor + j * width + pivot]
                work[factor + j * width + pivot] *= not is_parent
            for t in range(width):
                work[new + t] = scale * work[t] * gram.products[source + t]
            if is_parent:
                work[pivot] = work[before + pivot] = 0.0
            for j in range(rank):
                multiplier, old = work[multipliers + j], factor + j * width
                for t in range(width):
                    work[new + t] -= multiplier * work[old + t]
            for t in range(width):
                work[squares + t] += work[new + t] * work[new + t]
            rank += 1
    for t in range(width):  # Padé's approximation of the log, which is close where it decides
        left = work[t] - work[before + t]
        is_live = left * left > _TOLERANCE**2
        work[t] = gram.n_rows * work[within + t] / (2 * left - work[within + t]) if is_live else 0.0
    for b in range(graph.n_blocks):
        gain = gram.costs[own + b] if graph.is_in[own + b] else -gram.costs[own + b]
        for t in range(gram.bounds[b], gram.bounds[b + 1]):
            gain += work[t]
        memo.gains[row * graph.n_blocks + b] = gain
    return score


@lean_helper
def _draw(totals: Floats, n_places: int, temperature: float, uniform: float) -> int:
    """Draw a place in proportion to its tempered score. That uses up the totals."""
    best, weights = -math.inf, 0.0
    for i in range(n_places):
        best = totals[i] if totals[i] > best else best
    last, weight = math.inf, 0.0
    for i in range(n_places):
        if totals[i] != last:  # most neighbours score the same
            last = totals[i]
            below = (best - last) / temperature
            weight = math.exp(-below) if below < _NEGLIGIBLE else 0.0
        weights += weight
        totals[i] = weights
    drawn = 0
    while drawn < n_places - 1 and totals[drawn] <= uniform * weights:
        drawn += 1
    return drawn
