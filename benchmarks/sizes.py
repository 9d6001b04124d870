"""The ranking and the cross-validated size on real tables, beside elimination and RFECV.

The tables, splits, model, skill and elimination are those of benchmarks.mixed.

prefixes  The skill of the default selector's first 5 and 10 columns, and of elimination's.
chosen    The skill of what MarkovBlanketSelectorCV keeps with its defaults, and of all columns.
time      CPU seconds on one thread, on each table's first training split, of that selector and of
          RFECV. Both get LightGBM with 100 trees of 15 leaves, text as codes, and the same five
          folds. RFECV is left out where one fit shows that it would take over ten minutes.

This needs the extra ``benchmarks``.
"""

import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lightgbm
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.feature_selection import RFECV
from sklearn.model_selection import check_cv
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector, MarkovBlanketSelectorCV

from .boosting import elimination, encode, skill
from .common import add_subset, make_parser, with_progress
from .mixed_tables import HELD_OUT, SOURCES, TWELVE, splits
from .report import markdown, with_mean, write

GROUPS = {"twelve": TWELVE, "held-out": HELD_OUT}
PREFIXES, N_FOLDS, MOST_SECONDS = (5, 10), 5, 600

Record = dict[str, Any]


def prefixes(name: str, seed: int, output: Path) -> Iterator[Record]:
    """Score the first few columns of each order."""
    for split, (X, y, _, _) in enumerate(splits(name, seed=seed)):
        ours = X.columns[MarkovBlanketSelector().fit(X, y).ranking_.argsort()]
        orders = {"first": ours, "elimination": elimination(name, split, seed, output).order}
        yield {
            f"{method} {size}": skill(name, split, order[:size], seed, output)
            for size in PREFIXES
            for method, order in orders.items()
        }


def chosen(name: str, seed: int, output: Path) -> Iterator[Record]:
    """Score the size that cross-validation chooses."""
    for split, (X, y, _, _) in enumerate(splits(name, seed=seed)):
        kept = MarkovBlanketSelectorCV().fit(X, y).get_feature_names_out()
        skills = (skill(name, split, columns, seed, output) for columns in (kept, None))
        record = dict(zip(("skill", "all columns"), skills, strict=True))
        yield record | {"% kept": 100 * len(kept) / X.shape[1]}


def times(name: str, seed: int, output: Path) -> Iterator[Record]:
    """Time both selectors."""
    raw, y, _, _ = next(splits(name, seed=seed))
    X, has_classes = encode(raw, raw), y.dtype == "category"
    text = list(X.select_dtypes("category"))
    X = X.assign(**{column: X[column].cat.codes for column in text})
    kind = lightgbm.LGBMClassifier if has_classes else lightgbm.LGBMRegressor
    model = kind(num_leaves=15, n_jobs=1, force_col_wise=True, verbosity=-1)
    y = y.cat.codes if has_classes else y
    folds = list(check_cv(N_FOLDS, y, classifier=has_classes).split(X, y))

    def seconds(estimator: Any) -> float:
        start = time.process_time()
        clone(estimator).fit(X, y)
        return time.process_time() - start

    ranker = MarkovBlanketSelector(categorical_features=text or "auto")
    seconds(ranker)  # it compiles
    record = {"seconds": seconds(MarkovBlanketSelectorCV(model, selector=ranker, cv=folds))}
    if seconds(model) * X.shape[1] * N_FOLDS / 2 < MOST_SECONDS:
        record["RFECV seconds"] = seconds(RFECV(model, cv=folds))
        record["speed-up"] = record["RFECV seconds"] / record["seconds"]
    yield record


PARTS = {"prefixes": prefixes, "chosen": chosen, "time": times}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    parser.add_argument("--group", choices=list(GROUPS), default="twelve")
    parser.add_argument("--tables", nargs="+", choices=list(SOURCES), help="default: the group's")
    parser.add_argument("--seed", type=int, default=0, help="draw other splits")
    options = parser.parse_args(arguments)
    names = options.tables or list(GROUPS[options.group])
    for part in options.parts:
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            records = pd.DataFrame(
                {"table": name} | record
                for name in with_progress(names)
                for record in PARTS[part](name, options.seed, options.output)
            )
        means = records.groupby("table", sort=False).mean()
        if part == "time":
            means.loc["geometric mean"] = means.dropna().apply(gmean)
        table = markdown(
            (means if part == "time" else with_mean(means)).rename_axis("table"), ".1f"
        )
        write(options.output, f"sizes_{part}_{options.group}", records, {part: table})


if __name__ == "__main__":
    main()
