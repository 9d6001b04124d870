"""Generate systems in which a continuous target has a blanket of about 15 columns.

The graph is random, with up to five parents a node, and the target halfway down its order. The
target has four or five parents and three or four children, each with one to three other parents.
A node is the weighted sum of its parents' effects, each of unit variance, plus normal noise of
unit variance. The columns are standardised and shuffled, so neither scale nor place shows the
order. The families differ in their effects:

linear       The parent's value.
curved       One of `CURVES` of the parent. Some have no linear part.
interacting  Half of the pairs of parents act through their product. The second of such a pair has
             no effect of its own.
mixed        Curves, and a third of the columns are categories: a node is cut into three to six
             levels with shuffled codes, and each level has an effect of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

FAMILIES = ("linear", "curved", "interacting", "mixed")

MIN_COLUMNS = 30  # room for the largest blanket, with the target halfway down the order
WEIGHTS = (0.2, 0.8)
PARENT_COUNT_CHANCES = (0.15, 0.25, 0.25, 0.15, 0.1, 0.1)
CURVES: tuple[Callable[[Values], Values], ...] = (
    lambda x: np.tanh(2 * x),
    lambda x: np.maximum(x, 0),
    lambda x: np.sin(1.5 * x),
    np.abs,
    lambda x: np.minimum(x**2, 6),  # capped, or a chain of squares leaves only outliers
)


@dataclass(frozen=True)
class System:
    """A sample, and the positions in `X` of the target's blanket."""

    X: Values
    y: Values
    parents: frozenset[int]
    children: frozenset[int]
    spouses: frozenset[int]

    @property
    def members(self) -> frozenset[int]:
        return self.parents | self.children | self.spouses


def make_system(family: str, n_columns: int, seed: int, n_rows: int = 2000) -> System:
    """Draw a system and a sample of it. The graph depends on the width and the seed alone."""
    if family not in FAMILIES:
        raise ValueError(f"family must be one of {FAMILIES}, not {family!r}")
    if n_columns < MIN_COLUMNS:
        raise ValueError(f"a system needs at least {MIN_COLUMNS} columns, not {n_columns}")
    graph_rng, rng, noise_rng = np.random.default_rng([seed, n_columns]).spawn(3)
    target = n_columns // 2
    graph = _random_graph(n_columns + 1, target, graph_rng)

    values = np.empty((len(graph), n_rows))
    n_levels = np.zeros(len(graph), dtype=int)  # 0 for a number
    for node, parents in enumerate(graph):
        effects = [_effect(values[parent], n_levels[parent], family, rng) for parent in parents]
        if family == "interacting":
            for first in range(0, len(effects) - 1, 2):
                if rng.random() < 0.5:
                    effects[first + 1] = _standardise(effects[first] * effects[first + 1])
        total = noise_rng.normal(size=n_rows)
        for effect in effects:
            total += rng.choice([-1, 1]) * rng.uniform(*WEIGHTS) * effect
        if family == "mixed" and node != target and rng.random() < 1 / 3:
            n_levels[node] = rng.integers(3, 7)
            values[node] = _shuffled_codes(total, n_levels[node], rng)
        else:
            values[node] = _standardise(total)

    columns = graph_rng.permutation(np.delete(np.arange(len(graph)), target))
    children = {node for node, parents in enumerate(graph) if target in parents}
    spouses = {parent for child in children for parent in graph[child]}
    roles = (set(graph[target]), children, spouses - children - {target, *graph[target]})
    positions = (frozenset(np.flatnonzero(np.isin(columns, list(r))).tolist()) for r in roles)
    return System(np.ascontiguousarray(values[columns].T), values[target].copy(), *positions)


def _random_graph(n_nodes: int, target: int, rng: np.random.Generator) -> list[list[int]]:
    """Return each node's parents, which all come before it."""
    children = rng.choice(np.arange(target + 1, n_nodes), rng.integers(3, 5), replace=False)
    graph = []
    for node in range(n_nodes):
        if node == target:
            count = rng.integers(4, 6)
        elif node in children:
            count = rng.integers(1, 4)
        else:
            count = min(node, rng.choice(len(PARENT_COUNT_CHANCES), p=PARENT_COUNT_CHANCES))
        parents = rng.choice(np.setdiff1d(np.arange(node), [target]), count, replace=False).tolist()
        if node in children:
            parents.insert(rng.integers(count + 1), target)
        graph.append(parents)
    return graph


def _effect(parent: Values, n_levels: int, family: str, rng: np.random.Generator) -> Values:
    if n_levels:
        return _standardise(rng.normal(size=n_levels)[parent.astype(int)])
    if family in ("curved", "mixed"):
        return _standardise(CURVES[rng.integers(len(CURVES))](parent))
    return parent


def _shuffled_codes(values: Values, n_levels: int, rng: np.random.Generator) -> NDArray[np.int64]:
    shares = rng.dirichlet(np.full(n_levels, 5))
    levels = np.searchsorted(np.quantile(values, np.cumsum(shares)[:-1]), values)
    return rng.permutation(n_levels)[levels]


def _standardise(values: Values) -> Values:
    return (values - values.mean()) / values.std()
