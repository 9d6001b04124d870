"""Run the peers for every column's blanket in a table of numbers, and keep their answers.

Times are CPU seconds, without starting the peer or loading the table.
"""

import random
import subprocess
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import NDArray

from ..common import Members
from . import categorical as blanket_peers
from .categorical import NoAnswer

Answer = tuple[list[list[int]], float]  # the positions of each column's members, and the time

_BNLEARN = """
suppressMessages(library(bnlearn))
data <- read.csv(commandArgs(TRUE)[1], colClasses = "numeric")
spent <- system.time({{ {blanket}; found <- lapply(names(data), blanket) }})
cat(spent[["user.self"]] + spent[["sys.self"]], "\\n")
for (members in found) cat(match(members, names(data)) - 1, "\\n")
"""
_LOCAL = 'blanket <- function(node) learn.mb(data, node, method = "{}", test = "cor", alpha = {})'
_GLOBAL = "graph <- tabu(data, {}); blanket <- function(node) mb(graph, node)"

BOSS, FLOP = "BOSS", "FLOP"
_CALLS = {
    "bnlearn tabu, BGe": _GLOBAL.format('score = "bge"'),
    "bnlearn tabu, BIC x 2": _GLOBAL.format('score = "bic-g", k = log(nrow(data))'),
    "bnlearn tabu, BIC": _GLOBAL.format('score = "bic-g"'),
    "bnlearn IAMB": _LOCAL.format("iamb", 0.001),
    "bnlearn IAMB-FDR": _LOCAL.format("iamb.fdr", 0.05),
}
PEERS = (BOSS, FLOP, *_CALLS)


def peer_blankets(
    peer: str, data: pd.DataFrame, folder: Path | str, retime: bool = False
) -> tuple[Members, float]:
    """Return a peer's blankets and time: from `folder` if it has answered on these very rows."""
    memory, values = Memory(Path(folder), verbose=0), np.ascontiguousarray(data, dtype=float)
    if peer in (BOSS, FLOP):
        cached, arguments = memory.cache(_boss if peer == BOSS else _flop), (values,)
    else:
        cached, arguments = memory.cache(_bnlearn), (values, peer, _CALLS[peer])
    if retime:
        cached.call(*arguments)
    positions, seconds = cached(*arguments)
    found = zip(data.columns, positions, strict=True)
    return {column: tuple(data.columns[at]) for column, at in found}, seconds


def _boss(values: NDArray[np.float64]) -> Answer:
    if find_spec("causallearn") is None:
        raise NoAnswer("not installed")
    from causallearn.search.PermutationBased.BOSS import boss

    random.seed(0)  # BOSS shuffles with the global generator
    start = time.process_time()
    ends = boss(values, "local_score_BIC_from_cov", {"lambda_value": 1}, verbose=False).graph
    seconds = time.process_time() - start
    # An edge from i to j has -1 at [i, j] and 1 at [j, i]; one with no direction has -1 at both.
    return _members(ends != 0, (ends == -1) & (ends.T == 1)), seconds


def _flop(values: NDArray[np.float64]) -> Answer:
    if find_spec("flopsearch") is None:
        raise NoAnswer("not installed")
    from flopsearch import flop

    start = time.process_time()
    edges = np.asarray(flop(values, 2.0, restarts=20))
    seconds = time.process_time() - start
    # An edge from i to j has 1 at [i, j]; one with no direction has 2 there and at [j, i].
    return _members(edges + edges.T != 0, edges == 1), seconds


def _members(adjacent: NDArray[np.bool_], arrows: NDArray[np.bool_]) -> list[list[int]]:
    """Return each node's neighbours, and the nodes that point to one of its children."""
    joined = adjacent | (arrows @ arrows.T)
    np.fill_diagonal(joined, False)
    return [np.flatnonzero(row).tolist() for row in joined]


def _bnlearn(values: NDArray[np.float64], peer: str, call: str) -> Answer:
    if not blanket_peers.is_installed(peer):
        raise NoAnswer("not installed")
    with tempfile.TemporaryDirectory() as folder:
        program, table = Path(folder, "program"), Path(folder, "data.csv")
        program.write_text(_BNLEARN.format(blanket=call))
        pd.DataFrame(values).add_prefix("V").to_csv(table, index=False)
        command = [blanket_peers.interpreter(peer), str(program), str(table)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise NoAnswer(f"failed with status {done.returncode}: {' '.join(done.stderr.split())}")
    seconds, *lines = done.stdout.splitlines()
    return [sorted(map(int, line.split())) for line in lines], float(seconds)
