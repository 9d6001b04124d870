"""Blankets in categorical networks, beside bnlearn and pyAgrum where those are installed.

published   Distance to the true blanket, over every node as target, on samples 1 to 3 of four
            networks (Tsamardinos et al. 2006). The peers' figures were recorded with bnlearn 5.1
            and pyAgrum 3.3; --live runs them again.
others      The same on one seeded sample of each of seven more networks, at 1,000 and 5,000 rows,
            with the peers run here. A peer that passes the time limit has no figure.

Ours run with their defaults, and samples are passed as integer codes. IAMB has alpha 0.01, and BDe
an imaginary sample of one row. bnlearn is run by MBSELECT_BNLEARN_RSCRIPT, or else by Rscript.
Peers' answers are kept in OUTPUT/peer-cache, so a second run repeats only ours; delete the folder
after upgrading a peer.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mbselect import find_all_blankets, find_blanket
from mbselect.exceptions import LeakageWarning

from ..common import add_subset, make_parser, mean_distance, positive, with_progress
from ..data.networks import OTHERS, PUBLISHED, load_case
from ..peers.categorical import PROGRAMS, NoAnswer, peer_blankets
from ..report import markdown, spread, with_mean, write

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
            warnings.simplefilter("ignore", LeakageWarning)  # some nodes are deterministic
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
    write(options.output, f"categorical_{part}", records, {f"Distance, {part}": text})


def cache_folder(options: argparse.Namespace) -> Path:
    """Return where the peers' answers are kept."""
    return options.output / "peer-cache"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ("published", "others"))
    add_subset(parser, "--networks", (*PUBLISHED, *OTHERS))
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
    options = parser.parse_args(arguments)
    for part in options.parts:
        compare_blankets(part, options)


if __name__ == "__main__":
    main()
