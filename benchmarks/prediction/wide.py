"""Wide tables: the error after selection, and how many columns are selected falsely.

Madelon, colon, leukemia and pcmac are scored by 3-NN on standardised columns in stratified 5-fold
cross-validation, with selection inside each fold. Our selectors have their defaults. JMI keeps as
many columns as STMB, and L1 logistic regression chooses its penalty by 3-fold cross-validation.

Madelon has 20 relevant columns of 500. Their list is inferred, not the organisers' key: they are
the columns that correlate above 0.68 with another, which no other column does above 0.10.

The noise tables have 300 rows and 2,000 columns that are independent of the target, so every
member of a blanket is false.
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from mbselect import IPCMBSelector, JMISelector, MarkovBlanketSelector, STMBSelector
from mbselect._comparison import ALL_COLUMNS, SizedLike, compare
from mbselect._typing import Array, Bools, Ints

from ..common import add_subset, make_parser, positive, with_progress
from ..data.tables import WIDE, load_table
from ..peers.selectors import OnNumbers, l1
from ..report import markdown, spread, write
from .records import columns_table, error_table, failure_notes, score_records

MADELON_RELEVANT = [
    28, 48, 64, 105, 128, 153, 241, 281, 318, 336, 338, 378, 433, 442, 451, 453, 455, 472, 475, 493,
]  # fmt: skip
OURS = {"STMB": STMBSelector, "MarkovBlanketSelector": MarkovBlanketSelector}
NOISE_ROWS = 300


def run(table: str, n_folds: int) -> list[dict[str, object]]:
    """Compare the selectors on one table."""
    X, y = load_table(table)
    selectors = {name: selector() for name, selector in OURS.items()} | {
        "JMI": SizedLike(("STMB",), JMISelector()),
        "L1": OnNumbers(l1),
        ALL_COLUMNS: None,
    }
    folds = list(StratifiedKFold(n_folds, shuffle=True, random_state=0).split(X, y))
    scores = compare(X, y, folds, selectors)
    records = score_records(scores, table=table)
    if table == "madelon":
        for record, score in zip(records, scores, strict=True):
            relevant = score.supports[:, MADELON_RELEVANT].sum(axis=1)
            others = score.supports.sum(axis=1) - relevant
            record.update(relevant=relevant.mean(), others=others.mean(), most_others=others.max())
            record["unscaled"] = unscaled_error(np.asarray(X), np.asarray(y), folds, score.supports)
    return records


def unscaled_error(X: Array, y: Array, folds: Sequence[tuple[Ints, Ints]], kept: Bools) -> float:
    """Return 3-NN's error, in per cent, on each fold's columns in their own units."""
    errors = []
    for (train, test), columns in zip(folds, kept, strict=True):
        model = KNeighborsClassifier(3).fit(X[train][:, columns], y[train])
        errors.append(1 - model.score(X[test][:, columns], y[test]))
    return round(100 * float(np.mean(errors)), 2)


def run_noise(seed: int, n_columns: int) -> Iterator[dict[str, object]]:
    """Count each selector's false members, for each type of columns and of target."""
    rng, shape = np.random.default_rng(seed), (NOISE_ROWS, n_columns)
    tables = {"normal": rng.normal(size=shape), "three levels": rng.integers(3, size=shape)}
    targets = {"binary": rng.integers(2, size=NOISE_ROWS), "normal": rng.normal(size=NOISE_ROWS)}
    selectors = OURS | {"IPCMB": IPCMBSelector}
    for columns, target, name in product(tables, targets, selectors):
        found = selectors[name]().fit(tables[columns], targets[target]).blanket_
        labels = {"columns": columns, "target": target, "seed": seed, "selector": name}
        yield labels | {"members": len(found.members)}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--tables", (*WIDE, "noise"))
    parser.add_argument("--folds", type=int, choices=range(2, 11), default=5)
    parser.add_argument("--noise-tables", type=positive, default=20)
    parser.add_argument("--noise-columns", type=positive, default=2000)
    options = parser.parse_args(arguments)

    if tables := [table for table in options.tables if table != "noise"]:
        records = pd.DataFrame(
            [row for table in with_progress(tables) for row in run(table, options.folds)]
        )
        sections = {
            "3-NN error, %": f"{markdown(error_table(records))}\n\n{failure_notes(records)}",
            "Columns kept": columns_table(records),
        }
        if "madelon" in tables:
            kept = records[records["table"] == "madelon"].set_index("selector")
            kept = kept[["relevant", "others", "most_others", "unscaled"]]
            kept.columns = [
                "relevant, of 20",
                "others",
                "most others in a fold",
                "unscaled error, %",
            ]
            sections["Madelon's columns"] = markdown(kept, "g")
        write(options.output, "wide", records, sections)
    if "noise" in options.tables:
        seeds = with_progress(range(options.noise_tables))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The blanket has no columns")  # the right answer
            records = pd.DataFrame(
                [row for s in seeds for row in run_noise(s, options.noise_columns)]
            )
        means = markdown(spread(records, ["columns", "target"], "selector", "members"), ".2f")
        title = f"Mean size of a blanket in pure noise, {NOISE_ROWS} by {options.noise_columns:,}"
        write(options.output, "noise", records, {title: means})


if __name__ == "__main__":
    main()
