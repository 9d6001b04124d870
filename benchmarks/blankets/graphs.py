"""One target's blanket in random directed graphs, beside FLOP on the whole table.

The target is the node whose blanket is at the 75th centile in size. Columns are shuffled and scaled
to unit variance, so neither place nor scale shows the order. Weights are uniform on (-1, 1).

dense         Each pair has an edge with chance 0.2. A node is the weighted sum of its parents, plus
              normal noise.
sparse        The same, with four edges at a node on average.
scale-free    Each new node takes three parents, in proportion to the edges that they have.
standardised  Eight edges at a node. Each node is scaled as it is made, so noise never fades.
curved        The same, with each parent acting through one of `systems.CURVES`.
mixed         The same, and a third of the nodes are cut into four unordered levels.

FLOP has twice BIC's penalty and no restarts, and reads categories as their codes. Times are CPU
seconds on one thread, after an untimed run that compiles.
"""

import time
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector

from ..common import add_subset, f1, make_parser, positive, with_progress
from ..data.systems import CURVES
from ..report import markdown, spread, with_mean, write

KINDS = ("dense", "sparse", "scale-free", "standardised", "curved", "mixed")
_SCALED_AS_MADE = KINDS[3:]


def make_graph_table(
    kind: str, n_columns: int, seed: int, n_rows: int = 1000
) -> tuple[pd.DataFrame, pd.Series, set[int]]:
    """Return the columns, the target and its blanket."""
    rng, n_nodes = np.random.default_rng([KINDS.index(kind), n_columns, seed]), n_columns + 1
    is_parent = _random_graph(kind, n_nodes, rng)
    blankets = [_blanket(is_parent, node) for node in range(n_nodes)]
    target = sorted(range(n_nodes), key=lambda node: len(blankets[node]))[3 * n_nodes // 4]
    values, columns = rng.normal(size=(n_nodes, n_rows)), {}
    for node in range(n_nodes):
        for parent in np.flatnonzero(is_parent[:, node]):
            effect = values[parent]
            if kind in ("curved", "mixed"):
                effect = _scaled(CURVES[rng.integers(len(CURVES))](effect))
            values[node] += rng.uniform(-1, 1) * effect
        columns[node] = _scaled(values[node])
        if kind == "mixed" and node != target and rng.random() < 1 / 3:
            levels = np.searchsorted(np.quantile(values[node], [0.2, 0.5, 0.75]), values[node])
            columns[node] = pd.Categorical(rng.permutation(4)[levels])
            values[node] = rng.normal(size=4)[levels]
        if kind in _SCALED_AS_MADE:
            values[node] = _scaled(values[node])
    table = pd.DataFrame({node: columns[node] for node in rng.permutation(n_nodes).tolist()})
    return table.drop(columns=target), table[target], blankets[target]


def _random_graph(kind: str, n_nodes: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    if kind != "scale-free":
        chance = {"dense": 0.2, "sparse": 4 / n_nodes}.get(kind, 8 / n_nodes)
        return np.triu(rng.random((n_nodes, n_nodes)) < chance, 1)
    is_parent = np.zeros((n_nodes, n_nodes), bool)
    for node in range(1, n_nodes):
        degrees = 1.0 + (is_parent | is_parent.T).sum(axis=1)[:node]
        parents = rng.choice(node, min(node, 3), replace=False, p=degrees / degrees.sum())
        is_parent[parents, node] = True
    return is_parent


def _blanket(is_parent: NDArray[np.bool_], node: int) -> set[int]:
    families = (is_parent | np.eye(len(is_parent), dtype=bool)).T
    return set(np.flatnonzero(families[families[:, node]].any(axis=0)).tolist()) - {node}


def _scaled(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return (values - values.mean()) / (values.std() or 1)


def by_default(X: pd.DataFrame, y: pd.Series) -> set[int]:
    """Return the default selector's blanket."""
    return set(MarkovBlanketSelector().fit(X, y).blanket_.members)


def by_flop(X: pd.DataFrame, y: pd.Series) -> set[int]:
    """Return the target's blanket in FLOP's class of graphs, where 2 marks an undirected edge."""
    from flopsearch import flop

    edges = np.asarray(flop(np.column_stack([X.astype(float), y]), 2.0, restarts=0))
    spouses = (edges[:, edges[-1] == 1] == 1).any(axis=1)
    return set(X.columns[((edges[-1] > 0) | (edges[:, -1] > 0) | spouses)[:-1]])


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--kinds", KINDS)
    parser.add_argument("--columns", type=positive, nargs="+", default=[40, 100])
    parser.add_argument("--samples", type=positive, default=5, help="of each kind and width")
    options = parser.parse_args(arguments)
    methods = {"mbselect": by_default} | ({"FLOP": by_flop} if find_spec("flopsearch") else {})
    records = []
    with threadpool_limits(1):
        by_default(*make_graph_table("mixed", 20, 0)[:2])
        cases = list(product(options.kinds, options.columns, range(options.samples)))
        for kind, n_columns, seed in with_progress(cases):
            X, y, true = make_graph_table(kind, n_columns, seed)
            for method, find in methods.items():
                start = time.process_time()
                score = f1(find(X, y), true)
                records.append(
                    {"kind": kind, "columns": n_columns, "seed": seed, "method": method}
                    | {"F1": score, "seconds": time.process_time() - start}
                )
    table, cell = pd.DataFrame(records), ["kind", "columns"]
    sections = {
        "F1": markdown(with_mean(spread(table, cell, "method", "F1"))),
        "CPU seconds": markdown(spread(table, cell, "method", "seconds"), ".3g"),
    }
    if "FLOP" not in methods:
        sections["Left out"] = "- FLOP: not installed"
    write(options.output, "graphs", table, sections)


if __name__ == "__main__":
    main()
