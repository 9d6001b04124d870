"""Fit on Parquet data several times the memory of two Dask workers, and again losing one.

Run ``python -m benchmarks.speed.cluster``. The table is also fitted in memory, for comparison.
"""

import argparse
import logging
import os
import signal
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, SchedulerPlugin

from benchmarks.report import markdown
from mbselect import MarkovBlanketSelector

PLANTED = ("x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7")
_ROWS_PER_FILE = 100_000
_LOSS_AT_PASS = 5


def draw(n_rows: int, n_columns: int, n_real: int, seed: int) -> pd.DataFrame:
    """Draw three-level columns: four parents of y, two children, two spouses, and noise.

    The last `n_real` noise columns are real-valued, and so is then the first parent.
    """
    random = np.random.default_rng(seed)
    columns = list(random.integers(0, 3, (n_columns, n_rows)))
    for at in [0, *range(n_columns - n_real, n_columns)] if n_real else []:
        columns[at] = random.normal(1, 1, n_rows)
    y = (sum(columns[:4]) + random.normal(0, 2, n_rows) > 4).astype(np.int64)
    for child, spouse in ((4, 6), (5, 7)):
        columns[child] = np.digitize(y + columns[spouse] + random.normal(size=n_rows), [1, 2])
    return pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)} | {"y": y})


class Meter(SchedulerPlugin):
    """Counts passes, each of which reaches the scheduler as one graph; can end a worker at one."""

    def __init__(self, doomed_process: int | None) -> None:
        self.doomed_process, self.passes = doomed_process, 0

    def update_graph(self, scheduler: object, **_: object) -> None:
        self.passes += 1
        if self.doomed_process and self.passes == _LOSS_AT_PASS:
            os.kill(self.doomed_process, signal.SIGTERM)


def fit_on_cluster(folder: Path, algorithm: str, limit: int, loses_worker: bool) -> dict:
    """Start two worker processes on the loopback interface, and fit on the files in `folder`."""
    with Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=limit,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    ) as client:
        before = set(client.run(os.getpid).values())
        meter = Meter(min(before) if loses_worker else None)
        client.cluster.scheduler.add_plugin(meter)
        table, start = dd.read_parquet(folder), time.perf_counter()
        selector = MarkovBlanketSelector(algorithm=algorithm)
        selector.fit(table.drop(columns="y"), table["y"])
        seconds = time.perf_counter() - start
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return {
            "members": selector.blanket_.members,
            "tests": selector.n_tests_,
            "passes": meter.passes,
            "workers lost": len(before - set(client.run(os.getpid).values())),
            # What a lost worker had sent is lost with it.
            "MB sent by workers": np.nan if loses_worker else sum(sent.values()) / 1e6,
            "seconds": seconds,
        }


def measure(options: argparse.Namespace) -> dict[str, dict]:
    """Write one table, then fit it in memory, on a cluster, and on one that loses a worker."""
    with tempfile.TemporaryDirectory() as name:
        folder, parts = Path(name), []
        for number in range(options.files):
            part = draw(_ROWS_PER_FILE, options.columns, options.real, number)
            part.to_parquet(folder / f"{number:05}.parquet")
            parts.append(part.astype(dict.fromkeys(part.select_dtypes(int), np.int8)))
        table = pd.concat(parts, ignore_index=True)
        del parts
        target, start = table.pop("y"), time.perf_counter()
        local = MarkovBlanketSelector(algorithm=options.algorithm).fit(table, target)
        runs = {
            "in memory": {
                "members": local.blanket_.members,
                "tests": local.n_tests_,
                "seconds": time.perf_counter() - start,
            }
        }
        del table
        for run, loses_worker in (("cluster", False), ("cluster, a worker lost", True)):
            print(f"Fitting: {run}", flush=True)
            runs[run] = fit_on_cluster(
                folder, options.algorithm, options.limit * 10**6, loses_worker
            )
        on_disk = sum(path.stat().st_size for path in folder.iterdir())
    print(f"{on_disk / 1e6:.0f} MB of Parquet", flush=True)
    for run in runs.values():
        members = run.pop("members")
        run.update(
            {"as in memory": members == local.blanket_.members, "planted": members == PLANTED}
        )
    return runs


def main() -> None:
    """Print the comparison, and fail if a blanket differs from the one found in memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=150, help="of 100,000 rows each")
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--limit", type=int, default=1000, help="each worker's memory, in MB")
    parser.add_argument("--real", type=int, default=0, help="how many noise columns are real")
    parser.add_argument("--algorithm", default="auto")
    options = parser.parse_args()
    n_rows = options.files * _ROWS_PER_FILE
    size = 8 * n_rows * (options.columns + 1) / 1e6
    print(
        f"{n_rows:,} rows, {size:.0f} MB once read; two workers of {options.limit} MB", flush=True
    )
    runs = pd.DataFrame.from_dict(measure(options), orient="index").rename_axis("run")
    print(markdown(runs, {"seconds": ".0f", "MB sent by workers": ".1f"}))
    if not runs["as in memory"].all():
        raise SystemExit("A blanket differs from the one found in memory.")


if __name__ == "__main__":
    main()
