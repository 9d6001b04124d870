"""What a selection costs a model that has few training rows, beside peers of the same size.

Each real table of numbers or two classes gives 400 and then 2,000 training rows, and up to 3,000
test rows, three times over. Boosted trees and a ridge regression are trained on the selection and
on all columns. The figure is the change in skill, in points: R squared, or Brier's skill score. A
cell is one table, size and model; a gain counts as two points at most.

The peers keep as many columns as the default. Elimination is that of `boosting`, and the lasso
keeps the columns that enter its path first.
"""

from collections.abc import Sequence
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV, lasso_path
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector, STMBSelector

from ..common import add_subset, make_parser, positive, with_progress
from ..data.mixed_tables import HELD_OUT, SOURCES, TWELVE, load
from ..peers.boosting import eliminate, encode
from ..report import markdown, write

SIZES, FEWEST_TEST_ROWS, MOST_TEST_ROWS = (400, 2000), 1000, 3000
_MOST_LEVELS = 20  # of a category, that get an indicator


def linear_terms(X: pd.DataFrame, n_train: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return indicators and clipped standard scores, and the column that each comes from."""
    blocks = []
    for _, column in X.items():
        if column.dtype == "category":
            common = column[:n_train].value_counts().index[:_MOST_LEVELS]
            blocks.append(np.column_stack([column == level for level in common] or [0 * X.index]))
            continue
        seen = column[:n_train]
        values = column.clip(*seen.quantile([0.005, 0.995])).fillna(seen.median()).fillna(0)
        blocks.append(
            ((values - values[:n_train].mean()) / (values[:n_train].std() or 1)).to_frame()
        )
    owners = np.arange(len(blocks)).repeat([block.shape[1] for block in blocks])
    return np.hstack(blocks).astype(float), owners


def skills(X: pd.DataFrame, y: NDArray[np.float64], n_train: int) -> NDArray[np.float64]:
    """Return those of the trees and of the ridge, in points."""
    n_stop, terms = n_train // 5, linear_terms(X, n_train)[0]
    objective = "binary" if len(np.unique(y)) == 2 else "regression"
    settings = {"objective": objective, "num_leaves": 15, "min_data_in_leaf": 10, "verbose": -1}
    fitting = lightgbm.Dataset(X[n_stop:n_train], y[n_stop:n_train])
    trees = lightgbm.train(
        settings | {"early_stopping_round": 20, "num_threads": 1},
        fitting,
        400,
        [fitting.create_valid(X[:n_stop], y[:n_stop])],
    )
    ridge = RidgeCV(np.logspace(-1, 4, 11)).fit(terms[:n_train], y[:n_train])
    linear = ridge.predict(terms[n_train:]).clip(y[:n_train].min(), y[:n_train].max())
    errors = ((y[n_train:] - np.array([trees.predict(X[n_train:]), linear])) ** 2).mean(axis=1)
    return 100 * (1 - errors / y[n_train:].var())


def by_lasso(X: pd.DataFrame, y: NDArray[np.float64], size: int) -> pd.Index:
    """Return the first columns to enter the lasso's path."""
    terms, owners = linear_terms(X, len(X))
    path = lasso_path(terms - terms.mean(axis=0), y - y.mean(), tol=0.01)[1] != 0
    entries = np.where(path.any(axis=1), path.argmax(axis=1), path.shape[1])
    return X.columns[list(dict.fromkeys(owners[entries.argsort(kind="stable")]))[:size]]


def run(name: str, n_train: int, seed: int) -> list[dict[str, object]]:
    """Score every selector on one draw of a table's rows."""
    X, y = load(SOURCES[name])
    if len(y) < n_train + FEWEST_TEST_ROWS or (y.dtype == "category" and y.nunique() > 2):
        return []
    rows = np.random.default_rng([n_train, seed]).permutation(len(y))[: n_train + MOST_TEST_ROWS]
    X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
    table, truth = encode(X, X[:n_train]), np.asarray(y.cat.codes if y.dtype == "category" else y)
    selectors = {"default": MarkovBlanketSelector(), "STMB": STMBSelector()}
    selectors["alpha=0.01"] = MarkovBlanketSelector(alpha=0.01)
    kept = {
        method: table.columns[selector.fit(X[:n_train], y[:n_train]).get_support()]
        for method, selector in selectors.items()
    }
    size = len(kept["default"])
    kept["elimination"] = eliminate(table[:n_train], y[:n_train], size).order[:size]
    kept["lasso"] = by_lasso(table[:n_train], truth[:n_train], size)
    baseline = skills(table, truth, n_train)
    return [
        {"table": name, "rows": n_train, "seed": seed, "method": method, "model": model}
        | {"change": change, "kept": len(columns) / X.shape[1]}
        for method, columns in kept.items()
        for model, change in zip(
            ("trees", "ridge"),
            skills(table[table.columns.intersection(columns)], truth, n_train) - baseline,
            strict=True,
        )
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--tables", TWELVE | HELD_OUT)
    parser.add_argument("--draws", type=positive, default=3, help="of each table and size")
    options = parser.parse_args(arguments)
    cases = with_progress(list(product(options.tables, SIZES, range(options.draws))))
    with threadpool_limits(1):
        records = pd.DataFrame([record for case in cases for record in run(*case)])
    cells = records.groupby(["method", "model", "table", "rows"], sort=False)[["change", "kept"]]
    changes, shares = (cells.mean()[column] for column in ("change", "kept"))
    summary = changes.clip(upper=2).groupby(["method", "model"], sort=False).mean().unstack()
    summary["cells that lose over 2"] = (changes < -2).groupby("method").mean()
    summary["share kept"] = shares.groupby("method").mean()
    write(options.output, "few_rows", records, {"Change in skill": markdown(summary, ".2f")})


if __name__ == "__main__":
    main()
