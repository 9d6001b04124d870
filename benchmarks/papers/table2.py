"""Table II of Gao and Ji (2017): distance and tests on the published samples of four networks.

Every node is the target in turn, with a search of its own, and the test is a threshold of 0.02
bits on conditional mutual information. Figures are means over the nodes, then over the ten
samples, with their standard deviation. Tests are counted once for each distinct question in a
search. "STMB" is Algorithm 2 as printed. A search stops at 10,000 tests on subsets: on few rows and
many levels, sampling bias alone passes the threshold, and nearly nothing is ever ruled out.

Hailfinder's published graph numbers its nodes differently from the samples' columns, so the same
answers are scored against both that graph and the renumbered one. The paper's Child10 has 1,000
and 5,000 rows; the samples that we have are of 500 and 5,000.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mbselect import find_blanket
from mbselect.ci import CMIThresholdTest

from ..common import add_subset, make_parser, mean_distance, positive, with_progress
from ..data.networks import PUBLISHED, load_edges, load_sample, true_members
from ..report import markdown, mean_and_deviation, spread, write

BUDGET = 10_000
ALGORITHMS = {"IPCMB": "ipcmb", "STMB": "stmb-paper", "corrected STMB": "stmb"}
AS_PUBLISHED = "hailfinder, published graph"
CELL = ["network", "rows"]
# The distances of IPCMB and STMB, and then their tests.
PRINTED = {
    ("alarm", 500): (0.51, 0.56, 809.0, 126.8),
    ("alarm", 1000): (0.43, 0.48, 694.0, 163.6),
    ("alarm", 5000): (0.37, 0.36, 488.9, 174.8),
    ("child", 500): (0.57, 0.63, 434.2, 82.6),
    ("child", 1000): (0.39, 0.42, 387.3, 89.3),
    ("child", 5000): (0.24, 0.18, 283.4, 83.5),
    (AS_PUBLISHED, 500): (1.08, 1.24, 2078.6, 264.9),
    (AS_PUBLISHED, 1000): (1.06, 1.00, 1492.7, 250.4),
    (AS_PUBLISHED, 5000): (1.10, 1.04, 307.6, 159.1),
    ("child10", 5000): (0.29, 0.25, 1239.4, 705.4),
}


def run(network: str, n_rows: int, version: int) -> list[dict[str, object]]:
    """Score each algorithm on one sample."""
    data = load_sample(network, n_rows, version)
    codes, columns = data.to_numpy(), list(data.columns)
    truths = {network: true_members(load_edges(network), columns)}
    if network == "hailfinder":
        truths[AS_PUBLISHED] = true_members(load_edges(network, "edges_as_published"), columns)
    records: list[dict[str, object]] = []
    for name, algorithm in ALGORITHMS.items():
        options = {"algorithm": algorithm, "ci_test": CMIThresholdTest(0.02), "max_tests": BUDGET}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(budget of max_tests|may be leakage)")
            blankets = {c: find_blanket(codes, at, **options) for at, c in enumerate(columns)}
        found = {column: [columns[at] for at in b.members] for column, b in blankets.items()}
        records += [
            {
                "network": graph,
                "rows": n_rows,
                "sample": version,
                "algorithm": name,
                "distance": mean_distance(found, truth),
                "tests": np.mean([blanket.n_tests for blanket in blankets.values()]),
            }
            for graph, truth in truths.items()
        ]
    return records


def sections(records: pd.DataFrame) -> dict[str, str]:
    """Lay out distances and tests beside the printed ones."""
    printed = pd.DataFrame(
        PRINTED.values(), pd.MultiIndex.from_tuples(PRINTED, names=CELL), ["IPCMB", "STMB"] * 2
    ).add_prefix("printed ")
    distances = mean_and_deviation(records, CELL, "algorithm", "distance", ".2f")
    tests = spread(records, CELL, "algorithm", "tests")
    tests["IPCMB / STMB"] = tests["IPCMB"] / tests["STMB"]
    return {
        "Distance to the true blanket": markdown(distances.join(printed.iloc[:, :2]), ".2f"),
        "Tests for one target": markdown(tests.join(printed.iloc[:, 2:]), ",.1f"),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--networks", PUBLISHED)
    parser.add_argument(
        "--rows", type=int, nargs="+", choices=(500, 1000, 5000), default=(500, 1000, 5000)
    )
    parser.add_argument("--samples", type=positive, choices=range(1, 11), default=10)
    options = parser.parse_args(arguments)
    cases = [
        (network, n_rows, version)
        for network in options.networks
        for n_rows in PUBLISHED[network]
        for version in range(1, options.samples + 1)
        if n_rows in options.rows
    ]
    if not cases:
        parser.error("these networks have no samples of that size; choose other --rows")
    records = pd.DataFrame([row for case in with_progress(cases) for row in run(*case)])
    write(options.output, "table2", records, sections(records))


if __name__ == "__main__":
    main()
