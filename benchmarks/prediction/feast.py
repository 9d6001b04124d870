"""Table III of Gao and Ji (2017): JMI, IPCMB, STMB and all columns under 3-NN on ten tables.

Each table is split 50/50, stratified by class, 20 times (3 for the four large ones). Encoding
and selection use the training half alone. JMI keeps as many columns as the larger of the two
blankets. There are two settings, on the same splits:

paper     A column of numbers with over five values is cut into five bins of equal width, and a
          missing value is a category. The test is a threshold of 0.02 bits on conditional mutual
          information, skipped on thin tables as in the authors' code. STMB is Algorithm 2 as
          printed, and 3-NN sees the codes.
defaults  The selectors get the raw table and their default parameters. 3-NN sees standardised
          numbers, with the mean for a missing one, and one-hot text.

An empty blanket, which the paper prints as FAIL, is counted, and scored on the strongest single
column. The standard error is over the splits, so it does not cover drawing a new table. Times are
medians, each on one thread. The means of the printed columns are worked out again; the paper
gives 21.27 and 20.23. Without MBSELECT_DATA the tables are downloaded from OpenML, and cached.
"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator

from mbselect import JMISelector, MarkovBlanketSelector
from mbselect._comparison import SizedLike, compare, default_selectors
from mbselect._runtime.optional import require
from mbselect._typing import Ints
from mbselect.ci import CMIThresholdTest

from ..common import add_subset, make_parser, positive, with_progress
from ..data.tables import LARGE, TABLES, load_table
from ..report import markdown, spread, with_mean, write
from .records import columns_table, error_table, failure_notes, score_records

N_BINS = 5
PAPERS_TEST = CMIThresholdTest(0.02, min_rows_per_dof=5)
SETTINGS = {"paper": "The paper's protocol", "defaults": "Our defaults"}
PRINTED = pd.DataFrame.from_dict(
    {
        "congress": (10.14, 7.83, 6.91),
        "heart": (21.48, 19.26, 21.48),
        "krvskp": (7.88, 16.46, 4.50),
        "lungcancer": (62.5, np.nan, 62.5),
        "landsat": (13.46, 13.27, 13.15),
        "parkinsons": (18.37, np.nan, 17.35),
        "spect": (23.15, 22.56, 19.40),
        "splice": (27.91, 30.37, 27.41),
        "waveform": (21.12, 21.12, 20.72),
        "wine": (8.99, 8.99, 8.99),
    },
    orient="index",
    columns=["JMI", "IPCMB", "STMB"],
).rename_axis("table")


class EqualWidthCodes(BaseEstimator):
    """Code each column as the paper does. A missing value or unseen text gets the next code."""

    def fit(self, X: pd.DataFrame) -> "EqualWidthCodes":
        self.levels_ = [np.unique(column.dropna().to_numpy()) for _, column in X.items()]
        return self

    def transform(self, X: pd.DataFrame) -> Ints:
        pairs = zip(X.items(), self.levels_, strict=True)
        return np.column_stack([self._code(column, levels) for (_, column), levels in pairs])

    @staticmethod
    def _code(column: pd.Series, levels: Any) -> Ints:
        if levels.dtype.kind not in "iuf":
            return pd.Index(levels).get_indexer(column.astype(object)) % (len(levels) + 1)
        if len(levels) > N_BINS:
            cuts = np.linspace(levels[0], levels[-1], N_BINS + 1)[1:-1]
        else:
            cuts = (levels[1:] + levels[:-1]) / 2
        return np.where(column.isna(), len(cuts) + 1, cuts.searchsorted(column, "right"))


def run(
    setting: str, table: str, X: pd.DataFrame, y: pd.Series, n_splits: int, seed: int, auto: bool
) -> list[dict[str, object]]:
    """Compare the selectors on one table."""
    if setting == "paper":
        selectors = default_selectors(categorical_features=[True] * X.shape[1])
        selectors["JMI"].selector.set_params(correct_bias=False)
        selectors["IPCMB"].set_params(ci_test=PAPERS_TEST)
        selectors["STMB"].set_params(ci_test=PAPERS_TEST, variant="paper")
    else:
        selectors = default_selectors()
        if auto:
            selectors["MarkovBlanketSelector"] = MarkovBlanketSelector()
            selectors["JMI at its size"] = SizedLike(("MarkovBlanketSelector",), JMISelector())
    transformer = EqualWidthCodes() if setting == "paper" else None
    scores = compare(X, y, n_splits, selectors, transformer=transformer, random_state=seed)
    return score_records(scores, setting=setting, table=table)


def sections(records: pd.DataFrame, title: str) -> dict[str, str]:
    """Lay out one setting's results."""
    printed = with_mean(PRINTED.loc[records["table"].unique()]).map("{:.2f}".format)
    printed = printed.replace("nan", "FAIL").add_prefix("printed ")
    tests = spread(records, "table", "selector", "tests").dropna(axis=1).add_suffix(" tests")
    seconds = spread(records, "table", "selector", "seconds")
    costs = tests.join(1000 * seconds.loc[:, seconds.any()].add_suffix(" ms"))
    errors = markdown(error_table(records).join(printed))
    return {
        f"{title}: 3-NN error, %": f"{errors}\n\n{failure_notes(records)}",
        f"{title}: columns kept": columns_table(records),
        f"{title}: tests and time for one fit": markdown(with_mean(costs), ",.0f"),
    }


def draw(records: pd.DataFrame, path: Path) -> None:
    """Plot each selector's error by table, with a panel for each setting."""
    settings = records.groupby("setting", sort=False)
    figure = require("matplotlib.figure", "plot").Figure(
        (10, 3.5 * len(settings)), layout="constrained"
    )
    panels = figure.subplots(len(settings), squeeze=False)[:, 0]
    for axes, (setting, part) in zip(panels, settings, strict=True):
        errors, bars = (spread(part, "table", "selector", v) for v in ("error", "standard_error"))
        errors.plot.bar(ax=axes, yerr=bars.fillna(0), rot=0, width=0.8, xlabel="")
        printed = PRINTED.loc[errors.index, "STMB"].to_numpy()
        centres = np.arange(len(errors))
        axes.hlines(printed, centres - 0.45, centres + 0.45, "black", ":", label="STMB as printed")
        axes.set(title=SETTINGS[setting], ylabel="3-NN error, %")
        axes.legend(frameon=False, ncols=2)
    figure.savefig(path, dpi=150)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--tables", TABLES)
    add_subset(parser, "--settings", SETTINGS)
    parser.add_argument("--splits", type=positive, default=20, help="for the small tables")
    parser.add_argument("--large-splits", type=positive, default=3, help="for the large tables")
    parser.add_argument("--seed", type=int, default=0, help="seeds the splits")
    parser.add_argument(
        "--auto", action="store_true", help="add MarkovBlanketSelector, and JMI at its size"
    )
    parser.add_argument("--jobs", type=positive, default=2, help="how many tables to run at once")
    options = parser.parse_args(arguments)

    tables = {name: load_table(name) for name in options.tables}
    splits = {name: options.large_splits if name in LARGE else options.splits for name in tables}
    jobs = list(product(options.settings, tables))
    # The largest go first, so that no core is left with one of them at the end.
    queue = sorted(jobs, key=lambda job: tables[job[1]][0].size, reverse=True)
    parts = Parallel(options.jobs, pre_dispatch="n_jobs", batch_size=1)(
        delayed(run)(setting, name, *tables[name], splits[name], options.seed, options.auto)
        for setting, name in with_progress(queue)
    )
    records, text = pd.DataFrame([row for job in jobs for row in parts[queue.index(job)]]), {}
    for setting, part in records.groupby("setting", sort=False):
        text |= sections(part, SETTINGS[setting])
    write(options.output, "feast", records, text)
    draw(records, options.output / "feast.png")


if __name__ == "__main__":
    main()
