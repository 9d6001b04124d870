"""Repeat Figures 5 and 6 of the supplement to Edera, Strappa and Bromberg (2014).

Each learner, at its defaults, is fitted to tables from make_context_specific, whose switch w moves
one column along from each table to the next. Figure 5 is the average length of the features that
hold w=0, and of those that hold w=1. Figure 6 is the number of features. The pseudo-log-likelihood
is the mean over 10,000 fresh rows. Times are CPU seconds, weights included, compilation excluded.
"""

import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone

from mbselect.datasets import make_context_specific
from mbselect.networks import CSGS, CSPC, DTSL, GSMN, GSSL, IBMAPHC

from ..common import make_parser, positive, with_progress
from ..report import markdown, spread, write

LEARNERS = {
    "CSGS": CSGS(),
    "CSPC": CSPC(),
    "GSMN": GSMN(),
    "IBMAP-HC": IBMAPHC(),
    "GSSL": GSSL(random_state=0),
    "DTSL": DTSL(),
}
SERIES = ["CSGS w=0", "CSGS w=1", "CSPC w=0", "CSPC w=1", "GSMN", "IBMAP-HC", "GSSL", "DTSL"]
QUICK_VARIABLES, QUICK_ROWS = [6], [100, 1000, 10_000, 100_000]
# Variables, rows and coupling. At 20 variables a coupling of 1 leaves only two common rows where
# w=0, so a weaker one, which leaves nearly every row distinct, is timed as well.
SPEED_CASES = [(9, 100_000, 1.0), (20, 10_000, 1.0), (20, 10_000, 0.2)]
MEASURES = {
    "features": ("Figure 6: number of features", ".1f"),
    "score": ("Held-out pseudo-log-likelihood", ".3f"),
    "tests": ("Tests of independence", ".0f"),
    "seconds": ("CPU seconds", ".2f"),
}

# Figure 5 as printed: variables, rows, then the eight series.
PRINTED = """
6     20 1.067 1.050 1.383 1.375 1.800 2.133 3.226 0.900
6     50 1.660 1.555 1.630 1.752 1.900 2.267 3.426 1.250
6     70 1.795 1.530 1.840 1.857 2.000 2.647 3.460 1.300
6    100 1.744 1.538 1.708 1.881 2.100 2.567 3.476 1.500
6    500 2.039 1.835 2.108 1.966 3.767 3.133 3.460 2.953
6   1000 2.221 1.857 2.396 1.909 4.000 4.000 3.476 2.675
6   5000 3.065 1.973 3.159 1.945 6.000 6.000 3.460 3.338
6  10000 3.835 2.020 3.866 1.909 6.000 6.000 3.444 3.381
6  20000 4.571 1.926 4.571 1.909 6.000 6.000 3.419 3.406
6  40000 5.063 1.938 5.063 1.945 6.000 6.000 3.419 3.345
6  80000 5.393 1.952 5.393 1.945 6.000 6.000 3.419 3.437
6 100000 5.540 1.963 5.540 1.909 6.000 6.000 3.419 3.313
7     20 1.067 1.050 1.158 1.241 1.300 2.680 1.890 0.300
7     50 1.397 1.300 1.553 1.557 1.800 2.657 3.340 0.750
7     70 1.397 1.217 1.583 1.743 2.000 2.657 3.876 0.850
7    100 1.688 1.225 1.522 1.863 2.000 2.863 3.912 1.200
7    500 2.059 1.743 1.800 1.915 2.700 3.267 3.981 2.137
7   1000 2.085 1.683 1.955 2.010 3.100 3.200 3.981 2.221
7   5000 2.333 1.946 2.450 2.015 5.000 5.500 3.976 3.576
7  10000 2.807 1.923 2.905 1.954 5.800 6.500 3.976 3.939
7  20000 3.286 2.002 3.441 2.015 6.800 7.000 3.952 4.208
7  40000 3.883 1.945 3.944 1.923 7.000 7.000 3.952 4.218
7  80000 4.295 1.959 4.299 1.923 7.000 7.000 3.952 4.204
7 100000 4.821 1.986 4.826 1.954 7.000 7.000 3.952 4.265
8     20 1.050 1.050 1.087 1.083 1.100 2.743 1.278 0.000
8     50 1.342 1.100 1.373 1.418 1.500 2.887 2.687 0.500
8     70 1.258 1.100 1.252 1.494 1.600 3.121 2.947 0.400
8    100 1.347 1.200 1.283 1.684 1.800 2.969 3.739 0.750
8    500 1.700 1.263 1.224 1.893 2.000 3.183 4.489 1.500
8   1000 1.927 1.525 1.255 1.914 2.700 3.516 4.481 1.850
8   5000 2.171 1.799 1.747 2.096 3.800 4.400 4.481 3.522
8  10000 2.273 1.839 2.009 2.067 4.400 5.200 4.486 3.775
8  20000 2.398 1.946 2.270 2.035 5.000 6.100 4.472 3.647
8  40000 2.862 1.978 2.771 2.067 6.000 7.100 4.472 3.749
8  80000 3.128 1.965 3.449 1.960 6.700 8.000 4.472 4.867
8 100000 3.172 2.025 3.700 2.067 7.000 8.000 4.472 5.075
9     20 1.000 1.000 1.000 1.000 1.000 2.483 1.000 0.000
9     50 1.050 1.000 1.000 1.089 1.100 3.077 1.664 0.100
9     70 1.000 1.050 1.091 1.089 1.100 3.269 1.396 0.000
9    100 1.247 1.100 1.317 1.351 1.400 3.221 2.720 0.300
9    500 1.492 1.100 1.100 1.805 1.900 3.163 4.595 1.000
9   1000 1.597 1.200 1.167 1.806 1.900 3.155 4.590 1.200
9   5000 1.960 1.408 1.050 1.929 2.900 3.488 4.987 2.000
9  10000 2.004 1.592 1.000 1.943 3.000 4.280 4.989 2.400
9  20000 2.214 1.697 1.200 2.038 3.700 5.467 4.973 3.169
9  40000 2.254 1.702 1.497 2.122 4.000 7.200 4.984 3.672
9  80000 2.352 1.917 2.043 2.095 5.000 7.000 4.984 3.424
9 100000 2.414 1.934 2.312 2.107 5.000 7.200 4.984 3.712
"""


def printed_lengths() -> pd.DataFrame:
    """Return the supplement's Figure 5, indexed by variables and rows."""
    cells = np.loadtxt(PRINTED.splitlines())
    index = pd.MultiIndex.from_arrays(cells[:, :2].T.astype(int), names=["variables", "rows"])
    return pd.DataFrame(cells[:, 2:], index, SERIES)


def average_length(features: list[dict[Any, Any]], switch: int, value: int) -> float:
    """Average the lengths of the features that set the switch to `value`; 0 if there are none."""
    return float(np.mean([len(f) for f in features if f.get(switch) == value] or [0]))


def measure(name: str, variables: int, rows: int, seed: int, coupling: float = 1) -> dict[str, Any]:
    """Fit one learner to one table."""
    switch = seed % variables
    table = make_context_specific(
        rows + 10_000, variables, switch=switch, coupling=coupling, random_state=seed
    )
    start = time.process_time()
    model = clone(LEARNERS[name]).fit(table[:rows])
    seconds = time.process_time() - start
    return {
        "learner": name,
        "variables": variables,
        "rows": rows,
        "coupling": coupling,
        "seed": seed,
        "distinct rows": len(np.unique(table[:rows] @ 2 ** np.arange(variables))),
        "w=0": average_length(model.features_, switch, 0),
        "w=1": average_length(model.features_, switch, 1),
        "features": len(model.features_),
        "score": model.score(table[rows:]),
        "tests": getattr(model, "n_tests_", np.nan),
        "seconds": seconds,
    }


def means(records: pd.DataFrame, value: str) -> pd.DataFrame:
    """Average one measure over the tables of each size."""
    return spread(records, ["variables", "rows"], "learner", value)


def our_lengths(records: pd.DataFrame) -> pd.DataFrame:
    """Lay out Figure 5. As in print, a learner without contexts has only its w=1 series."""
    by_context = [means(records, context).add_suffix(f" {context}") for context in ("w=0", "w=1")]
    return pd.concat([*by_context, means(records, "w=1")], axis=1)[SERIES]


def draw(panels: dict[str, pd.DataFrame], style: str, title: str, path: Path) -> None:
    """Save heat maps: a row for each number of variables, and on one scale the panels across it."""
    first = next(iter(panels.values()))
    sizes, n_lines = first.index.unique("variables"), len(first.index.unique("rows"))
    inches = 6 * len(panels), len(sizes) * (1.3 + 0.27 * n_lines)
    figure = Figure(inches, layout="constrained")
    for variables, axes in zip(
        sizes, figure.subplots(len(sizes), len(panels), squeeze=False), strict=True
    ):
        top = max(panel.loc[variables].max(axis=None) for panel in panels.values())
        for ax, (source, panel) in zip(axes, panels.items(), strict=True):
            cells = panel.loc[variables]
            ax.imshow(cells, cmap="Blues", vmin=0, vmax=top, aspect="auto")
            for (row, column), value in np.ndenumerate(cells):
                colour = "white" if value > 0.6 * top else "black"
                ax.text(column, row, format(value, style), ha="center", va="center", color=colour)
            ax.set_xticks(
                range(cells.shape[1]), [name.replace(" ", "\n") for name in cells], size=8
            )
            ax.set_yticks(range(len(cells)), [f"{rows:,}" for rows in cells.index])
            ax.set(title=f"{variables} variables, {source}", ylabel="rows")
    figure.suptitle(title)
    figure.savefig(path, dpi=110)


def report(records: pd.DataFrame, output: Path) -> None:
    """Write the tables and the heat maps."""
    ours = our_lengths(records)
    printed = printed_lengths().loc[ours.index]
    beside = ours.map("{:.2f}".format) + printed.map(" ({:.2f})".format)
    sections = {"Figure 5: average feature length (as printed)": markdown(beside)}
    for value, (title, style) in MEASURES.items():
        sections[title] = markdown(means(records, value).dropna(axis=1).astype(float), style)
    write(output, "context", records, sections)
    lengths, counts = {"mbselect": ours, "printed": printed}, means(records, "features")
    draw(lengths, ".2f", "Average feature length", output / "context-figure5.png")
    draw({"mbselect": counts}, ".0f", "Number of features", output / "context-figure6.png")


def main(arguments: list[str] | None = None) -> None:
    """Run the benchmark."""
    parser, grid = make_parser(__doc__), printed_lengths().index
    all_variables, all_rows = grid.unique("variables").tolist(), grid.unique("rows").tolist()
    parser.add_argument("--full", action="store_true", help="every printed size (slow)")
    parser.add_argument("--speed", action="store_true", help="only time CSGS on large tables")
    parser.add_argument("--variables", nargs="+", type=int, choices=all_variables)
    parser.add_argument("--rows", nargs="+", type=int, choices=all_rows)
    parser.add_argument("--tables", type=positive, default=10, help="of each size (default: 10)")
    options = parser.parse_args(arguments)
    for name in LEARNERS:  # compile the kernels before any clock starts
        measure(name, 6, 100, 0)

    if options.speed:
        cases = with_progress(SPEED_CASES)
        records = pd.DataFrame(
            [measure("CSGS", n, rows, 0, coupling) for n, rows, coupling in cases]
        )
        table = markdown(records.set_index("learner").drop(columns="seed"), ".2f")
        write(options.output, "context-speed", records, {"Time to fit CSGS": table})
        return
    variables = options.variables or (all_variables if options.full else QUICK_VARIABLES)
    rows = options.rows or (all_rows if options.full else QUICK_ROWS)
    sizes = with_progress([*product(sorted(set(variables)), sorted(set(rows)))])
    runs = [*product(range(options.tables), LEARNERS)]
    report(
        pd.DataFrame([measure(name, *size, seed) for size in sizes for seed, name in runs]),
        options.output,
    )


if __name__ == "__main__":
    main()
