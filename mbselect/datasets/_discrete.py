"""Bayesian networks of categorical columns."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
from scipy.special import softmax

from .._checks import check_between, check_count
from .._typing import Floats, Ints
from ._sample import NetworkSample

_LOG_ODDS = (1.5, 2.5)  # the range of a parent's pull towards the level that it favours
_MOST_TABLE_CELLS = 10_000_000


def make_discrete_network(
    n_samples: int = 1000,
    n_columns: int | None = None,
    *,
    edges: Iterable[tuple[int, int]] | None = None,
    edge_probability: float = 0.2,
    n_levels: int = 3,
    random_state: int | np.random.Generator | None = None,
) -> NetworkSample:
    """Draw categorical columns from a Bayesian network with a given or a random graph.

    Each level of a parent raises the log-odds of one level of its child by 1.5 to 2.5, and the
    parents' effects add up, so that every edge matters.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows. It does not change the network.
    n_columns : int, optional
        The number of nodes. By default 10, or as many as `edges` needs.
    edges : iterable of (parent, child), optional
        The graph, by column position. By default it is drawn at random.
    edge_probability : float, default=0.2
        The chance that a random graph joins any two columns.
    n_levels : int, default=3
        The number of categories in each column, coded from 0.
    random_state : int or numpy.random.Generator, optional
        Seeds the graph, its probabilities and the rows.

    Returns
    -------
    NetworkSample

    Examples
    --------
    >>> from mbselect import find_blanket
    >>> from mbselect.datasets import make_discrete_network
    >>> sample = make_discrete_network(5000, edges=[(0, 1), (2, 1), (1, 3)], random_state=0)
    >>> find_blanket(sample.data, 0).members == sample.blanket(0).members
    True
    """
    check_count("n_samples", n_samples, 1)
    check_count("n_columns", n_columns, 1, optional=True)
    check_count("n_levels", n_levels, 2)
    check_between("edge_probability", edge_probability, 0, 1, closed=True)
    rng = np.random.default_rng(random_state)
    if edges is None:
        n_columns = n_columns or 10
        edges = random_dag(n_columns, edge_probability, rng)
    parents = parents_of(edges, n_columns)
    most = max(map(len, parents))
    if int(n_levels) ** (most + 1) > _MOST_TABLE_CELLS:
        raise ValueError(
            f"A column with {most} parents needs a table of over {_MOST_TABLE_CELLS:,} "
            "probabilities. Use fewer edges, a lower edge_probability or fewer levels."
        )
    tables = [_additive_table(len(own), n_levels, rng) for own in parents]
    graph = tuple(sorted((parent, child) for child, own in enumerate(parents) for parent in own))
    return NetworkSample(forward_sample(parents, tables, n_samples, rng), graph)


def random_dag(
    n_nodes: int, edge_probability: float, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Draw an Erdős-Rényi graph, and direct its edges along a random order of the nodes."""
    order = rng.permutation(n_nodes).tolist()
    return [
        (order[earlier], child)
        for place, child in enumerate(order)
        for earlier in np.flatnonzero(rng.random(place) < edge_probability)
    ]


def parents_of(edges: Iterable[tuple[int, int]], n_nodes: int | None) -> list[list[int]]:
    """List each node's parents, in order."""
    pairs = {tuple(edge) if isinstance(edge, Iterable) else (edge,) for edge in edges}
    for pair in pairs:
        if len(pair) != 2:
            raise ValueError(f"Each edge must be a (parent, child) pair, not {pair!r}.")
        for node in pair:
            check_count("Each end of an edge", node, 0)
    needed = 1 + max(map(max, pairs), default=0)
    if n_nodes is not None and n_nodes < needed:
        raise ValueError(f"The edges need {needed} columns, but n_columns is {n_nodes}. Raise it.")
    parents: list[list[int]] = [[] for _ in range(n_nodes or needed)]
    for parent, child in sorted(pairs):
        parents[child].append(int(parent))
    return parents


def forward_sample(
    parents: Sequence[Sequence[int]], tables: Sequence[Floats], n: int, rng: np.random.Generator
) -> Ints:
    """Draw rows of codes. A node's table has an axis for each parent, and then its own."""
    try:
        order = list(TopologicalSorter(dict(enumerate(parents))).static_order())
    except CycleError as error:
        raise ValueError(f"The edges form a cycle, {error.args[1]}. Remove one of them.") from None
    data = np.empty((n, len(parents)), np.int64, order="F")
    for node in order:
        thresholds = tables[node].cumsum(axis=-1)[..., :-1]
        each_row = thresholds[tuple(data[:, parent] for parent in parents[node])]
        data[:, node] = (rng.random((n, 1)) >= each_row).sum(axis=1)
    return data


def _additive_table(n_parents: int, n_levels: int, rng: np.random.Generator) -> Floats:
    logits = rng.uniform(-0.25, 0.25, n_levels)
    for _ in range(n_parents):
        pull = rng.uniform(*_LOG_ODDS) * np.eye(n_levels)[rng.permutation(n_levels)]
        logits = logits[..., None, :] + pull
    table: Floats = softmax(logits, axis=-1)
    return table
