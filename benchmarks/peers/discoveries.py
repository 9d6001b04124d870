"""Run knockpy or IPSS on one study.

They need other versions of NumPy than we do, so this file is run as a script by the Python that
MBSELECT_PEERS_PYTHON names, and imports nothing of ours.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

PEERS = ("knockpy", "IPSS, lasso", "IPSS, trees")


def peers_python() -> str | None:
    """Return the Python that has the peers, if one is named."""
    return os.environ.get("MBSELECT_PEERS_PYTHON")


def ask_peer(peer: str, X: Any, y: Any, rate: float) -> tuple[list[int], float]:
    """Return the positions that a peer picks, and its CPU seconds without imports."""
    with tempfile.TemporaryDirectory() as folder:
        path, X = Path(folder, "study.npz"), np.asarray(X, float)
        np.savez(path, X=(X - X.mean(axis=0)) / X.std(axis=0), y=np.asarray(y, float))
        command = [str(peers_python()), "-I", __file__, peer, str(path), str(rate)]
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        output = subprocess.check_output(command, env=os.environ | one_thread, text=True)
    picks, seconds = json.loads(output.splitlines()[-1])
    return picks, seconds


def _answer(peer: str, path: str, rate: float) -> tuple[list[int], float]:
    from ipss import ipss
    from knockpy import KnockoffFilter

    study = np.load(path)
    X, y = study["X"], study["y"]
    np.random.seed(0)  # noqa: NPY002, since both peers draw from the global generator
    start = time.process_time()
    if peer == "knockpy":
        knockoffs = KnockoffFilter(ksampler="gaussian", fstat="lasso")
        picks = np.flatnonzero(knockoffs.forward(X=X, y=y, fdr=rate))
    else:
        selector = "l1" if peer == "IPSS, lasso" else "gb"
        picks = ipss(X, y, selector=selector, target_fdr=rate)["selected_features"]
    return [int(at) for at in picks], time.process_time() - start


if __name__ == "__main__":
    print(json.dumps(_answer(sys.argv[1], sys.argv[2], float(sys.argv[3]))))
