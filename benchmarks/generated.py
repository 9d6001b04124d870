"""F1 against the true blanket of a continuous target, on generated data of 2,000 rows.

networks  `mbselect.datasets.make_regression_network`: linear, non-linear or mixed, of 100 columns,
          with seeds 0 to 29. The target has three parents, three children and their other parents.
systems   `benchmarks.systems`: linear, curved, interacting or mixed, of 50, 200 and 1,000 columns,
          with seeds 0 to 9. The blanket has about 15 members, some of them weak.

The selectors run with their defaults, and ``blanket_`` is scored. Figures are means over the seeds,
with their standard deviation.
"""

import argparse
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import pandas as pd

from mbselect import IPCMBSelector, MarkovBlanketSelector, STMBSelector
from mbselect.datasets import make_regression_network

from .common import add_subset, f1, make_parser, positive, precision_recall, with_progress
from .report import markdown, mean_and_deviation, spread, with_mean, write
from .systems import FAMILIES, WIDTHS, make_system

KINDS = {"networks": ("linear", "nonlinear", "mixed"), "systems": FAMILIES}
COLUMNS = {"networks": (100,), "systems": WIDTHS}
SEEDS = {"networks": range(30), "systems": range(10)}
SELECTORS = {kind.__name__: kind for kind in (MarkovBlanketSelector, STMBSelector, IPCMBSelector)}


def draw(
    part: str, kind: str, n_columns: int, seed: int, n_rows: int
) -> tuple[Any, Any, Collection[Any]]:
    """Return columns, their target and its true blanket."""
    if part == "systems":
        system = make_system(kind, n_columns, seed, n_rows)
        return system.X, system.y, system.members
    sample = make_regression_network(n_rows, n_columns, kind=kind, random_state=seed)
    return sample.data[:, :-1], sample.data[:, -1], sample.blanket(-1).members


def run(
    part: str, kind: str, n_columns: int, seed: int, n_rows: int, selectors: Sequence[str]
) -> list[dict[str, object]]:
    """Score each selector on one sample."""
    X, y, true = draw(part, kind, n_columns, seed, n_rows)
    records: list[dict[str, object]] = []
    for selector in selectors:
        found = SELECTORS[selector]().fit(X, y).blanket_
        precision, recall = precision_recall(found.members, true)
        records.append(
            {"part": part, "kind": kind, "columns": n_columns, "seed": seed, "selector": selector}
            | {"f1": f1(found.members, true), "precision": precision, "recall": recall}
            | {"tests": found.n_tests}
        )
    return records


def summarise(part: str, records: pd.DataFrame) -> dict[str, str]:
    """Lay out one part's tables."""
    sections = {
        f"{part}: {measure}": markdown(with_mean(spread(records, "kind", "selector", measure)))
        for measure in ("f1", "precision", "recall")
    }
    by_width = mean_and_deviation(records, ["kind", "columns"], "selector", "f1", ".3f")
    return sections | {f"{part}: f1 by width": markdown(by_width)}


def seed_range(text: str) -> range:
    """Read one seed, or a range such as 0-3 that includes both ends."""
    ends = text.split("-")
    if len(ends) > 2 or not all(map(str.isdecimal, ends)) or int(ends[0]) > int(ends[-1]):
        raise argparse.ArgumentTypeError(f"expected a seed or a range such as 0-3, not {text!r}")
    return range(int(ends[0]), int(ends[-1]) + 1)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", KINDS)
    add_subset(parser, "--kinds", dict.fromkeys(KINDS["networks"] + KINDS["systems"]))
    add_subset(parser, "--selectors", SELECTORS)
    parser.add_argument("--seeds", type=seed_range, help="such as 0-3 (default: the part's own)")
    parser.add_argument("--columns", type=positive, nargs="+", help="default: the part's own")
    parser.add_argument("--rows", type=positive, default=2000)
    options = parser.parse_args(arguments)
    cases = [
        (part, *case)
        for part in options.parts
        for case in product(
            [kind for kind in KINDS[part] if kind in options.kinds],
            options.columns or COLUMNS[part],
            options.seeds or SEEDS[part],
        )
    ]
    if not cases:
        parser.error("none of these parts has any of these kinds")
    records = pd.DataFrame(
        row for case in with_progress(cases) for row in run(*case, options.rows, options.selectors)
    )
    sections: dict[str, str] = {}
    for part, own in records.groupby("part", sort=False):
        sections |= summarise(part, own)
    write(options.output, "generated", records, sections)


if __name__ == "__main__":
    main()
