"""F1 against the true blanket on generated networks with a continuous target.

Each network comes from `mbselect.datasets.make_regression_network`, with seeds from 0: linear,
non-linear or mixed, of 2,000 rows and 100 columns. The target has three parents, three children
and their other parents. The selectors run with their defaults, and ``blanket_`` is scored. Figures
are means over the networks, with their standard deviation.
"""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from mbselect import IPCMBSelector, MarkovBlanketSelector, STMBSelector
from mbselect.datasets import make_regression_network

from .common import add_subset, f1, make_parser, positive, precision_recall, with_progress
from .report import markdown, mean_and_deviation, spread, write

KINDS = ("linear", "nonlinear", "mixed")
SELECTORS = (MarkovBlanketSelector, STMBSelector, IPCMBSelector)


def run(kind: str, seed: int, n_rows: int, n_columns: int) -> list[dict[str, object]]:
    """Score each selector on one network."""
    sample = make_regression_network(n_rows, n_columns, kind=kind, random_state=seed)
    true, records = sample.blanket(-1).members, []
    for selector in SELECTORS:
        found = selector().fit(sample.data[:, :-1], sample.data[:, -1]).blanket_
        precision, recall = precision_recall(found.members, true)
        records.append(
            {"kind": kind, "seed": seed, "selector": selector.__name__, "tests": found.n_tests}
            | {"f1": f1(found.members, true), "precision": precision, "recall": recall}
        )
    return records


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--kinds", KINDS)
    parser.add_argument("--networks", type=positive, default=30, help="of each kind")
    parser.add_argument("--rows", type=positive, default=2000)
    parser.add_argument("--columns", type=positive, default=100)
    options = parser.parse_args(arguments)
    cases = with_progress(list(product(options.kinds, range(options.networks))))
    records = pd.DataFrame(
        [row for case in cases for row in run(*case, options.rows, options.columns)]
    )
    sections = {"F1": markdown(mean_and_deviation(records, ["kind"], "selector", "f1", ".3f"))}
    for measure in ("precision", "recall"):
        sections[measure.capitalize()] = markdown(spread(records, "kind", "selector", measure))
    write(options.output, "generated", records, sections)


if __name__ == "__main__":
    main()
