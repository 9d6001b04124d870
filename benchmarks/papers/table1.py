"""Table I of Gao and Ji (2017): HITON, PCMB, IPCMB and STMB on networks of five and seven nodes.

The paper's networks are sub-graphs of its Figure 1, and their probabilities are not published.
Ours are two sub-graphs of the edges that its text gives, with binary nodes. In both, no subset of
C's neighbours separates it from its descendant E:

5BN  T>C, C>D, R>D, D>E, R>E
7BN  those, and P>T, S>C

Each of ten samples has its own probabilities, from `make_discrete_network`. The paper tunes them to
be faithful. We take the first seeds for which, on 20,000 rows, the ends of each edge share over
0.03 bits given any other nodes, and so do two parents given any set that holds their child.

Every node is the target in turn, with no cap on the conditioning set. There are three tests: the
paper's threshold of 0.02 bits, our default, and the d-separation oracle, which shows what a search
gets wrong when no test errs. "STMB" is Algorithm 2 as printed. Times include encoding.
"""

import time
from collections.abc import Sequence
from itertools import combinations, count, islice, product

import numpy as np
import pandas as pd

from mbselect import find_blanket
from mbselect.ci import CMIThresholdTest, DSeparationTest
from mbselect.datasets import NetworkSample, make_discrete_network

from ..common import distance, make_parser, positive, with_progress
from ..report import markdown, mean_and_deviation, spread, write

NETWORKS = {"5BN": "TC CD RD DE RE", "7BN": "TC CD RD DE RE PT SC"}
ALGORITHMS = {
    "HITON": "hiton",
    "PCMB": "pcmb",
    "IPCMB": "ipcmb",
    "STMB": "stmb-paper",
    "corrected STMB": "stmb",
}
THRESHOLD, DEFAULT, ORACLE = "the paper's test", "our default test", "the oracle"
# The printed distances are the same at every size; the times are means over the sizes.
PRINTED = pd.DataFrame(
    [
        (0.133, 0.0, 0.0, 0.0),
        (0.167, 0.0, 0.0, 0.0),
        (0.1926, 0.4563, 0.0806, 0.0365),
        (0.7270, 1.3002, 0.1985, 0.0867),
    ],
    pd.MultiIndex.from_product([("distance", "seconds"), NETWORKS], names=["printed", "network"]),
    list(ALGORITHMS)[:4],
)


def draw(network: str, n_rows: int, seed: int) -> NetworkSample:
    """Draw probabilities and rows, with the nodes numbered alphabetically."""
    nodes = sorted(set(NETWORKS[network]) - {" "})
    edges = [(nodes.index(a), nodes.index(b)) for a, b in NETWORKS[network].split()]
    return make_discrete_network(n_rows, edges=edges, n_levels=2, random_state=seed)


def is_clearly_faithful(sample: NetworkSample) -> bool:
    """Tell whether the dependences that define the blankets all clear the paper's threshold."""
    test, nodes = CMIThresholdTest(0.03).fit(sample.data), set(range(sample.data.shape[1]))
    spouses = [(a, b, c) for (a, c), (b, d) in combinations(sample.edges, 2) if c == d]
    return all(
        test.test(x, y, [*child, *others]).p_value == 0
        for size in range(len(nodes))
        for x, y, *child in [*sample.edges, *spouses]
        for others in combinations(nodes - {x, y, *child}, size)
    )


def faithful_seeds(network: str, n_seeds: int) -> list[int]:
    """Return the first seeds whose probabilities are clearly faithful."""
    seeds = (seed for seed in count() if is_clearly_faithful(draw(network, 20_000, seed)))
    return list(islice(seeds, n_seeds))


def run(network: str, n_rows: int, seed: int) -> list[dict[str, object]]:
    """Score each algorithm under each test on one sample."""
    sample = draw(network, n_rows, seed)
    nodes, records = range(sample.data.shape[1]), []
    tests = {
        THRESHOLD: CMIThresholdTest(0.02),
        DEFAULT: "auto",
        ORACLE: DSeparationTest(sample.edges),
    }
    for test, name in product(tests, ALGORITHMS):
        settings = {"algorithm": ALGORITHMS[name], "ci_test": tests[test]}
        start = time.perf_counter()
        found = [
            find_blanket(sample.data, n, max_conditioning_size=None, **settings) for n in nodes
        ]
        seconds = time.perf_counter() - start
        distances = [distance(found[n].members, sample.blanket(n).members) for n in nodes]
        records.append(
            {
                "network": network,
                "rows": n_rows,
                "seed": seed,
                "test": test,
                "algorithm": name,
                "distance": np.mean(distances),
                "tests": np.mean([blanket.n_tests for blanket in found]),
                "ms": 1000 * seconds / len(nodes),
            }
        )
    return records


def sections(records: pd.DataFrame) -> dict[str, str]:
    """Lay out the distances under each test, the costs, and the printed figures."""
    under, cell = dict(list(records.groupby("test"))), ["network", "rows"]
    tables = {
        f"Distance under {test}": mean_and_deviation(
            under[test], cell, "algorithm", "distance", ".3f"
        )
        for test in (THRESHOLD, DEFAULT)
    }
    tables[f"Distance under {ORACLE}"] = spread(under[ORACLE], "network", "algorithm", "distance")
    tests = spread(under[THRESHOLD], cell, "algorithm", "tests")
    times = spread(under[THRESHOLD], cell, "algorithm", "ms", "median")
    return {title: markdown(table) for title, table in tables.items()} | {
        f"Tests for one target, under {THRESHOLD}": markdown(tests, ".1f"),
        f"Median milliseconds for one target, under {THRESHOLD}": markdown(times, ".1f"),
        "As printed": markdown(PRINTED, "g"),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=positive, nargs="+", default=(1000, 5000, 10000, 50000))
    parser.add_argument("--samples", type=positive, default=10)
    options = parser.parse_args(arguments)
    seeds = {network: faithful_seeds(network, options.samples) for network in NETWORKS}
    cases = with_progress(
        [(name, n, s) for name in seeds for n in options.rows for s in seeds[name]]
    )
    records = pd.DataFrame([row for case in cases for row in run(*case)])
    write(options.output, "table1", records, sections(records))


if __name__ == "__main__":
    main()
