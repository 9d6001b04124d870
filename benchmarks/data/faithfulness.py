"""Draw binary networks that may be unfaithful to their graph, and count the violations exactly."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from mbselect._typing import Bools, Floats
from mbselect.ci import DSeparationTest

_GRID = 100_000
_TOLERANCE = 1e-13  # on an odds ratio; rounding in a joint table of ten nodes stays below 1e-14


def draw_joint(parents: Sequence[Sequence[int]], rng: np.random.Generator) -> Floats:
    """Draw each node's probabilities from a grid, tie a random subset of them, and multiply out."""
    operands: list[object] = []
    for node, own in enumerate(parents):
        chances = rng.integers(1, _GRID, 2 ** len(own)) / _GRID
        tied = rng.permutation(len(chances))[: rng.integers(1, len(chances) + 1)]
        chances[tied] = chances[tied[0]]
        table = np.column_stack([1 - chances, chances]).reshape([2] * (len(own) + 1))
        operands += [table, [*own, node]]
    return np.einsum(*operands, list(range(len(parents))))


def independences(joint: Floats) -> Bools:
    """Tell, for each pair of nodes and each subset of the others, whether they are independent."""
    for axis in range(joint.ndim):  # a third state of each node stands for "summed out"
        joint = np.concatenate([joint, joint.sum(axis, keepdims=True)], axis)
    verdicts = []
    for pair in combinations(range(joint.ndim), 2):
        table = np.moveaxis(joint, pair, (0, 1))
        holds = np.isclose(table[0, 0] * table[1, 1], table[0, 1] * table[1, 0], _TOLERANCE, 0)
        for axis in range(holds.ndim):
            first, second, summed_out = np.moveaxis(holds, axis, 0)
            holds = np.stack([summed_out, first & second], axis)
        verdicts.append(holds.ravel())
    return np.array(verdicts)


def separations(edges: Sequence[tuple[int, int]], n_nodes: int) -> Bools:
    """Answer the questions of `independences`, in its order, from the graph."""
    oracle, verdicts = DSeparationTest(edges).fit(np.zeros((1, n_nodes))), []
    for x, y in combinations(range(n_nodes), 2):
        others = np.delete(np.arange(n_nodes), [x, y])
        subsets = (others[list(mask)] for mask in product((False, True), repeat=len(others)))
        verdicts.append([oracle.test(x, y, given.tolist()).p_value > 0.5 for given in subsets])
    return np.array(verdicts)
