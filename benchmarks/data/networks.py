"""Load the benchmark networks, their samples and their true blankets."""

import gzip
from collections.abc import Collection, Hashable, Sequence

import pandas as pd

from mbselect.datasets._sample import true_blanket

from ..common import Members, data_file
from .bif import Network, parse_bif

# The sizes at which each network's ten samples are published, as far as we have them.
PUBLISHED = {
    "alarm": (500, 1000, 5000),
    "child": (500, 1000, 5000),
    "hailfinder": (500, 1000, 5000),
    "child10": (500, 5000),
}
OTHERS = ("asia", "insurance", "hepar2", "win95pts", "munin1", "andes", "pigs")

_SAMPLES = (
    f"For each of {', '.join(PUBLISHED)}, mmhc/NAME/ holds sN_vK.csv.gz, the sample K (1 to 10) "
    "of N rows as integer codes under the header V0,V1,..., and edges.csv, the graph under the "
    "header parent,child. They are published with Tsamardinos, Brown and Aliferis (2006), 'The "
    "Max-Min Hill-Climbing Bayesian Network Structure Learning Algorithm', at "
    "http://www.cs.mtu.edu/lebrown/supplements/mmhc_paper/mmhc_index.html. For hailfinder, the "
    "published graph is edges_as_published.csv, and edges.csv is the graph of the bnlearn "
    "repository's hailfinder.bif, with Vi its i-th variable."
)
_NETWORKS = "The networks are published at https://www.bnlearn.com/bnrepository/."


def load_sample(name: str, n_rows: int, version: int) -> pd.DataFrame:
    """Load one of the ten published samples, numbered from 1, as integer codes."""
    return pd.read_csv(data_file(f"mmhc/{name}/s{n_rows}_v{version}.csv.gz", _SAMPLES))


def load_edges(name: str, graph: str = "edges") -> list[tuple[str, str]]:
    """Load the graph behind the published samples."""
    table = pd.read_csv(data_file(f"mmhc/{name}/{graph}.csv", _SAMPLES))
    return list(zip(table["parent"], table["child"], strict=True))


def load_network(name: str) -> Network:
    """Load a network of the bnlearn repository."""
    with gzip.open(data_file(f"networks/{name}.bif.gz", _NETWORKS), "rt") as file:
        return parse_bif(file.read())


def true_members(
    edges: Collection[tuple[Hashable, Hashable]], columns: Sequence[Hashable]
) -> Members:
    """Read every column's blanket off a graph."""
    return {column: true_blanket(edges, columns, column).members for column in columns}


def load_case(name: str, n_rows: int, version: int = 1) -> tuple[pd.DataFrame, Members]:
    """Return a sample and its true blankets: a published one, or else one seeded by `version`."""
    if name in PUBLISHED:
        data, edges = load_sample(name, n_rows, version), load_edges(name)
    else:
        network = load_network(name)
        data, edges = network.sample(n_rows, seed=version), network.edges
    return data, true_members(edges, list(data.columns))
