"""Read a large CSV as the command line does, beside pandas.read_csv.

Each reading runs in a fresh process that has already imported the same libraries. The time is that
of the reading alone, and the memory is the process's peak; both are the least of the repeats. The
aim is at most 3 times pandas' in both, on plain numbers. The other tables show harder cases;
pandas leaves the mixed table's amounts and dates unread. Both readers may use every core, but
OMP_NUM_THREADS holds back only ours, so leave it unset. Needs the cli extra, and Linux or macOS.
"""

import argparse
import resource
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from mbselect._cli.arguments import make_parser
from mbselect._cli.reading import read_file

TABLES = ("numbers", "digits", "wide", "mixed")
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


def draw(table: str, n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Draw rows of one of the `TABLES`."""
    if table == "digits":
        frame = pd.DataFrame(random.integers(0, 10, (n_rows, 50)))
    else:
        n_columns = 2000 if table == "wide" else 20
        frame = pd.DataFrame(random.normal(size=(n_rows, n_columns)).round(6))
    frame = frame.add_prefix("x")
    if table == "mixed":
        frame["city"] = random.choice(["Lyon", "Nice", "Paris"], n_rows)
        frame["price"] = [
            f"USD {cents / 100:,.2f}" for cents in random.integers(10**6, size=n_rows)
        ]
        frame["day"] = np.datetime64("2020-01-01") + random.integers(2000, size=n_rows)
        frame["id"] = [f"c{number:x}" for number in random.integers(2**40, size=n_rows)]
    return frame.assign(y=random.integers(0, 2, n_rows))


def write(table: str, megabytes: float, path: Path) -> None:
    """Write fresh rows until the file has about the size asked for."""
    random = np.random.default_rng(0)
    row_bytes = len(draw(table, 100, random).to_csv(index=False, header=False)) / 100
    n_pieces = int(np.ceil(megabytes))
    n_rows = int(1e6 * megabytes / row_bytes / n_pieces)
    for piece in range(n_pieces):
        draw(table, n_rows, random).to_csv(path, mode="a", header=not piece, index=False)


def measure(reader: str, path: Path) -> tuple[float, float]:
    """Return the seconds that a reading takes, and this process's peak memory in MB."""
    flags = make_parser().parse_args(["select", str(path), "--target", "y"])
    start = time.perf_counter()
    pd.read_csv(path) if reader == "pandas" else read_file(flags)
    seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT / 1e6


def least(reader: str, path: Path, repeats: int) -> Any:
    """Return the least time and memory of several fresh processes."""
    results = []
    for _ in range(repeats):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results.append(process.submit(measure, reader, path).result())
    return np.min(results, axis=0)


def main(argv: Sequence[str] | None = None) -> None:
    """Print a Markdown table, with a row for each kind of file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=["numbers"])
    parser.add_argument("--megabytes", type=float, default=99)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args(argv)
    print(
        "| table | MB | seconds | pandas | ratio | peak MB | pandas | ratio |\n" + "|---" * 8 + "|"
    )
    for table in arguments.tables:
        with TemporaryDirectory() as folder:
            write(table, arguments.megabytes, path := Path(folder, "table.csv"))
            ours, theirs = (least(name, path, arguments.repeats) for name in ("mbselect", "pandas"))
            print(
                f"| {table} | {path.stat().st_size / 1e6:.0f} "
                f"| {ours[0]:.2f} | {theirs[0]:.2f} | {ours[0] / theirs[0]:.1f} "
                f"| {ours[1]:.0f} | {theirs[1]:.0f} | {ours[1] / theirs[1]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
