"""The compare command."""

import math
from argparse import Namespace

from .._checks import check_count
from .._comparison import Score, compare
from .._progress import progress
from .reading import read_file
from .terminal import print_table, verbosity


def run(arguments: Namespace, notes: list[str]) -> None:
    """Compare the selectors on the user's table."""
    check_count("--splits", arguments.splits, 2)
    X, y = read_file(arguments)
    with progress("Comparison", "splits", arguments.splits, verbosity()) as report:
        scores = compare(X, y, arguments.splits, report=report)
    print(
        f"The {scores[0].metric} of {scores[0].model} over {arguments.splits} random 50/50 splits "
        f"of {len(y):,} rows, selecting on each training half.\n"
    )
    print_table([HEADING, *map(describe, scores)])
    print("\nJMI is given as many columns as the larger blanket on the same split.")
    notes += [
        f"{score.selector} found nothing on {score.n_empty} of the splits, and kept the strongest "
        "single column there."
        for score in scores
        if score.n_empty
    ]


HEADING = ["selector", "error", "std. error", "columns", "tests"]


def describe(score: Score) -> list[str]:
    """Return a score's cells under `HEADING`."""
    style = ".4g" if score.metric == "RMSE" else ".1%"
    return [
        score.selector,
        format(score.error, style),
        format(score.standard_error, style),
        f"{score.n_columns:.1f}",
        "" if math.isnan(score.n_tests) else f"{score.n_tests:,.0f}",
    ]
