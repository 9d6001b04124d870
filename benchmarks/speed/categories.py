"""Whole fits on tables of categories, beside the C libraries on the same data in the same run.

shapes   Three-level columns in a row-major array, of int64 and then of int8, with a planted blanket
         of 8, against bnlearn's IAMB; and JMI for 20 columns against praznik's. The peers take
         factors, so each is timed once for both types.
cache    Ten values of alpha through one FitCache, against the slowest fit without it.

Times are the best of two to five runs, on one thread, after compilation. "One pass"
is the time to sum the input, which no method can beat. Memory is the peak beyond the input, as
tracemalloc sees it. R peers run by MBSELECT_BNLEARN_RSCRIPT and MBSELECT_PRAZNIK_RSCRIPT, or else
by Rscript; those that are not installed are named and left out.
"""

import sys
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mbselect import FitCache, JMISelector, MarkovBlanketSelector, STMBSelector

from ..common import add_subset, make_parser, positive, with_progress
from ..data.planted import as_frame, best_time, measure, planted
from ..peers.r_libraries import time_r_peer
from ..report import markdown, write

Records = list[dict[str, Any]]

SHAPES = [(5_000, 1_000), (100_000, 100), (1_000_000, 50), (500, 10_000)]
JMI_SHAPE = (5_000, 5_000)
DTYPES = ("int64", "int8")
SEARCHES = ("IAMB", "STMB", "auto")
OURS = {
    "IAMB": partial(MarkovBlanketSelector, algorithm="iamb"),
    "STMB": STMBSelector,
    "auto": MarkovBlanketSelector,
    "JMI": partial(JMISelector, 20),
}
FORMATS = {"seconds": ".3g", "speed-up": ".1f", "peak MB": ".0f", "cost": ".2f"}
FORMATS |= dict.fromkeys(("tests", "members", "others"), ".0f")


def _name(X: Any) -> str:
    return f"{X.shape[0]:,} x {X.shape[1]:,}"


def _planted(shape: tuple[int, int], shrink: int) -> tuple[Any, Any, set[int]]:
    return planted(max(300, shape[0] // shrink), max(20, shape[1] // shrink))


def shapes(shrink: int) -> Records:
    """Time our searches and JMI beside the C libraries."""
    records, speed_ups = [], defaultdict(list)
    for shape in with_progress([*SHAPES, JMI_SHAPE]):
        X, y, members = _planted(shape, shrink)
        package, method = ("praznik", "JMI") if shape == JMI_SHAPE else ("bnlearn", "IAMB")
        if peer := time_r_peer(package, X, y, members):
            records.append({"data": _name(X), "method": f"{package} {method}", **peer})
        else:
            print(f"{package} is not installed", file=sys.stderr)
        for dtype in DTYPES:
            X, y = X.astype(dtype, copy=False), y.astype(dtype, copy=False)
            rows = {"one pass": {"seconds": best_time(X.sum)[0]}}
            for name in ["JMI"] if shape == JMI_SHAPE else SEARCHES:
                row = rows[name] = measure(OURS[name](), X, y, members)
                row["speed-up"] = peer["seconds"] / row["seconds"] if peer else np.nan
                speed_ups[dtype, name].append(row["speed-up"])
            data = f"{_name(X)}, {dtype}"
            records += [{"data": data, "method": name, **row} for name, row in rows.items()]
    for dtype, name in product(DTYPES, SEARCHES):
        mean = np.exp(np.mean(np.log(speed_ups[dtype, name])))
        records.append({"data": f"geometric mean, {dtype}", "method": name, "speed-up": mean})
    return records


def cache(shrink: int) -> Records:
    """Time a search over alpha; the cost is in units of the slowest single fit."""
    records, alphas = [], np.geomspace(1e-4, 0.1, 10)

    def grid(X: Any, y: Any) -> None:
        shared = FitCache()
        for alpha in alphas:
            STMBSelector(alpha, cache=shared).fit(X, y)

    for shape, kind in with_progress([*((shape, "") for shape in SHAPES), (SHAPES[0], "mixed")]):
        X, y, _ = _planted(shape, shrink)
        X = as_frame(X, kind) if kind else X
        slowest = max(best_time(partial(STMBSelector(alpha).fit, X, y), 2)[0] for alpha in alphas)
        seconds, data = best_time(partial(grid, X, y))[0], f"{_name(X)} {kind}".strip()
        records.append(
            {"data": data, "method": "STMB", "seconds": seconds, "cost": seconds / slowest}
        )
    return records


PARTS = {part.__name__: part for part in (shapes, cache)}


def main(argv: Sequence[str] | None = None) -> None:
    """Run the chosen parts."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    parser.add_argument("--shrink", type=positive, default=1, help="divide every size by this")
    arguments = parser.parse_args(argv)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The blanket has no columns")
        tables = {part: pd.DataFrame(PARTS[part](arguments.shrink)) for part in arguments.parts}
    sections = {
        part: markdown(table.set_index(["data", "method"]), FORMATS)
        for part, table in tables.items()
        if len(table)
    }
    write(
        arguments.output, "categories", pd.concat(tables, names=["part"]).reset_index(0), sections
    )


if __name__ == "__main__":
    main()
