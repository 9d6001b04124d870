"""Run bnlearn and pyAgrum for every column's blanket, under a time limit, and keep their answers.

Each peer is a program that takes the path of a CSV file of codes, and prints a line for each
column with the positions of its blanket's members.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from ..common import Members

_BNLEARN = """
suppressMessages(library(bnlearn))
data <- read.csv(commandArgs(TRUE)[1], colClasses = "factor")
{blanket}
for (node in names(data)) cat(match(blanket(node), names(data)) - 1, "\\n")
"""
_LOCAL = 'blanket <- function(node) learn.mb(data, node, method = "{}", test = "{}", alpha = 0.01)'
_GLOBAL = "graph <- tabu(data, {}); blanket <- function(node) mb(graph, node)"
_MIIC = """
import sys, pyagrum
learner = pyagrum.BNLearner(sys.argv[1])
learner.setNumberOfThreads(1)
learner.useMIIC()
learner.useNMLCorrection()
graph = learner.learnDAG()
for node in sorted(graph.nodes()):
    children = graph.children(node)
    print(*graph.parents(node).union(children, *map(graph.parents, children)) - {node})
"""

MIIC = "pyAgrum MIIC, NML"
PROGRAMS = {
    "bnlearn IAMB": _BNLEARN.format(blanket=_LOCAL.format("iamb", "mi")),
    "bnlearn IAMB-FDR, mi": _BNLEARN.format(blanket=_LOCAL.format("iamb.fdr", "mi")),
    "bnlearn IAMB-FDR, mi-adf": _BNLEARN.format(blanket=_LOCAL.format("iamb.fdr", "mi-adf")),
    "bnlearn tabu, BDe": _BNLEARN.format(blanket=_GLOBAL.format('score = "bde", iss = 1')),
    "bnlearn tabu, BIC": _BNLEARN.format(blanket=_GLOBAL.format('score = "bic"')),
    MIIC: _MIIC,
}


class NoAnswer(Exception):
    """A peer gave no blankets. The message says why."""


def peer_blankets(peer: str, data: pd.DataFrame, seconds: float, folder: Path) -> Members:
    """Return a peer's blankets: from `folder` if it has answered before on these very rows.

    bnlearn refuses a constant column, so no peer is given one, and its blanket counts as empty.
    """
    varying = data.loc[:, data.nunique() > 1]
    text = varying.to_csv(index=False, header=[f"V{at}" for at in range(varying.shape[1])])
    path = folder / f"{hashlib.sha256((PROGRAMS[peer] + text).encode()).hexdigest()[:20]}.json"
    answer = json.loads(path.read_text()) if path.exists() else None
    if answer is None or (answer["blankets"] is None and answer["limit"] < seconds):
        answer = {"peer": peer, "limit": seconds, "blankets": _run(peer, text, seconds)}
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(answer))
    if answer["blankets"] is None:
        raise NoAnswer(f"stopped after {answer['limit']:g} s")
    found = zip(varying.columns, answer["blankets"], strict=True)
    return dict.fromkeys(data.columns, ()) | {c: tuple(varying.columns[at]) for c, at in found}


def is_installed(peer: str) -> bool:
    """Tell whether a peer can be run here."""
    return find_spec("pyagrum") is not None if peer == MIIC else _has_bnlearn(interpreter(peer))


def interpreter(peer: str) -> str:
    """Return the command that runs a peer's program."""
    return sys.executable if peer == MIIC else os.environ.get("MBSELECT_BNLEARN_RSCRIPT", "Rscript")


@cache
def _has_bnlearn(rscript: str) -> bool:
    try:
        trial = subprocess.run([rscript, "-e", "library(bnlearn)"], capture_output=True)
    except OSError:
        return False
    return trial.returncode == 0


def _run(peer: str, csv_text: str, seconds: float) -> list[list[int]] | None:
    if not is_installed(peer):
        raise NoAnswer("not installed")
    with tempfile.TemporaryDirectory() as folder:
        program, table = Path(folder, "program"), Path(folder, "data.csv")
        program.write_text(PROGRAMS[peer])
        table.write_text(csv_text)
        try:
            done = subprocess.run(
                [interpreter(peer), program, table],
                capture_output=True,
                text=True,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            return None
    if done.returncode:
        raise NoAnswer(f"failed with status {done.returncode}: {' '.join(done.stderr.split())}")
    return [sorted(map(int, line.split())) for line in done.stdout.splitlines()]
