"""Deep interactions among simulated genotypes (Urbanowicz and others 2018), beside Boruta.

Each design has up to three files. A multiplexer gets as many columns of noise as it has bits, and
the columns are shuffled. Boruta runs 50 rounds of a random forest of depth 5; it is left out where
the target is a number, on the widest table, and if it is not installed. Times are CPU seconds.
"""

import time
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mbselect import MarkovBlanketSelector

from ..common import add_subset, data_file, make_parser, with_progress
from ..peers.selectors import boruta
from ..report import markdown, spread, write

DESIGNS = (
    *("mux20", "mux37", "xor4", "wide10000", "three_way", "two_pairs_heterogeneous50"),
    *("core_n400_h0.2_edm1", "core_n800_h0.1_edm1", "classes9", "missing0.1", "mixed_columns"),
    "numeric_target0.5",
)
_NOT_FOR_BORUTA = ("wide10000", "numeric_target0.5")
_PUBLISHED = (
    "The files are published at https://github.com/EpistasisLab/rebate-benchmark. They are "
    "tab-separated, the target is Class, and the names of the noise columns begin with N."
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--designs", DESIGNS)
    parser.add_argument("--no-peers", action="store_true", help="leave Boruta out")
    options = parser.parse_args(arguments)
    folders = [data_file(f"rebate/{own}/01.tsv.gz", _PUBLISHED).parent for own in options.designs]
    records = []
    for path in with_progress([path for own in folders for path in sorted(own.glob("*.tsv.gz"))]):
        X, design, rng = pd.read_csv(path, sep="\t"), path.parent.name, np.random.default_rng(0)
        y, is_noise = X.pop("Class"), X.columns.str.startswith("N")
        if not is_noise.any():
            X = X.join(pd.DataFrame(rng.integers(0, 2, X.shape)).add_prefix("N"))
        X = X[rng.permutation(X.columns)]
        is_true = ~X.columns.str.startswith("N")
        methods = {"mbselect": lambda X, y: MarkovBlanketSelector().fit(X, y).get_support()}
        if find_spec("boruta") and not options.no_peers and design not in _NOT_FOR_BORUTA:
            methods["Boruta"] = lambda X, y: boruta(X.fillna(-1).to_numpy(), y.to_numpy())
        for method, select in methods.items():
            with threadpool_limits(1):
                start, kept = time.process_time(), select(X, y)
            records.append(
                {"design": design, "method": method, "seconds": time.process_time() - start}
                | {"found": kept[is_true].mean(), "others": kept[~is_true].sum()}
            )
    table = pd.DataFrame(records)
    titles = {"found": "Share of the true columns", "others": "Others kept", "seconds": "Seconds"}
    sections = {
        title: markdown(spread(table, "design", "method", value), ".2f")
        for value, title in titles.items()
    }
    write(options.output, "rebate", table, sections)


if __name__ == "__main__":
    main()
