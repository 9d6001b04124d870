"""Leaks, adjusted effects and costs, against what is known to be true.

leaks    Three leaks, each planted alone in the real tables that have classes: the commonest class
         as a flag with 1% of it flipped; the class plus noise of deviation 0.1; and an amount that
         is filled for 80% of the rarest class and no other row. A table with many classes is first
         cut down to the commonest and the rest. "Same" says that with leaks="drop" the selection is
         that of the clean table.
alarms   The columns that are suspected in the real tables as they stand.
effects  3,000 rows of six columns that correlate by 0.7, of which four act. The second acts against
         its correlation with the target. The error is relative to the true effect.
costs    600 rows of 8 to 12 columns from four factors, with costs from 1 to 50, and a linear model.
         The optimum is the cheapest of all sets whose score on the same folds is within the
         tolerance of the best set's.
"""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from mbselect import MarkovBlanketSelector, MarkovBlanketSelectorCV
from mbselect.exceptions import LeakageWarning

from ..common import add_subset, make_parser, positive, with_progress
from ..data.mixed_tables import SOURCES, load
from ..report import markdown, write

Records = list[dict[str, Any]]

SLOPES = np.array([1.0, -0.5, 0.6, 0.8, 0, 0])
TARGETS = ("number", "classes", "survival")
TOLERANCE = 0.01


def planted_leaks(is_positive: Any, seed: int) -> dict[str, Any]:
    """Return a column for each kind of leak."""
    rng, n_rows = np.random.default_rng(seed), len(is_positive)
    is_rare = is_positive == (np.mean(is_positive) < 0.5)
    is_filled = is_rare & (rng.random(n_rows) < 0.8)
    return {
        "flipped": 1 * (is_positive ^ (rng.permutation(n_rows) < round(n_rows / 100))),
        "noisy": is_positive + 0.1 * rng.normal(size=n_rows),
        "filled": np.where(is_filled, rng.lognormal(4, 1, n_rows).round(2), np.nan),
    }


def _fit(X: Any, y: Any, leaks: str) -> tuple[list[str], list[str]]:
    """Return the selection, and the warnings of leaks."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kept = MarkovBlanketSelector(leaks=leaks).fit(X, y).get_feature_names_out().tolist()
    return kept, [str(own.message) for own in caught if own.category is LeakageWarning]


def leaks(options: Any) -> Records:
    """Plant each leak in each table with classes."""
    records = []
    for name in with_progress([x for x in options.tables if SOURCES[x].kind == "classes"]):
        X, classes = load(SOURCES[name])
        y = (classes == classes.mode()[0]).to_numpy()
        clean, record = _fit(X, y, "drop")[0], {"data": name}
        for kind, leak in planted_leaks(y, seed=0).items():
            kept, warned = _fit(X.assign(leak=leak), y, "drop")
            is_named = any("'leak'" in message for message in warned)
            record[kind] = "missed" if not is_named else "same" if kept == clean else "named"
        records.append(record)
    return records


def alarms(options: Any) -> Records:
    """Fit each table as it stands."""
    fits = ((name, _fit(*load(SOURCES[name]), "warn")[1]) for name in with_progress(options.tables))
    return [{"data": name, "warnings": " ".join(warned)} for name, warned in fits]


def draw_effects(target: str, seed: int, n_rows: int = 3000) -> tuple[Any, Any, Any]:
    """Return the columns, the target, and each column's effect between its quartiles."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(0.7) * rng.normal(size=(n_rows, 1)) + np.sqrt(0.3) * rng.normal(size=(n_rows, 6))
    index, (low, high) = X @ SLOPES, np.quantile(X, [0.25, 0.75], axis=0)
    if target == "number":
        return X, 10 + 3 * (index + rng.normal(size=n_rows)), 3 * SLOPES * (high - low)
    if target == "classes":
        rest = 2 * (index[:, None] - X * SLOPES)
        truth = (expit(rest + 2 * SLOPES * high) - expit(rest + 2 * SLOPES * low)).mean(axis=0)
        return X, 1 * (rng.random(n_rows) < expit(2 * index)), truth
    time, censored = rng.exponential(np.exp(-index)), rng.exponential(3, n_rows)
    y = np.rec.fromarrays([time <= censored, np.minimum(time, censored)], names="event,time")
    return X, y, np.exp(SLOPES * (high - low))


def effects(options: Any) -> Records:
    """Compare the reported effects with the true ones."""
    records = []
    for target in with_progress(TARGETS):
        errors = []
        for seed in range(options.repeats):
            X, y, truth = draw_effects(target, seed)
            found = MarkovBlanketSelector().fit(X, y).explain().to_dict()["effect"]
            errors.append(100 * np.abs(np.array(found)[:4] / truth[:4] - 1))
        summary = {"mean error, %": np.mean(errors), "of the reversed": np.mean(errors, axis=0)[1]}
        summary |= {"within 15%": 100 * np.mean(np.array(errors) <= 15), "worst": np.max(errors)}
        records.append({"data": target} | summary)
    return records


def draw_costs(seed: int, n_rows: int = 600) -> tuple[Any, Any, Any]:
    """Return noisy readings of some factors, a target of those, and costs that favour the worse."""
    rng = np.random.default_rng(seed)
    n_columns, factors = 8 + seed % 5, rng.normal(size=(n_rows, 4))
    loadings = rng.normal(size=(4, n_columns)) * (rng.random((4, n_columns)) < 0.5)
    noise = rng.uniform(0.05, 0.8, n_columns)
    X = factors @ loadings + noise * rng.normal(size=(n_rows, n_columns))
    costs = np.clip(rng.lognormal(0, 0.8, n_columns) * 3 / noise, 1, 50).round()
    return X, factors @ rng.uniform(0.3, 1, 4) + 0.7 * rng.normal(size=n_rows), costs


def least_cost(X: Any, y: Any, costs: Any, folds: Any) -> float:
    """Score every set by least squares, and return the cost of the cheapest good one."""
    table, scored = np.column_stack([np.ones(len(y)), X, y]), []
    moments = [
        (table[a].T @ table[a], table[b].T @ table[b], y[b].var() * len(b)) for a, b in folds
    ]
    for size in range(1, X.shape[1] + 1):
        for columns in combinations(range(1, X.shape[1] + 1), size):
            at, score = [0, *columns], 0.0
            for train, test, total in moments:
                slopes = np.append(np.linalg.solve(train[np.ix_(at, at)], train[at, -1]), -1)
                score += 1 - slopes @ test[np.ix_([*at, -1], [*at, -1])] @ slopes / total
            scored.append((score / len(moments), costs[np.subtract(columns, 1)].sum()))
    scores, totals = np.array(scored).T
    return float(totals[scores >= scores.max() - TOLERANCE].min())


def cost_ratio(seed: int) -> float:
    """Return the cost of the selector's choice, over the least."""
    X, y, costs = draw_costs(seed)
    folds = list(KFold(5).split(X))
    selector = MarkovBlanketSelectorCV(
        LinearRegression(), cv=folds, tolerance=TOLERANCE, costs=costs
    )
    return float(costs[selector.fit(X, y).support_].sum()) / least_cost(X, y, costs, folds)


def costs(options: Any) -> Records:
    """Compare the chosen sets' costs with the optimum."""
    ratios = np.array([cost_ratio(seed) for seed in with_progress(range(options.repeats))])
    summary = {"mean ratio": ratios.mean(), "worst": ratios.max(), "least": ratios.min()}
    return [{"data": f"{len(ratios)} tables", "% at it": 100 * np.mean(ratios == 1)} | summary]


PARTS = {part.__name__: part for part in (leaks, alarms, effects, costs)}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the chosen parts."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    add_subset(parser, "--tables", SOURCES)
    parser.add_argument("--repeats", type=positive, default=40, help="tables to generate")
    options = parser.parse_args(arguments)
    for part in options.parts:
        records = pd.DataFrame(PARTS[part](options))
        table = markdown(records.set_index("data"), ".2f")
        write(options.output, f"decisions_{part}", records, {part: table})


if __name__ == "__main__":
    main()
