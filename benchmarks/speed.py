"""Whole fits, with validation and encoding, beside the peers on the same data in the same run.

shapes   Three-level columns in a row-major array, of int64 and then of int8, with a planted blanket
         of 8, against bnlearn's IAMB; and JMI for 20 columns against praznik's. The peers take
         factors, so each is timed once for both types.
frames   The same blanket in pandas frames of categories, of real numbers and of both.
alarm    STMB and IPCMB against pyCausalFS's, on every sixth column of Alarm at 5,000 rows.
threads  One thread against two.
cache    Ten values of alpha through one FitCache, against the slowest fit without it.

Times are the best of two to five runs, on one thread unless stated, after compilation. "One pass"
is the time to sum the input, which no method can beat. Memory is the peak beyond the input, as
tracemalloc sees it. R peers run by MBSELECT_BNLEARN_RSCRIPT and MBSELECT_PRAZNIK_RSCRIPT, or else
by Rscript; those that are not installed are named and left out.
"""

import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mbselect import FitCache, IPCMBSelector, JMISelector, MarkovBlanketSelector, STMBSelector

from .common import MissingData, add_subset, make_parser, positive, with_progress
from .networks import load_sample
from .planted import as_frame, best_time, measure, planted
from .report import markdown, write
from .speed_peers import pycausalfs_searches, time_r_peer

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


def frames(shrink: int) -> Records:
    """Time default STMB on frames."""
    records = []
    for shape in with_progress(SHAPES[:2]):
        X, y, members = _planted(shape, shrink)
        for kind in ("categorical", "mixed", "continuous"):
            row = measure(STMBSelector(), as_frame(X, kind), y, members)
            records.append({"data": f"{_name(X)}, {kind}", "method": "STMB", **row})
    return records


def alarm(shrink: int) -> Records:
    """Time the paper's two algorithms beside pyCausalFS's."""
    try:
        data = load_sample("alarm", 5000, 1).iloc[::shrink]
    except MissingData as missing:
        print(missing, file=sys.stderr)
        return []
    targets, theirs, records = range(0, data.shape[1], 6), pycausalfs_searches(), []
    if not theirs:
        print("pyCausalFS is not installed", file=sys.stderr)
    tables = [(data.drop(columns=data.columns[at]), data.iloc[:, at]) for at in targets]
    for name, selector in with_progress([("STMB", STMBSelector()), ("IPCMB", IPCMBSelector())]):
        ours = sum(best_time(partial(selector.fit, X, y))[0] for X, y in tables)
        records.append({"data": "Alarm", "method": name, "seconds": ours})
        if theirs:
            start = time.perf_counter()
            for at in targets:
                theirs[name](data.set_axis(map(str, range(data.shape[1])), axis=1), at, 0.01)
            seconds = time.perf_counter() - start
            records[-1]["speed-up"] = seconds / ours
            records.append({"data": "Alarm", "method": f"pyCausalFS {name}", "seconds": seconds})
    return records


def threads(shrink: int) -> Records:
    """Time two threads against one."""
    records = []
    cases = [("STMB", SHAPES[1], ""), ("STMB", SHAPES[1], "continuous"), ("STMB", SHAPES[2], "")]
    for name, shape, kind in with_progress(
        [*cases, ("IAMB", SHAPES[2], ""), ("JMI", JMI_SHAPE, "")]
    ):
        X, y, _ = _planted(shape, shrink)
        X = as_frame(X, kind) if kind else X
        one, two = (best_time(partial(OURS[name](n_jobs=n).fit, X, y))[0] for n in (1, 2))
        data = f"{_name(X)} {kind}".strip()
        records.append({"data": data, "method": name, "seconds": two, "speed-up": one / two})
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


PARTS = {part.__name__: part for part in (shapes, frames, alarm, threads, cache)}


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
    write(arguments.output, "speed", pd.concat(tables, names=["part"]).reset_index(0), sections)


if __name__ == "__main__":
    main()
