"""Whole fits on continuous columns, beside abess and one fit of LightGBM in the same run.

The columns are standard normal, and each then gains half of the one before. Ten evenly spaced ones
have weights from 0.5 to 1, and the noise's deviation is 1.5. The binary target is y > 0.

shapes   Five shapes, for both targets. abess tries up to 30 columns. "One pass" sums the input.
threads  One thread against two, on the longest shape.
growth   Ten times the rows, and ten times the columns.
levels   10,000 x 40 with eight categories, of 90 levels and of 900; none, two or four matter.
groups   300,000 x 40, without groups and with 30,000, 1,000 or 30 that share noise.
members  3,000 x 200, of which 100 matter: plain, with sampling weights and with survival times.

Times are the best of two to five runs on one thread, after compilation; a peer that takes over ten
seconds runs once. Memory is the peak beyond the input, as tracemalloc sees it. This needs the extra
``benchmarks``.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector, STMBSelector

from ..common import add_subset, make_parser, positive, with_progress
from ..data.planted import best_time, peak_megabytes
from ..report import markdown, write

Records = list[dict[str, Any]]

SHAPES = [(2_000, 200), (100_000, 100), (1_000_000, 50), (5_000, 5_000), (500, 20_000)]
GROWTH = [
    ((10_000, 100), (100_000, 100)),
    ((2_000, 200), (2_000, 2_000)),
    ((500, 2_000), (500, 20_000)),
]
TARGETS, PEERS = ("number", "binary"), ("abess", "LightGBM")
_N_MEMBERS, _LONG_SECONDS = 10, 10


def draw(shape: tuple[int, int], target: str, shrink: int = 1) -> tuple[Any, Any, set[int]]:
    """Return columns, their target and its true blanket."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(max(shape[0] // shrink, 500), max(shape[1] // shrink, 30)))
    X[:, 1:] += 0.5 * X[:, :-1]
    members = np.linspace(0, X.shape[1] - 1, _N_MEMBERS).astype(int)
    y = rng.normal(X[:, members] @ np.linspace(0.5, 1, _N_MEMBERS), 1.5)
    return X, y if target == "number" else (y > 0).astype(int), set(members.tolist())


def _peer(name: str, target: str) -> Any:
    if name == "abess":
        import abess

        kind = abess.LinearRegression if target == "number" else abess.LogisticRegression
        return kind(support_size=range(31), thread=1)
    import lightgbm

    kind = lightgbm.LGBMRegressor if target == "number" else lightgbm.LGBMClassifier
    return kind(n_jobs=1, verbosity=-1)


def _peer_seconds(fit: Callable[[], Any]) -> float:
    start = time.perf_counter()
    fit()
    seconds = time.perf_counter() - start
    return seconds if seconds > _LONG_SECONDS else min(seconds, best_time(fit)[0])


def _name(X: Any) -> str:
    return f"{X.shape[0]:,} x {X.shape[1]:,}"


def shapes(options: Any) -> Records:
    """Time the default and STMB beside the peers."""
    records = []
    for target, shape in with_progress(list(product(options.targets, SHAPES))):
        X, y, members = draw(shape, target, options.shrink)
        seconds, fitted = best_time(fit := partial(MarkovBlanketSelector().fit, X, y))
        peers = {
            name: _peer_seconds(partial(_peer(name, target).fit, X, y)) for name in options.peers
        }
        records.append(
            {"data": f"{_name(X)}, {target}", "one pass": best_time(X.sum)[0], "default": seconds}
            | {"STMB": best_time(partial(STMBSelector().fit, X, y))[0]}
            | peers
            | {"speed-up": min(peers.values(), default=np.nan) / seconds}
            | {"wrong": len(members ^ set(fitted.blanket_.members)), "MB": peak_megabytes(fit)}
        )
    return [
        *records,
        {"data": "geometric mean", "speed-up": gmean([at["speed-up"] for at in records])},
    ]


def threads(options: Any) -> Records:
    """Time the default on one thread and on two."""
    X, y, _ = draw(max(SHAPES), "number", options.shrink)
    one, two = (best_time(partial(MarkovBlanketSelector(n_jobs=n).fit, X, y))[0] for n in (1, 2))
    return [{"data": _name(X), "one thread": one, "two threads": two, "speed-up": one / two}]


def growth(options: Any) -> Records:
    """Compare each table's time and memory with those of one that is ten times as large."""
    records = []
    for pair in with_progress(GROWTH):
        tables = [draw(shape, "number", options.shrink)[:2] for shape in pair]
        fits = [partial(MarkovBlanketSelector().fit, *table) for table in tables]
        small, large = ((best_time(fit)[0], peak_megabytes(fit)) for fit in fits)
        ratios = dict(zip(("time", "memory"), np.divide(large, small).tolist(), strict=True))
        records.append({"data": " to ".join(_name(X) for X, _ in tables)} | ratios)
    return records


def _with_categories(n_levels: int, n_used: int, shrink: int) -> Callable[[], Any]:
    X, y, _ = draw((10_000, 32), "number", shrink)
    rng = np.random.default_rng(1)
    codes = rng.integers(max(n_levels // shrink, 2), size=(8, len(y)))
    y += sum(rng.normal(size=n_levels)[own] for own in codes[:n_used])
    selector = MarkovBlanketSelector(categorical_features=list(range(8)))
    return partial(selector.fit, np.column_stack([*codes, X]), y)


def levels(options: Any) -> Records:
    """Time tables whose categories have ten times the levels."""
    records = []
    for n_used in with_progress([0, 2, 4]):
        few, many = (best_time(_with_categories(n, n_used, options.shrink))[0] for n in (90, 900))
        records.append({"data": f"{n_used} matter", "90": few, "900": many, "ratio": many / few})
    return records


def groups(options: Any) -> Records:
    """Time one table with its groups and without."""
    records, rng = [], np.random.default_rng(1)
    for n_groups in with_progress([30_000, 1_000, 30]):
        X, _, members = draw((300_000, 40), "number", options.shrink)
        labels = rng.integers(n_groups, size=len(X))
        X += rng.normal(size=(n_groups, X.shape[1]))[labels] / 2
        y = rng.normal(X[:, sorted(members)].sum(axis=1) + rng.normal(size=n_groups)[labels], 1.5)
        fit = partial(MarkovBlanketSelector().fit, X, y)
        plain, grouped = (best_time(partial(fit, groups=own))[0] for own in (None, labels))
        times = {"without": plain, "with": grouped, "ratio": grouped / plain}
        records.append({"data": f"{n_groups:,} groups"} | times)
    return records


def members(options: Any) -> Records:
    """Time a blanket of 100 with sampling weights and with survival times, beside a plain one."""
    rng, size = np.random.default_rng(0), max(100 // options.shrink, 5)
    X = rng.normal(size=(3_000, 2 * size))
    signal, fit = X[:, :size].sum(axis=1) / 4, MarkovBlanketSelector().fit
    y, weights = rng.normal(signal), rng.lognormal(0, 0.5, len(X))
    death, leaving = rng.exponential(np.exp(-signal)), rng.exponential(3, len(X))
    times = np.rec.fromarrays([death < leaving, np.minimum(death, leaving)], names="event,time")
    plain = best_time(partial(fit, X, y))[0]
    fits = {"weights": partial(fit, X, y, weights), "survival": partial(fit, X, times)}
    return [{"data": name, "ratio": best_time(own)[0] / plain} for name, own in fits.items()]


PARTS = {part.__name__: part for part in (shapes, threads, growth, levels, groups, members)}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    add_subset(parser, "--targets", TARGETS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: both")
    parser.add_argument("--shrink", type=positive, default=1, help="divide the sizes by this")
    options = parser.parse_args(arguments)
    for part in options.parts:
        with threadpool_limits(1):
            records = pd.DataFrame(PARTS[part](options))
        table = markdown(records.set_index("data"), ".3g")
        write(options.output, f"continuous_{part}", records, {part: table})


if __name__ == "__main__":
    main()
