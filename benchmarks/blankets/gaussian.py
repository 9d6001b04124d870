"""Distance to the true blanket on linear Gaussian networks, beside BOSS, FLOP and bnlearn.

The networks are ecoli70 and magic-niab of the bnlearn repository. Samples have 200 and 2,000 rows,
with seeds from 0, and every node is the target in turn. `find_all_blankets` and `find_blanket` run
with their defaults. The peers are causal-learn's BOSS with BIC; FLOP with twice BIC's penalty and
20 restarts; bnlearn's tabu search with BGe, BIC and BIC at twice the penalty; and its IAMB at 0.001
and IAMB-FDR at 0.05, with the correlation test. "Best peer" is the one with the lowest mean in each
row.

Times are CPU seconds on one thread for all of a sample's blankets, after an untimed run that
compiles. The peers' answers are kept under the output folder. Times compare only within a run, so
give --retime for figures to publish. bnlearn runs by MBSELECT_BNLEARN_RSCRIPT, or else by Rscript.
Peers that are not installed are named and left out.
"""

import json
import time
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mbselect import find_all_blankets, find_blanket

from ..common import (
    Members,
    add_subset,
    data_file,
    make_parser,
    mean_distance,
    positive,
    with_progress,
)
from ..data.networks import true_members
from ..peers.categorical import NoAnswer
from ..peers.gaussian import PEERS, peer_blankets
from ..report import markdown, spread, with_mean, write

NETWORKS = ("ecoli70", "magic-niab")
OURS: dict[str, Callable[[pd.DataFrame], Members]] = {
    "find_all_blankets": lambda data: {c: b.members for c, b in find_all_blankets(data).items()},
    "find_blanket": lambda data: {column: find_blanket(data, column).members for column in data},
}
_PUBLISHED = (
    "The networks are published at https://www.bnlearn.com/bnrepository/. The JSON has the list "
    "'nodes', and under 'cpds' each node's 'parents', its 'coefficients' with an '(Intercept)', "
    "and its noise 'variance', with each number in a list of one."
)


def load_case(name: str, n_rows: int, seed: int) -> tuple[pd.DataFrame, Members]:
    """Return a seeded sample of a network, and every column's true blanket."""
    network = json.loads(data_file(f"gaussian/{name}.json", _PUBLISHED).read_text())
    nodes, laws = network["nodes"], network["cpds"]
    parents = {node: laws[node]["parents"] for node in nodes}
    noise = np.random.default_rng([seed, n_rows]).normal(size=(len(nodes), n_rows))
    columns = dict(zip(nodes, noise, strict=True))
    for node in TopologicalSorter(parents).static_order():
        weights = {term: weight for term, (weight,) in laws[node]["coefficients"].items()}
        mean = weights["(Intercept)"] + sum(weights[p] * columns[p] for p in parents[node])
        columns[node] = mean + laws[node]["variance"][0] ** 0.5 * columns[node]
    edges = [(parent, node) for node in nodes for parent in parents[node]]
    return pd.DataFrame(columns), true_members(edges, nodes)


def summarise(records: pd.DataFrame) -> dict[str, str]:
    """Lay out the distances and the times."""
    distances, times = (
        spread(records, ["network", "rows"], "method", value) for value in ("distance", "seconds")
    )
    if peers := [method for method in distances if method in PEERS]:
        distances["best peer"] = distances[peers].min(axis=1)
    return {
        "Distance": markdown(with_mean(distances)),
        "CPU seconds": markdown(with_mean(times), ".3g"),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--networks", NETWORKS)
    add_subset(parser, "--functions", OURS)
    parser.add_argument("--rows", type=positive, nargs="+", default=[200, 2000])
    parser.add_argument("--samples", type=positive, default=3, help="of each network and size")
    parser.add_argument("--no-peers", action="store_true", help="leave the peers out")
    parser.add_argument("--retime", action="store_true", help="run the peers afresh")
    options = parser.parse_args(arguments)
    folder, records, absent = options.output / "gaussian_peers", [], {}
    cases = list(product(options.networks, options.rows, range(options.samples)))
    with threadpool_limits(1):
        for name, n_rows, seed in with_progress(cases):
            data, true = load_case(name, n_rows, seed)
            answers = {}
            for function in options.functions:
                if seed == 0:
                    OURS[function](data)
                start = time.process_time()
                answers[function] = OURS[function](data), time.process_time() - start
            for peer in () if options.no_peers else PEERS:
                try:
                    answers[peer] = peer_blankets(peer, data, folder, options.retime)
                except NoAnswer as reason:
                    absent[peer] = reason
            records += [
                {"network": name, "rows": n_rows, "seed": seed, "method": method}
                | {"distance": mean_distance(found, true), "seconds": seconds}
                for method, (found, seconds) in answers.items()
            ]
    table = pd.DataFrame(records)
    sections = summarise(table)
    if absent:
        sections["Left out"] = "\n".join(f"- {peer}: {why}" for peer, why in absent.items())
    write(options.output, "gaussian", table, sections)


if __name__ == "__main__":
    main()
