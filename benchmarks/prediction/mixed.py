"""Prediction and time on real tables of numbers, text and dates, beside boosted-tree elimination.

twelve    The tables that the defaults were developed on, and digits, which is outside the means.
held-out  Eight others, which are not for tuning.
tuning    Thirteen small ones, on which the cut for undecided columns was chosen.

Splits are random, 70/30, and stratified for classes: five under 1,000 rows, two under 20,000, or
else one. The selector runs with its defaults on the raw training rows. The model is LightGBM (400
trees, 15 leaves, 10 rows a leaf, native categories), stopped early on a fifth of the training rows.
Skill is R² on the test rows, in points; for classes, that of the probabilities (the Brier skill
score).

Elimination refits that model, drops the fifth of the columns with the least gain, and repeats. Its
skill is read at the size that the selector chose. Its time is that of the whole order, which it
needs in order to choose a size. "If told the size" counts only its rounds down to the selector's.

Times are CPU seconds a split on one thread, after an untimed fit that compiles. Elimination and the
model's scores are kept under the output folder. Times compare only within a run, so give --retime
for figures to publish. This needs the extra ``benchmarks``.
"""

import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector, STMBSelector

from ..common import add_subset, make_parser, positive, with_progress
from ..data.mixed_tables import HELD_OUT, SOURCES, TUNING, TWELVE, splits
from ..peers.boosting import elimination, skill
from ..report import markdown, with_mean, write

GROUPS = {"twelve": [*TWELVE, "digits"], "held-out": list(HELD_OUT), "tuning": list(TUNING)}
SELECTORS = {kind.__name__: kind for kind in (MarkovBlanketSelector, STMBSelector)}
PREDICTION = dict.fromkeys(("skill", "elimination", "all columns", "kept"), ".1f")
PREDICTION["share"] = ".0%"
PEER_TIMES = {"elimination seconds": "speed-up", "seconds if told": "speed-up if told the size"}
TIME_FORMATS = dict.fromkeys(("seconds", *PEER_TIMES), ".3g")
TIME_FORMATS |= dict.fromkeys(PEER_TIMES.values(), ".1f")


def run(
    name: str, selectors: Sequence[str], repeats: int, seed: int, output: Path, retime: bool
) -> list[dict[str, object]]:
    """Score and time each selector on each split of one table."""
    records: list[dict[str, object]] = []
    for split, (X, y, _, _) in enumerate(splits(name, repeats, seed)):
        peer = elimination(name, split, seed, output, retime)
        for selector in selectors:
            if split == 0:  # which kernels a fit compiles depends on its table
                SELECTORS[selector]().fit(X, y)
            start = time.process_time()
            fitted = SELECTORS[selector]().fit(X, y)
            seconds = time.process_time() - start
            kept = X.columns[fitted.get_support()]
            compared = {"skill": kept, "elimination": peer.order[: len(kept)], "all columns": None}
            records.append(
                {"table": name, "split": split, "selector": selector}
                | {
                    key: skill(name, split, chosen, seed, output)
                    for key, chosen in compared.items()
                }
                | {"kept": len(kept), "share": len(kept) / X.shape[1], "seconds": seconds}
                | {"elimination seconds": peer.seconds}
                | {"seconds if told": peer.seconds_to(len(kept))}
            )
    return records


def summarise(selector: str, records: pd.DataFrame) -> dict[str, str]:
    """Lay out one selector's tables, with digits below the summaries that leave it out."""
    means = records.groupby("table", sort=False).mean(numeric_only=True)
    prediction, times = means[list(PREDICTION)], _with_speed_ups(means[["seconds", *PEER_TIMES]])
    counted = means.index != "digits"
    if counted.any():
        prediction = pd.concat([with_mean(prediction[counted]), prediction[~counted]])
        total = _with_speed_ups(times[counted].sum().to_frame("total").T)
        typical = times[counted].apply(gmean).to_frame("geometric mean").T
        times = pd.concat([times[counted], typical, total, times[~counted]])
    return {
        f"{selector}: prediction": markdown(prediction.rename_axis("table"), PREDICTION),
        f"{selector}: time": markdown(times.rename_axis("table"), TIME_FORMATS),
    }


def _with_speed_ups(times: pd.DataFrame) -> pd.DataFrame:
    return times.assign(**{key: times[peer] / times["seconds"] for peer, key in PEER_TIMES.items()})


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    tables = parser.add_mutually_exclusive_group()
    tables.add_argument("--group", choices=list(GROUPS), default="twelve")
    tables.add_argument("--tables", nargs="+", choices=list(SOURCES), help="default: the group's")
    add_subset(parser, "--selectors", SELECTORS)
    parser.add_argument("--repeats", type=positive, default=1, help="multiply the splits by this")
    parser.add_argument("--seed", type=int, default=0, help="draw other splits")
    parser.add_argument("--retime", action="store_true", help="run elimination afresh")
    options = parser.parse_args(arguments)
    settings = (options.selectors, options.repeats, options.seed, options.output, options.retime)
    names = with_progress(options.tables or GROUPS[options.group])
    with threadpool_limits(1):
        records = pd.DataFrame(row for name in names for row in run(name, *settings))
    sections: dict[str, str] = {}
    for selector, own in records.groupby("selector", sort=False):
        sections |= summarise(selector, own)
    name = "mixed" if options.group == "twelve" else f"mixed_{options.group.replace('-', '_')}"
    write(options.output, name, records, sections)


if __name__ == "__main__":
    main()
