"""The demo command, which needs no file, no network and no extra."""

from argparse import Namespace

from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from .._comparison import NEIGHBOURS, compare
from .._engine.find import find_blanket
from ..datasets import make_discrete_network
from .compare import HEADING, describe
from .terminal import print_table

_TABLES = {"iris": load_iris, "wine": load_wine, "breast cancer": load_breast_cancer}
_SPLITS = 5
_ROWS, _COLUMNS = 5000, 30
# Around column 0: two parents, two children, a spouse, and relatives that add nothing to those.
_EDGES = [(1, 0), (2, 0), (0, 3), (0, 4), (5, 4), (6, 1), (2, 7), (3, 8), (4, 9), (10, 5)]


def run(arguments: Namespace, notes: list[str]) -> None:
    """Compare the selectors on scikit-learn's tables, and recover a known blanket."""
    print(
        f"The error of {NEIGHBOURS}-NN over {_SPLITS} random 50/50 splits, selecting on each "
        "training half.\nThe first run also compiles the kernels.\n",
        flush=True,
    )
    rows = [["table", *HEADING]]
    for name, load in _TABLES.items():
        X, y = load(return_X_y=True)
        scores = compare(X, y, _SPLITS)
        rows += [["" if at else name, *describe(score)] for at, score in enumerate(scores)]
    print_table(rows, n_left=2)

    print(f"\nThe blanket of column 0, from {_ROWS:,} rows of a network of {_COLUMNS} columns.\n")
    sample = make_discrete_network(_ROWS, _COLUMNS, edges=_EDGES, random_state=0)
    truth = sample.blanket(0)
    rows = [["", "parents and children", "spouses", ""]]
    rows.append(["true graph", _listed(truth.parents_children), _listed(truth.spouses), ""])
    for algorithm in ("stmb", "ipcmb"):
        found = find_blanket(sample.data, 0, algorithm=algorithm)
        verdict = "exact" if found.members == truth.members else "not exact"
        members = _listed(found.parents_children), _listed(found.spouses)
        rows.append([algorithm.upper(), *members, f"{verdict}, after {found.n_tests} tests"])
    print_table(rows, n_left=4)


def _listed(columns: tuple[object, ...]) -> str:
    return ", ".join(map(str, columns)) or "none"
