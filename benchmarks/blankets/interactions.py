"""F1 against the true blanket where columns act together, beside boosted-tree elimination.

formulas  Ten targets that the search was developed on, among 50 columns: Friedman's and Ishigami's
          functions, products, a sphere, a switch, rules, a map, a ratio and an uneven spread.
held-out  Twelve others, which are not for tuning: test functions of sensitivity analysis, and
          distances, ratios, thresholds, a minimum, and categories that act with other columns.
wide      Both sets among 500 columns, with derived ones.
planted   Eight real tables, cut to 4,000 rows. The target is a sum over four pairs of columns (two
          curves, a product, a maximum and a switch), with noise of 0.7 times its deviation. The
          columns are drawn from those of which the others leave a fifth of the variance.

The formulas are in `data.formulas`, and get 2,000 rows. Classes are drawn from log odds, and
a number has noise of half its signal's deviation, unless a column sets its spread. The other
columns are one of three surroundings:

noise       All are independent.
correlated  All the columns form a chain, in which neighbours have a correlation of 0.7.
derived     Ten are a product, a sum, a maximum, a gap or a copy of members, with noise of 0.7
            times its deviation. They tell much about the target, but nothing given the members.

MarkovBlanketSelector runs with its defaults, and ``blanket_`` is scored. Elimination fits LightGBM
as `prediction.mixed` does, drops the fifth of the columns with the least gain, and repeats. It is
told the true size, and stops there. Figures are means over the seeds. Times are CPU seconds on one
thread, after an untimed fit that compiles. Elimination and the real tables need the extra
``benchmarks``.
"""

import time
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from itertools import product

import pandas as pd
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector

from ..common import (
    add_subset,
    f1,
    make_parser,
    positive,
    precision_recall,
    seed_range,
    with_progress,
)
from ..data.formulas import (
    DEVELOPED_ON,
    FORMULAS,
    HELD_OUT,
    SURROUNDINGS,
    Problem,
    make_problem,
    plant,
)
from ..data.mixed_tables import SOURCES, load
from ..report import markdown, spread, with_mean, write

Method = Callable[[Problem], Collection[Hashable]]

TABLES = ("ames", "attrition", "churn", "cells", "alzheimer", "caravan", "hotels", "personality")
PARTS = {  # each one's targets and surroundings
    "formulas": (DEVELOPED_ON, SURROUNDINGS),
    "held-out": (HELD_OUT, SURROUNDINGS),
    "wide": (FORMULAS, ("derived",)),
    "planted": (TABLES, ("real",)),
}
N_COLUMNS, N_WIDE_COLUMNS = 50, 500
N_ROWS, MOST_REAL_ROWS = 2000, 4000


def draw(part: str, target: str, surrounding: str, seed: int, n_rows: int | None) -> Problem:
    """Return one problem, with the part's own number of rows unless `n_rows` is given."""
    if part == "planted":
        return plant(load(SOURCES[target])[0].iloc[: n_rows or MOST_REAL_ROWS], seed)
    n_columns = N_WIDE_COLUMNS if part == "wide" else N_COLUMNS
    return make_problem(target, surrounding, n_rows or N_ROWS, n_columns, seed)


def select(problem: Problem) -> Collection[Hashable]:
    """Return the blanket that the defaults find."""
    return MarkovBlanketSelector().fit(problem.X, problem.y).blanket_.members


def load_peer() -> Method:
    """Return elimination. LightGBM is imported here, so only when wanted and never when timed."""
    from ..peers.boosting import eliminate

    def peer(problem: Problem) -> Collection[Hashable]:
        size = len(problem.members)
        return eliminate(problem.X, problem.y, size).order[:size]

    return peer


def run(
    part: str,
    target: str,
    surrounding: str,
    seeds: range,
    n_rows: int | None,
    methods: Mapping[str, Method],
) -> list[dict[str, object]]:
    """Score and time each method on each seed's sample of one target."""
    records: list[dict[str, object]] = []
    for seed in seeds:
        problem = draw(part, target, surrounding, seed, n_rows)
        if seed == seeds[0]:  # which kernels a fit compiles depends on its table
            select(problem)
        for name, method in methods.items():
            start = time.process_time()
            found = method(problem)
            seconds = time.process_time() - start
            precision, recall = precision_recall(found, problem.members)
            records.append(
                {"part": part, "target": target, "surrounding": surrounding, "seed": seed}
                | {"method": name, "f1": f1(found, problem.members)}
                | {"precision": precision, "recall": recall, "seconds": seconds}
            )
    return records


def summarise(part: str, records: pd.DataFrame) -> dict[str, str]:
    """Lay out one part's means, and then each target's F1."""
    measures = ["f1", "precision", "recall", "seconds"]
    means = records.groupby(["surrounding", "method"], sort=False)[measures].mean()
    by_target = spread(records, ["target", "surrounding"], "method", "f1")
    return {part: markdown(means), f"{part}: f1 by target": markdown(with_mean(by_target))}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    add_subset(parser, "--targets", [*FORMULAS, *TABLES])
    parser.add_argument("--seeds", type=seed_range, default=range(3), help="default: 0-2")
    parser.add_argument("--rows", type=positive, help="default: the part's own")
    parser.add_argument("--no-peer", action="store_true", help="leave out elimination")
    options = parser.parse_args(arguments)
    cases = [
        (part, target, surrounding)
        for part in options.parts
        for target, surrounding in product(*PARTS[part])
        if target in options.targets
    ]
    if not cases:
        parser.error("none of these parts has any of these targets")
    methods: dict[str, Method] = {"MarkovBlanketSelector": select}
    if not options.no_peer:
        methods["elimination"] = load_peer()
    settings = (options.seeds, options.rows, methods)
    with threadpool_limits(1):
        records = pd.DataFrame(
            row for case in with_progress(cases) for row in run(*case, *settings)
        )
    sections: dict[str, str] = {}
    for part, own in records.groupby("part", sort=False):
        sections |= summarise(part, own)
    write(options.output, "joint", records, sections)


if __name__ == "__main__":
    main()
