"""Seeded searches whose blankets are recorded, so that any change in a result is a chosen one."""

import warnings

from mbselect import (
    IPCMBSelector,
    JMISelector,
    MarkovBlanketSelector,
    STMBSelector,
    find_all_blankets,
)
from tests.release.custom import SpearmanTest
from tests.release.records import attributes, plain
from tests.release.samples import random_network

_KINDS = ("categorical", "continuous", "curved", "mixed", "missing", "counted", "weighted")
_OTHER_ALGORITHMS = (
    *("stmb", "stmb-paper", "ipcmb", "pcmb", "hiton", "mmmb"),
    *("gs", "iamb", "inter-iamb", "fast-iamb", "kiamb", "ks"),
)


def _case(search, kind, n_rows, seed, **options):
    def spell(value):
        return value if isinstance(value, str) else repr(value)

    settings = [f"{name}={spell(value)}" for name, value in options.items()]
    name = "-".join([search.__name__, kind, f"{n_rows}", f"seed{seed}", *settings])
    return name, (search, kind, n_rows, seed, options)


def _cases():
    for seed, kind in enumerate((*_KINDS, "sparse", "wide-sparse")):
        yield _case(MarkovBlanketSelector, kind, 1500, seed)
    for seed, kind in enumerate(_KINDS[:5], 10):
        yield _case(MarkovBlanketSelector, kind, 200, seed)
        yield _case(STMBSelector, kind, 600, seed)
    for seed, algorithm in enumerate(_OTHER_ALGORITHMS, 20):
        for kind in ("categorical", "mixed"):
            yield _case(MarkovBlanketSelector, kind, 800, seed, algorithm=algorithm, alpha=0.01)
    for seed, test in enumerate(("g", "chi2", "cmi", "pooled", "permutation"), 40):
        yield _case(STMBSelector, "categorical", 600, seed, ci_test=test)
    for seed, test in enumerate(("fisher-z", "regression", SpearmanTest()), 50):
        yield _case(IPCMBSelector, "continuous", 400, seed, ci_test=test)
    yield _case(MarkovBlanketSelector, "missing", 800, 60, missing="omit")
    yield _case(STMBSelector, "missing", 800, 61, missing="omit", ci_test="g")
    yield _case(MarkovBlanketSelector, "mixed", 600, 62, always_include=["x0"])
    yield _case(MarkovBlanketSelector, "categorical", 600, 63, interactions=True)
    yield _case(MarkovBlanketSelector, "mixed", 600, 64, algorithm="hiton", symmetry="or")
    yield _case(STMBSelector, "continuous", 600, 65, max_tests=30)
    yield _case(STMBSelector, "counted", 600, 66, correction=None, min_features_to_select=10)
    yield _case(JMISelector, "mixed", 600, 67, n_features_to_select=5)
    for seed, kind in enumerate(("categorical", "continuous", "mixed"), 70):
        yield _case(find_all_blankets, kind, 500, seed)
    yield _case(find_all_blankets, "counted", 500, 73, algorithm="stmb", symmetry="or")


CASES = dict(_cases())


def _columns_of(blanket):
    return attributes(blanket, ("members", "parents_children", "spouses"))


def run_case(name):
    """Return the columns that a case finds, by role. How many tests it takes is free to change."""
    search, kind, n_rows, seed, options = CASES[name]
    X, y, weights = random_network(kind, n_rows, 9 if search is find_all_blankets else 14, seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of padding and the budget
        if search is find_all_blankets:
            blankets = find_all_blankets(X, sample_weight=weights, **options)
            return {"blankets": [[column, _columns_of(each)] for column, each in blankets.items()]}
        selector = search(**options).fit(X, y, sample_weight=weights)
    found = {"selected": plain(selector.get_support(indices=True))}
    if search is JMISelector:
        return found
    roles = [row["role"] for row in selector.explain() if row["selected"]]
    return found | {"roles": roles} | _columns_of(selector.blanket_)
