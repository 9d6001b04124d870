"""Time the peers on one thread. Loading their data is not timed. Each gives None if absent."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from mbselect._typing import Array

_SCRIPT = """
if (!requireNamespace("{package}", quietly = TRUE)) quit(status = 3)
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2]); p <- as.integer(arguments[3])
cells <- matrix(readBin(arguments[1], "integer", n * (p + 1), size = 1), n)
columns <- lapply(seq_len(p + 1), function(j) factor(cells[, j]))
d <- as.data.frame(columns, col.names = paste0("V", 0:p))
X <- d[-(p + 1)]; y <- d[[p + 1]]; target <- names(d)[p + 1]
seconds <- Inf
for (i in 1:2) seconds <- min(seconds, system.time(found <- {call})[["elapsed"]])
cat(seconds, {tests}, sub("V", "", found))
"""
_CALLS = {
    "bnlearn": (
        '{bnlearn::reset.test.counter(); bnlearn::learn.mb(d, target, "iamb", alpha = 0.01)}',
        "bnlearn::test.counter()",
    ),
    "praznik": ("names(praznik::JMI(X, y, k = 20, threads = 1)$selection)", "0"),
}


def time_r_peer(package: str, X: Array, y: Array, members: set[int]) -> dict[str, Any] | None:
    """Run bnlearn's IAMB or praznik's JMI, and keep the better of two times."""
    rscript = shutil.which(os.environ.get(f"MBSELECT_{package.upper()}_RSCRIPT", "Rscript"))
    if rscript is None:
        return None
    call, tests = _CALLS[package]
    with tempfile.TemporaryDirectory() as folder:
        script, cells = Path(folder, "peer.R"), Path(folder, "cells")
        script.write_text(_SCRIPT.format(package=package, call=call, tests=tests))
        np.column_stack([X.astype(np.int8), y.astype(np.int8)]).T.tofile(cells)
        command = [rscript, str(script), str(cells), *map(str, X.shape)]
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if run.returncode == 3:
        return None
    run.check_returncode()
    seconds, n_tests, *names = run.stdout.split()
    found = set(map(int, names))
    return {
        "seconds": float(seconds),
        "tests": int(float(n_tests)) or None,
        "members": len(found & members),
        "others": len(found - members),
    }
