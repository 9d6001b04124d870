"""mbselect beside its peers. Those that are not installed are named, and left out.

published   Distance to the true blanket, over every node as target, on samples 1 to 3 of four
            networks (Tsamardinos et al. 2006). The peers' figures were recorded with bnlearn 5.1
            and pyAgrum 3.3; --live runs them again.
others      The same on one seeded sample of each of seven more networks, at 1,000 and 5,000 rows,
            with the peers run here. A peer that passes the time limit has no figure.
time        All blankets of Alarm at 5,000 rows beside pyAgrum's MIIC, each on one thread, in turn,
            after a warm-up. Ours includes encoding; MIIC's leaves out reading the table.
prediction  Error on the ten tables over stratified 50/50 splits, with selection inside each, under
            3-NN, logistic regression and gradient boosting. JMI and SelectKBest keep as many
            columns as MarkovBlanketSelector. The peers other than JMI select from standardised
            numbers and one-hot text, and keep a column if they keep any of its levels.

Ours run with their defaults, and samples are passed as integer codes. IAMB has alpha 0.01, and BDe
an imaginary sample of one row. bnlearn is run by MBSELECT_BNLEARN_RSCRIPT, or else by Rscript.
Peers' answers are kept in OUTPUT/peer-cache, so a second run repeats only ours; delete the folder
after upgrading a peer.
"""

import argparse
import time
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from mbselect import JMISelector, MarkovBlanketSelector, find_all_blankets, find_blanket
from mbselect._comparison import ALL_COLUMNS, SizedLike, compare

from . import selector_peers
from .blanket_peers import MIIC, PROGRAMS, NoAnswer, is_installed, peer_blankets
from .common import add_subset, make_parser, mean_distance, positive, with_progress
from .networks import OTHERS, PUBLISHED, load_case
from .prediction import columns_table, error_table, failure_notes, score_records
from .report import markdown, spread, with_mean, write
from .selector_peers import OnNumbers
from .tables import LARGE, TABLES, load_table

CELL = ["network", "rows"]
RECORDED_SAMPLES = 3
RECORDED = {  # in the order of PROGRAMS
    ("alarm", 500): (0.407, 0.476, 0.439, 0.270, 0.453, 0.185),
    ("alarm", 1000): (0.316, 0.339, 0.281, 0.228, 0.336, 0.127),
    ("alarm", 5000): (0.228, 0.189, 0.132, 0.120, 0.179, 0.054),
    ("child", 500): (0.237, 0.291, 0.304, 0.235, 0.251, 0.178),
    ("child", 1000): (0.231, 0.200, 0.218, 0.110, 0.110, 0.087),
    ("child", 5000): (0.112, 0.098, 0.084, 0.000, 0.000, 0.025),
    ("hailfinder", 500): (0.417, 0.419, 0.430, 0.607, 0.542, 0.460),
    ("hailfinder", 1000): (0.373, 0.347, 0.361, 0.449, 0.420, 0.470),
    ("hailfinder", 5000): (0.289, 0.270, 0.262, 0.285, 0.262, 0.464),
    ("child10", 500): (0.473, 0.398, 0.401, 0.339, 0.295, 0.561),
    ("child10", 5000): (0.362, 0.138, 0.137, 0.158, 0.155, 0.182),
}
MODELS = {
    "3-NN": KNeighborsClassifier(3),
    "logistic regression": LogisticRegression(max_iter=1000),
    "gradient boosting": HistGradientBoostingClassifier(random_state=0),
}

Record = dict[str, object]


def score_blankets(
    network: str, n_rows: int, version: int, live: bool, options: argparse.Namespace
) -> Iterator[Record]:
    """Score our two calls on one sample, and the peers too if they are run `live`."""
    data, truth = load_case(network, n_rows, version)
    case: Record = {"network": network, "rows": n_rows, "sample": version}
    found = {column: blanket.members for column, blanket in find_all_blankets(data).items()}
    yield case | {"method": "find_all_blankets", "distance": mean_distance(found, truth)}
    if not options.skip_single:
        found = dict.fromkeys(data, ())  # a constant column cannot be a target
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*may be leakage")  # some nodes are deterministic
            for name in data.columns[data.nunique() > 1]:
                found[name] = find_blanket(data, name).members
        yield case | {"method": "find_blanket", "distance": mean_distance(found, truth)}
    for peer in PROGRAMS if live else ():
        try:
            found = peer_blankets(peer, data, options.time_limit, cache_folder(options))
            yield case | {"method": peer, "distance": mean_distance(found, truth)}
        except NoAnswer as reason:
            yield case | {"method": peer, "distance": np.nan, "note": str(reason)}


def compare_blankets(part: str, options: argparse.Namespace) -> None:
    """Run the part on the published samples, or that on the other networks."""
    if part == "published":
        cells, n_samples = list(RECORDED), options.samples
    else:
        cells, n_samples = list(product(OTHERS, (1000, 5000))), 1
    cells = [(name, n) for name, n in cells if name in options.networks and n in options.rows]
    if not cells:
        return
    live = part == "others" or options.live or n_samples != RECORDED_SAMPLES
    cases = with_progress([(*cell, k) for cell in cells for k in range(1, n_samples + 1)])
    rows = [row for case in cases for row in score_blankets(*case, live, options)]
    if not live:
        rows += [
            {"network": name, "rows": n, "method": peer, "distance": figure}
            for name, n in cells
            for peer, figure in zip(PROGRAMS, RECORDED[name, n], strict=True)
        ]
    records = pd.DataFrame(rows, columns=[*CELL, "sample", "method", "distance", "note"])
    table = spread(records, CELL, "method", "distance")
    table["best peer"] = table[list(PROGRAMS)].min(axis=1)
    table["find_all_blankets less best peer"] = table["find_all_blankets"] - table["best peer"]
    notes = [f"The peers' figures are {'from this machine' if live else 'recorded'}."]
    for (peer, note), failed in records.groupby(["method", "note"]):
        where = dict.fromkeys(f"{name} {n}" for name, n in failed[CELL].itertuples(index=False))
        notes.append(f"{peer}: {note} ({', '.join(where)}).")
    text = "\n".join([markdown(with_mean(table)), "", *notes])
    write(options.output, f"peers_{part}", records, {f"Distance, {part}": text})


def compare_time(options: argparse.Namespace) -> None:
    """Time all of Alarm's blankets."""
    data, _ = load_case("alarm", 5000)
    rows = []
    for repeat in with_progress(range(1 + options.repeats)):
        calls = {"find_all_blankets": lambda: find_all_blankets(data)}
        if is_installed(MIIC):
            import pyagrum

            learner = pyagrum.BNLearner(data)
            learner.setNumberOfThreads(1)
            learner.useMIIC()
            learner.useNMLCorrection()
            calls[MIIC] = learner.learnDAG
        for method, call in calls.items():
            start = time.perf_counter()
            call()
            rows.append(
                {"method": method, "repeat": repeat, "seconds": time.perf_counter() - start}
            )
    records = pd.DataFrame(rows).query("repeat > 0")
    text = markdown(records.groupby("method")["seconds"].agg(["median", "min", "max"]))
    text += "" if is_installed(MIIC) else f"\n\n{MIIC}: not installed."
    write(options.output, "peers_time", records, {"Seconds for all of Alarm, 5,000 rows": text})


def compare_prediction(options: argparse.Namespace) -> None:
    """Compare selectors by the error of three models."""
    ours = {
        "MarkovBlanketSelector": MarkovBlanketSelector(),
        "JMI": SizedLike(("MarkovBlanketSelector",), JMISelector()),
        "SelectKBest": SizedLike(("MarkovBlanketSelector",), OnNumbers(selector_peers.k_best)),
    }
    peers = {"RFECV": OnNumbers(selector_peers.rfecv), "L1": OnNumbers(selector_peers.l1)}
    if find_spec("boruta"):
        peers["Boruta"] = OnNumbers(selector_peers.boruta)
    remembered, rows = Memory(cache_folder(options), verbose=0).cache(_score_peer), []
    for table in with_progress(options.tables):
        X, y = load_table(table)
        n_splits = options.large_splits if table in LARGE else options.splits
        rows += score_records(compare(X, y, n_splits, ours, models=MODELS), table=table)
        for name, selector in (peers | {ALL_COLUMNS: None}).items():
            rows += remembered(table, X.shape, n_splits, name, selector, MODELS)
    records, sections = pd.DataFrame(rows), {}
    for model, part in records.groupby("model", sort=False):
        sections[f"Error under {model}, %"] = markdown(error_table(part))
    notes = failure_notes(records) + ("" if "Boruta" in peers else "\nBoruta: not installed.")
    sections["Columns kept"] = f"{columns_table(records)}\n\n{notes}"
    seconds = with_mean(spread(records, "table", "selector", "seconds").drop(columns=ALL_COLUMNS))
    sections["Median seconds to select"] = markdown(seconds)
    write(options.output, "peers_prediction", records, sections)


def _score_peer(
    table: str, shape: tuple[int, int], n_splits: int, name: str, selector: object, models: dict
) -> list[Record]:
    """Score one peer. The `shape` tells the two sources of a table apart in the cache's key."""
    scores = compare(*load_table(table), n_splits, {name: selector}, models=models)
    return score_records(scores, table=table)


def cache_folder(options: argparse.Namespace) -> Path:
    """Return where the peers' answers are kept."""
    return options.output / "peer-cache"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ("published", "others", "time", "prediction"))
    add_subset(parser, "--networks", (*PUBLISHED, *OTHERS))
    add_subset(parser, "--tables", TABLES)
    parser.add_argument(
        "--rows", type=int, nargs="+", choices=(500, 1000, 5000), default=(500, 1000, 5000)
    )
    parser.add_argument(
        "--samples", type=positive, choices=range(1, 11), default=RECORDED_SAMPLES,
        help="any number but 3 implies --live",
    )  # fmt: skip
    parser.add_argument(
        "--live", action="store_true", help="run the peers on the published samples"
    )
    parser.add_argument("--skip-single", action="store_true", help="leave out find_blanket")
    parser.add_argument(
        "--time-limit", type=positive, default=120, help="seconds for one peer's run"
    )
    parser.add_argument("--repeats", type=positive, default=7, help="of the timing")
    parser.add_argument("--splits", type=positive, default=10, help="for the small tables")
    parser.add_argument("--large-splits", type=positive, default=3, help="for the large tables")
    options = parser.parse_args(arguments)
    for part in options.parts:
        if part == "time":
            compare_time(options)
        elif part == "prediction":
            compare_prediction(options)
        else:
            compare_blankets(part, options)


if __name__ == "__main__":
    main()
