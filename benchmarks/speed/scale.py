"""Time and memory on very large inputs, and what starting up costs.

large    10,000,000 x 100 in int8, and a sparse 100,000 x 100,000 with 5 million entries.
startup  Fresh processes: the import, the first fit ever, and the first fit of a later process. Then
         the README's first example as a whole process, with nothing compiled and once more.

Memory is the peak beyond the input, as tracemalloc sees it.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mbselect import STMBSelector

from ..common import add_subset, make_parser, positive, with_progress
from ..data.planted import measure, planted
from ..report import markdown, write

Records = list[dict[str, Any]]

README = Path(__file__).parents[2] / "README.md"

_FIRST_FIT = """
import sys, time, numpy as np, sklearn.feature_selection
start = time.perf_counter()
import mbselect
imported = time.perf_counter()
X = np.random.default_rng(0).normal(size=(1000, 20))
y = X[:, :3].sum(axis=1) > 0
getattr(mbselect, sys.argv[1])().fit(X if sys.argv[2] == "continuous" else (X > 0).astype(int), y)
print(imported - start, time.perf_counter() - imported)
"""


def large(shrink: int) -> Records:
    """Fit the two largest inputs."""
    X, y, members = planted(10_000_000 // shrink, 100, np.int8)
    dense = {"data": f"{len(X):,} x 100", "input MB": X.nbytes / 1e6}
    dense |= measure(STMBSelector(), X, y, members)

    size = 100_000 // shrink
    columns, y, members = planted(size, 8)
    rng = np.random.default_rng(0)
    places = rng.integers(0, size - 8, (2, 5_000_000 // shrink - np.count_nonzero(columns)))
    noise = sparse.coo_matrix((rng.random(places.shape[1]), tuple(places)), (size, size - 8))
    matrix = sparse.hstack([sparse.coo_matrix(columns), noise], format="csr")
    stored = sum(part.nbytes for part in (matrix.data, matrix.indices, matrix.indptr))
    row = {"data": f"{size:,} x {size:,}, sparse", "input MB": stored / 1e6}
    return [dense, row | measure(STMBSelector(), matrix, y, members)]


def startup(shrink: int) -> Records:
    """Run each first fit twice, with a compilation cache that starts empty."""
    records = []
    cases = [("STMBSelector", "categorical"), ("STMBSelector", "continuous")]
    for case in with_progress([*cases, ("MarkovBlanketSelector", "categorical")]):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", _FIRST_FIT, *case]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            cold, warm = (subprocess.check_output(command, env=environment).split() for _ in "12")
        times = {"import": warm[0], "first fit ever": cold[1], "first fit later": warm[1]}
        records.append({"data": ", ".join(case)} | {key: float(s) for key, s in times.items()})
    cold, warm = time_processes(readme_example())
    return [*records, {"data": "README example", "whole, first ever": cold, "whole, later": warm}]


def readme_example() -> str:
    """Return the README's first block of Python."""
    text = README.read_text(encoding="utf-8")
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[0]


def time_processes(code: str) -> list[float]:
    """Time two whole processes that run `code`, the first with nothing compiled."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        for _ in range(2):
            start = time.perf_counter()
            subprocess.check_output([sys.executable, "-c", code], env=environment)
            times.append(time.perf_counter() - start)
    return times


PARTS = {part.__name__: part for part in (large, startup)}


def main(argv: Sequence[str] | None = None) -> None:
    """Run the chosen parts."""
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", PARTS)
    parser.add_argument("--shrink", type=positive, default=1, help="divide the sizes by this")
    arguments = parser.parse_args(argv)
    tables = {part: pd.DataFrame(PARTS[part](arguments.shrink)) for part in arguments.parts}
    sections = {part: markdown(table.set_index("data"), ".2f") for part, table in tables.items()}
    write(arguments.output, "scale", pd.concat(tables, names=["part"]).reset_index(0), sections)


if __name__ == "__main__":
    main()
