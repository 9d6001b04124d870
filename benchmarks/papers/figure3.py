"""Figure 3 of Gao and Ji (2017): distance against the number of violations of faithfulness.

One Erdős-Rényi graph has 10 binary nodes and edge probability 0.5. Each network on it draws its
probabilities from a grid of 100,000 values, and makes a random subset of each node's equal. A
violation is a pair of nodes and a subset of the others, 11,520 cases in all, on which the exact
distribution and d-separation disagree. A million rows are drawn, and passed as the 1,024 distinct
rows with their counts as weights, which gives the same tests. Every node is the target in turn,
under a threshold of 0.02 bits and with no cap on the conditioning set. "STMB" is Algorithm 2 as
printed. The networks are grouped by their number of violations, and means have a standard error.

The paper gives no numbers: it reports that both curves are flat, with STMB slightly lower.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mbselect import find_blanket
from mbselect._runtime.optional import require
from mbselect.ci import CMIThresholdTest
from mbselect.datasets._discrete import parents_of, random_dag

from ..common import make_parser, mean_distance, positive, with_progress
from ..data.faithfulness import draw_joint, independences, separations
from ..data.networks import true_members
from ..report import markdown, plus_minus, spread, write
from .table2 import ALGORITHMS

N_NODES, EDGE_PROBABILITY, N_GROUPS = 10, 0.5, 8


def run(n_networks: int, n_rows: int, seed: int) -> Iterator[dict[str, object]]:
    """Score each algorithm on each network."""
    rng, nodes = np.random.default_rng(seed), range(N_NODES)
    edges = random_dag(N_NODES, EDGE_PROBABILITY, rng)
    parents, separated = parents_of(edges, N_NODES), separations(edges, N_NODES)
    truth, states = true_members(edges, nodes), np.array(list(np.ndindex((2,) * N_NODES)))
    for network in with_progress(range(n_networks)):
        joint = draw_joint(parents, rng)
        violations = int((independences(joint) != separated).sum())
        settings = {
            "sample_weight": rng.multinomial(n_rows, joint.ravel()),
            "ci_test": CMIThresholdTest(0.02),
            "max_conditioning_size": None,
        }
        for name, algorithm in ALGORITHMS.items():
            blankets = [
                find_blanket(states, node, algorithm=algorithm, **settings) for node in nodes
            ]
            yield {
                "network": network,
                "violations": violations,
                "algorithm": name,
                "distance": mean_distance({node: blankets[node].members for node in nodes}, truth),
            }


def grouped(records: pd.DataFrame) -> pd.DataFrame:
    """Sort the networks into groups of about equal size, each named by its range of violations."""
    group = np.ceil(records["violations"].rank(method="max", pct=True) * N_GROUPS)
    counts = records.groupby(group)["violations"].transform
    names = counts("min").astype(str) + " to " + counts("max").astype(str)
    return records.assign(range=names, centre=counts("mean")).sort_values("centre", kind="stable")


def draw(records: pd.DataFrame, path: Path) -> None:
    """Plot each algorithm's mean distance by group."""
    figure = require("matplotlib.figure", "plot").Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    means, errors = (spread(records, "centre", "algorithm", "distance", h) for h in ("mean", "sem"))
    for name in means:
        axes.errorbar(means.index, means[name], errors[name].fillna(0), marker="o", label=name)
    axes.set(xlabel="Violations of faithfulness", ylabel="Distance to the true blanket")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=150)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    parser.add_argument("--networks", type=positive, default=1000)
    parser.add_argument("--rows", type=positive, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0, help="seeds the graph too")
    options = parser.parse_args(arguments)
    records = pd.DataFrame(run(options.networks, options.rows, options.seed))
    groups = grouped(records)
    both = pd.concat([groups, records.assign(range="all")])
    means, errors = (spread(both, "range", "algorithm", "distance", h) for h in ("mean", "sem"))
    table = plus_minus(means, errors, ".3f").assign(
        networks=both.groupby("range")["network"].nunique()
    )
    text = markdown(table.rename_axis("violations"))
    write(options.output, "figure3", records, {"Distance by violations of faithfulness": text})
    draw(groups, options.output / "figure3.png")


if __name__ == "__main__":
    main()
