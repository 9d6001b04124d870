"""Table I of Gao and Ji (2017): HITON, PCMB, IPCMB and STMB on networks of five and seven nodes.

The paper's networks are sub-graphs of its Figure 1, and their probabilities are not published.
Ours are two sub-graphs of the edges that its text gives, with binary nodes. In both, no subset of
C's neighbours separates it from its descendant E:

5BN  T>C, C>D, R>D, D>E, R>E
7BN  those, and P>T, S>C

Each of ten seeds draws new probabilities and rows with `make_discrete_network`, untuned. Every
node is the target in turn, with no cap on the conditioning set. There are three tests: the paper's
threshold of 0.02 bits, our default, and the d-separation oracle, which shows what an algorithm
gets wrong when no test errs. "STMB" is Algorithm 2 as printed. Times include encoding.
"""

import time
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from mbselect import find_blanket
from mbselect.ci import CMIThresholdTest, DSeparationTest
from mbselect.datasets import make_discrete_network

from .common import distance, make_parser, positive, with_progress
from .report import markdown, mean_and_deviation, spread, write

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


def edges_of(network: str) -> list[tuple[int, int]]:
    """Return a network's edges, with its nodes numbered alphabetically."""
    nodes = sorted(set(NETWORKS[network]) - {" "})
    return [(nodes.index(a), nodes.index(b)) for a, b in NETWORKS[network].split()]


def run(network: str, n_rows: int, seed: int) -> list[dict[str, object]]:
    """Score each algorithm under each test on one sample."""
    sample = make_discrete_network(n_rows, edges=edges_of(network), n_levels=2, random_state=seed)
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
    cases = with_progress(list(product(NETWORKS, options.rows, range(options.samples))))
    records = pd.DataFrame([row for case in cases for row in run(*case)])
    write(options.output, "table1", records, sections(records))


if __name__ == "__main__":
    main()
