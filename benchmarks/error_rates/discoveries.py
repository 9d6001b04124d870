"""False discoveries beside knockpy and IPSS, and how far the probabilities can be believed.

rates        The designs of `data.designs`, at a rate of 0.1: the share of the picks that are
             false, and the share of the truth that is found. The peers get the same draws, with
             standardised columns, on the designs that they take. Times are CPU seconds on one
             thread, after an untimed fit that compiles.
reliability  The share of true members among the columns in each range of probability. The systems
             are those of `data.systems`, at 400 and 2,000 rows and 50 and 200 columns. The
             networks are Alarm, Child, Hailfinder, Insurance and Hepar2 at 500 and 5,000 rows, with
             each column as the target; they need MBSELECT_DATA.
seeds        The Jaccard overlap of the selections under two values of ``random_state``, on the
             first training split of the twelve and the held-out tables.

The peers run by MBSELECT_PEERS_PYTHON, an environment with knockpy and ipss; without it they are
left out. The real tables need the extra ``benchmarks``.
"""

import sys
import time
import warnings
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from mbselect import FitCache, MarkovBlanketSelector
from mbselect.exceptions import EmptyBlanketWarning

from ..common import add_subset, make_parser, seed_range, with_progress
from ..data.designs import DESIGNS, SHARED, make_study
from ..data.mixed_tables import HELD_OUT, TWELVE, splits
from ..data.networks import load_case
from ..data.systems import FAMILIES, make_system
from ..peers.discoveries import PEERS, ask_peer, peers_python
from ..report import markdown, spread, with_mean, write

Records = list[dict[str, Any]]

RATE = 0.1
OURS = "fdr=0.1"
EDGES = (0, 0.05, 0.2, 0.5, 0.9, 1)
NETWORKS = ("alarm", "child", "hailfinder", "insurance", "hepar2")
PARTS = ("rates", "reliability", "seeds")


def errors(found: Collection[Hashable], true: Collection[Hashable]) -> dict[str, float]:
    """Return the share of the picks that are false, 0 if none, and that of the truth found."""
    hits = len(set(found) & set(true))
    return {"false": 1 - hits / len(found) if found else 0.0, "found": hits / len(true)}


def rates(design: str, seeds: range, peers: Sequence[str]) -> Records:
    """Score and time each method on each seed's study."""
    records = []
    for seed in seeds:
        X, y, true, metadata = make_study(design, seed)
        for _ in range(2 if seed == seeds[0] else 1):
            start = time.process_time()
            selector = MarkovBlanketSelector(fdr=RATE).fit(X, y, **metadata)
        answers = {OURS: (selector.blanket_.members, time.process_time() - start)}
        for peer in peers if design in SHARED else ():
            picks, seconds = ask_peer(peer, X, y, RATE)
            answers[peer] = tuple(X.columns[picks]), seconds
        records += [
            {"design": design, "seed": seed, "method": name, "seconds": spent} | errors(found, true)
            for name, (found, spent) in answers.items()
        ]
    return records


def summarise_rates(records: pd.DataFrame) -> dict[str, str]:
    """Lay out the designs that all methods took, and then the others."""
    sections = {}
    for is_shared, own in records.groupby(records["design"].isin(SHARED), sort=False):
        title = "numbers" if is_shared else "other rows and targets"
        for measure in ("false", "found"):
            table = with_mean(spread(own, "design", "method", measure))
            sections[f"{title}: {measure}"] = markdown(table)
        times = spread(own, "design", "method", "seconds")
        times.loc["geometric mean"] = times.apply(gmean)
        sections[f"{title}: seconds"] = markdown(times)
    return sections


def _systems(seeds: range) -> Iterator[tuple[Any, Any, Collection[int]]]:
    for family, n_rows, n_columns, seed in product(FAMILIES, (400, 2000), (50, 200), seeds):
        system = make_system(family, n_columns, seed, n_rows)
        yield system.X, system.y, system.members


def _networks() -> Iterator[tuple[Any, Any, Collection[int]]]:
    for name, n_rows in product(NETWORKS, (500, 5000)):
        data, blankets = load_case(name, n_rows)
        for target in data.columns[data.nunique() > 1]:
            X = data.drop(columns=target)
            yield X, data[target], X.columns.get_indexer(list(blankets[target])).tolist()


def reliability(data: str, seeds: range) -> Records:
    """Count the true members in each range of probability."""
    parts = []
    for X, y, members in _systems(seeds) if data == "systems" else _networks():
        probabilities = MarkovBlanketSelector().fit(X, y).probabilities_
        is_true = np.isin(np.arange(X.shape[1]), list(members))
        parts.append(pd.DataFrame({"probability": probabilities, "true": is_true}))
    columns = pd.concat(parts)
    ranges = columns.groupby(pd.cut(columns["probability"], EDGES, include_lowest=True))
    return [
        {"data": data, "range": f"{max(key.left, 0):g} to {key.right:g}", "columns": len(own)}
        | own.mean().to_dict()
        for key, own in ranges
    ]


def draw_reliability(records: pd.DataFrame, path: Path) -> None:
    """Plot the share that is true against the mean probability."""
    figure = Figure(figsize=(4.2, 4), layout="constrained")
    ax = figure.subplots()
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1)
    for (data, own), marker in zip(records.groupby("data", sort=False), "os", strict=False):
        ax.plot(own["probability"], own["true"], marker=marker, label=data)
    ax.set(xlabel="mean probability", ylabel="share that is in the blanket")
    ax.legend(frameon=False)
    figure.savefig(path, dpi=90)


def overlaps(table: str) -> dict[str, Any]:
    """Compare two seeds' blankets, their selections, and their picks at the rate."""
    X, y, _, _ = next(splits(table))
    picks, cache = [], FitCache()
    for seed in (0, 1):
        selector = MarkovBlanketSelector(random_state=seed, cache=cache).fit(X, y)
        own = {"blanket_": selector.blanket_.members, "support_": selector.get_feature_names_out()}
        picks.append(own | {OURS: selector.set_params(fdr=RATE).fit(X, y).blanket_.members})
    pairs = {key: (set(picks[0][key]), set(picks[1][key])) for key in picks[0]}
    return {"table": table} | {
        key: len(a & b) / len(a | b) if a | b else 1.0 for key, (a, b) in pairs.items()
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    add_subset(parser, "--designs", DESIGNS)
    add_subset(parser, "--peers", PEERS)
    add_subset(parser, "--data", ("systems", "networks"))
    add_subset(parser, "--tables", TWELVE | HELD_OUT)
    parser.add_argument(
        "--seeds", type=seed_range, default=range(100, 120), help="default: 100-119"
    )
    options = parser.parse_args(arguments)
    if "rates" in options.parts and not peers_python():
        print("MBSELECT_PEERS_PYTHON is not set, so the peers are left out", file=sys.stderr)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", EmptyBlanketWarning)
        if "rates" in options.parts:
            peers = options.peers if peers_python() else []
            cases = with_progress(options.designs)
            records = pd.DataFrame(row for at in cases for row in rates(at, options.seeds, peers))
            write(options.output, "discoveries", records, summarise_rates(records))
        if "reliability" in options.parts:
            cases = with_progress(options.data)
            records = pd.DataFrame(
                row for at in cases for row in reliability(at, options.seeds[:5])
            )
            table = markdown(records.set_index(["data", "range"]), {"columns": ".0f"})
            write(options.output, "reliability", records, {"reliability": table})
            draw_reliability(records, options.output / "reliability.png")
        if "seeds" in options.parts:
            records = pd.DataFrame(map(overlaps, with_progress(options.tables)))
            table = markdown(with_mean(records.set_index("table")))
            write(options.output, "seeds", records, {"overlap of two seeds": table})


if __name__ == "__main__":
    main()
