"""The compare command."""

import math
from argparse import Namespace
from typing import Any

from .._checks import check_count
from .._comparison import Score, compare, default_selectors
from .._data.reading.source import MemorySource
from .._evaluation.resampling import read_outcome
from .._runtime.progress import progress
from .._selectors.blanket import MarkovBlanketSelector
from .task import read_task
from .terminal import print_table, verbosity

MODELS = ("knn", "linear", "forest", "boosting")


def run(arguments: Namespace, notes: list[str]) -> None:
    """Compare the selectors on the user's table."""
    check_count("--splits", arguments.splits, 2)
    X, y, groups, *_ = read_task(arguments)
    options: dict[str, Any] = {"scoring": arguments.metric, "groups": groups}
    if arguments.model or arguments.metric:
        is_regression = read_outcome(MemorySource(X, y), "auto")[1]
        typed: dict[str, Any] = {"target_type": "continuous" if is_regression else "multiclass"}
        options["selectors"] = {
            "Default": MarkovBlanketSelector(**typed),
            **default_selectors(**typed),
        }
        options["models"] = _model(arguments.model, is_regression)
    with progress("Comparison", "splits", arguments.splits, verbosity()) as report:
        scores = compare(X, y, arguments.splits, report=report, **options)
    print(
        f"The {scores[0].metric} of {scores[0].model} over {arguments.splits} random 50/50 splits "
        f"of {len(y):,} rows, selecting on each training half.\n"
    )
    heading = [HEADING[0], "score", *HEADING[2:]] if arguments.metric else HEADING
    print_table([heading, *map(describe, scores)])
    if arguments.metric:
        print("\nA higher score is better. Of two classes, the rarer is the positive one.", end="")
    print("\nJMI is given as many columns as the larger blanket on the same split.")
    notes += [
        f"{score.selector} found nothing on {score.n_empty} of the splits, and kept the strongest "
        "single column there."
        for score in scores
        if score.n_empty
    ]


def _model(name: str | None, is_regression: bool) -> dict[str, Any] | None:
    """Return the model under the name to print, or None for the comparison's own 3-NN."""
    from sklearn import ensemble, linear_model  # slow to import, and no other command needs them

    if name == "linear":
        logistic = linear_model.LogisticRegression(max_iter=1000)
        return {"a linear model": linear_model.RidgeCV() if is_regression else logistic}
    if name == "forest":
        kind = ensemble.RandomForestRegressor if is_regression else ensemble.RandomForestClassifier
        return {"a random forest": kind(random_state=0)}
    if name == "boosting":
        kinds = ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor
        return {"gradient boosting": kinds[is_regression](random_state=0)}
    return None


HEADING = ["selector", "error", "std. error", "columns", "tests"]


def describe(score: Score) -> list[str]:
    """Return a score's cells under `HEADING`."""
    style = ".1%" if score.metric == "error rate" else ".4g"
    return [
        score.selector,
        format(score.error, style),
        format(score.standard_error, style),
        f"{score.n_columns:.1f}",
        "" if math.isnan(score.n_tests) else f"{score.n_tests:,.0f}",
    ]
