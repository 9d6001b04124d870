"""The objects that every release pickled: how each was made, and what is asked of it."""

import zlib
from itertools import product

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from mbselect import (
    Blankets,
    Explanation,
    FitCache,
    IPCMBSelector,
    JMISelector,
    MarkovBlanketSelector,
    StabilitySelector,
    STMBSelector,
    ci,
    find_all_blankets,
    find_blanket,
    networks,
    plot,
)
from mbselect.datasets import NetworkSample, make_discrete_network
from tests.release.custom import SpearmanTest
from tests.release.records import attributes, plain
from tests.release.samples import (
    EDGES,
    NAMES,
    TARGET,
    clear_groups,
    clear_sample,
    clear_table,
    clear_weights,
    switched_table,
)

_TEST_ROWS = 300
_SHOWN_ROWS = 6

# Each selector, and the kind of table that it is fitted on.
SELECTORS = {
    "stmb-frame": (STMBSelector(), "frame"),
    "stmb-continuous": (
        STMBSelector(0.001, ci_test=ci.FisherZTest(), max_conditioning_size=2),
        "continuous",
    ),
    "stmb-paper": (STMBSelector(0.001, ci_test="g", variant="paper"), "categorical"),
    "stmb-padded": (STMBSelector(0.001, min_features_to_select=5), "categorical"),
    "stmb-cached": (STMBSelector(0.001, cache=FitCache(2**24)), "categorical"),
    "stmb-custom": (STMBSelector(0.001, ci_test=SpearmanTest(min_rows=30)), "continuous"),
    "ipcmb-frame": (IPCMBSelector(0.001, missing="omit"), "frame"),
    "ipcmb-sparse": (IPCMBSelector(0.001, ci_test=ci.GTest(min_rows_per_dof=2.0)), "sparse"),
    "blanket-frame": (MarkovBlanketSelector(), "frame"),
    "blanket-forced": (MarkovBlanketSelector(0.001, always_include=["noise"]), "frame"),
    "blanket-categorical": (MarkovBlanketSelector(), "categorical"),
    "blanket-continuous": (MarkovBlanketSelector(), "continuous"),
    "blanket-weighted": (MarkovBlanketSelector(0.001, algorithm="hiton"), "weighted"),
    "blanket-wide-sparse": (MarkovBlanketSelector(0.001, algorithm="iamb"), "wide-sparse"),
    "blanket-stopped": (MarkovBlanketSelector(0.001, algorithm="stmb", max_tests=8), "continuous"),
    "jmi-frame": (JMISelector(3, always_include=["noise"]), "frame"),
    "jmi-sparse": (JMISelector(4), "sparse"),
    "jmi-continuous": (JMISelector(2, n_bins=4), "continuous"),
    "stability-frame": (
        StabilitySelector(STMBSelector(0.001), n_resamples=4, random_state=0),
        "frame",
    ),
    "stability-sparse": (
        StabilitySelector(JMISelector(4), n_resamples=4, random_state=0),
        "sparse",
    ),
}
PIPELINE = make_pipeline(STMBSelector(0.001), LinearRegression())

_ANY_TABLE = ("categorical", "continuous", "mixed", "frame", "weighted", "wide-sparse")
_TESTS = {
    "chi2": (ci.ChiSquareTest(), _ANY_TABLE),
    "cmi": (ci.CMIThresholdTest(0.05), _ANY_TABLE),
    "g": (ci.GTest(n_bins=3), _ANY_TABLE),
    "permutation": (ci.PermutationTest(49), _ANY_TABLE),
    "pooled": (ci.PooledTest(), _ANY_TABLE),
    "fisher-z": (ci.FisherZTest(), ("categorical", "continuous", "weighted")),
    "mixed": (ci.MixedTest(), _ANY_TABLE),
    "regression": (ci.RegressionTest(), _ANY_TABLE),
    "estimator": (ci.EstimatorTest(LinearRegression()), _ANY_TABLE[:4]),
    "oracle": (ci.DSeparationTest(EDGES), ("categorical", "mixed", "wide-sparse")),
    "custom": (SpearmanTest(min_rows=30), ("categorical", "continuous")),
}


def in_both_states(tests):
    """Name each test, its kind of table, and whether it had answered questions when pickled."""
    return {
        f"{name}-on-{kind}-{state}": (test, kind, state == "used")
        for name, (test, kinds) in tests.items()
        for kind, state in product(kinds, ("unused", "used"))
    }


TESTS = in_both_states(_TESTS)
# Questions with a clear answer: the first three pairs are dependent, and the others are not.
QUESTIONS = [(1, 6, ()), (0, 1, (4,)), (5, 6, (3,)), (3, 6, ()), (4, 6, (2,)), (0, 6, (1, 2))]

_LEARNERS = {
    "csgs": networks.CSGS(max_rules=3),
    "cspc": networks.CSPC(),
    "dtsl": networks.DTSL(),
    "gsmn": networks.GSMN(ci_test=ci.GTest()),
    "gssl": networks.GSSL(n_generated=500, random_state=0),
    "ibmaphc": networks.IBMAPHC(),
    "network": networks.MarkovNetwork(),
}
LEARNERS = {
    f"{name}-{'frame' if as_frame else 'array'}": (learner, as_frame)
    for (name, learner), as_frame in product(_LEARNERS.items(), (False, True))
}

UNFITTED = {
    f"unfitted-{type(estimator).__name__}": estimator
    for estimator, *_ in [*SELECTORS.values(), *TESTS.values(), *LEARNERS.values()]
}


def metadata(kind, n_rows):
    """Return the weights and the groups of a kind of table, if it has them."""
    both = {"sample_weight": clear_weights(kind, n_rows), "groups": clear_groups(kind, n_rows)}
    return {name: values for name, values in both.items() if values is not None}


def fit_selector(selector, kind):
    X, y, _ = clear_sample(kind)
    return selector.fit(X, y, **metadata(kind, len(y)))


def fit_test(test, kind):
    if kind.endswith("survival"):
        X, y, _ = clear_sample(kind, _TEST_ROWS)
        return test.fit(X, y=y, **metadata(kind, _TEST_ROWS))
    return test.fit(clear_table(kind, _TEST_ROWS), **metadata(kind, _TEST_ROWS))


def ask(test):
    """Return a fitted test's answers to `QUESTIONS`."""
    labels = test.table_.labels
    return [
        test.test(labels[x], labels[y], [labels[z] for z in given]) for x, y, given in QUESTIONS
    ]


def make_objects(selectors=SELECTORS, tests=TESTS, unfitted=UNFITTED):
    """Build everything that is pickled, by name."""
    made = {name: fit_selector(clone(each), kind) for name, (each, kind) in selectors.items()}
    made["pipeline"] = fit_selector(clone(PIPELINE), "continuous")
    for name, (test, kind, is_used) in tests.items():
        made[name] = fit_test(clone(test), kind)
        if is_used:
            ask(made[name])
    for name, (learner, as_frame) in LEARNERS.items():
        made[name] = clone(learner).fit(switched_table(as_frame))
    made |= {name: clone(estimator) for name, estimator in unfitted.items()}

    frame, selector = clear_table("frame", 2000), made["blanket-frame"]
    rules, stable = made["csgs-frame"].rules_["left"], made["stability-frame"]
    made |= {f"table-{kind}": fit_test(ci.GTest(), kind).table_ for kind in _ANY_TABLE}
    return made | {
        "cache": fit_selector(STMBSelector(cache=FitCache(2**25)), "categorical").cache,
        "blanket": find_blanket(frame, "outcome"),
        "blankets": find_all_blankets(frame),
        "explanation": selector.explain(),
        "queries": ci.Queries.of([0, 1], TARGET, [[2, 3], [2, -1]]),
        "result": ci.CIResult(-3.0, 5.5, 2.0, False, 0.25, 100.0),
        "rule": rules[0],
        "rules": rules,
        "sample": make_discrete_network(20, edges=EDGES, random_state=0),
        "alpha-display": plot.AlphaPathDisplay([0.01, 0.1], [[1, 0], [1, 1]], NAMES[:2]),
        "blanket-display": plot.BlanketDisplay(
            selector.explain(), equivalents={"parent": ("ancestor",)}
        ),
        "comparison-display": plot.ComparisonDisplay(
            ["STMB", "All"], [4, 6], [0.1, 0.2], [0.01, 0.02], metric="error rate"
        ),
        "context-display": plot.ContextDisplay(rules, target="left"),
        "stability-display": plot.StabilityDisplay(
            stable.frequencies_, NAMES[:TARGET], threshold=0.6, stability=stable.stability_
        ),
    }


_ATTRIBUTES = """
    support_ blanket_ equivalents_ n_tests_ is_categorical_ target_type_ ranking_ frequencies_
    stability_ n_features_in_ feature_names_in_ features_ weights_ categories_ rules_ graphs_
    order_ edges_ alphas supports labels explanation equivalents names n_columns errors
    standard_errors metric rules target frequencies threshold stability data edges x y given
    p_value columns
""".split()  # noqa: SIM905


def describe_estimator(estimator):
    """Return what a clone shares with its original. scikit-learn decides where a repr breaks."""
    return {"repr": " ".join(repr(estimator).split()), "parameters": plain(estimator)}


def answers(name, thing, selectors=SELECTORS):
    """Return all that an object tells through public names, except a test's results."""
    found = attributes(thing, [at for at in _ATTRIBUTES if not callable(getattr(thing, at, None))])
    if isinstance(thing, BaseEstimator):
        found |= describe_estimator(thing)
    elif isinstance(thing, ci.Table):
        found = _table_answers(thing)
    elif isinstance(thing, ci.Queries):
        found["triples"] = plain(list(thing))
    elif isinstance(thing, NetworkSample):
        found["blanket"] = plain(thing.blanket(TARGET))
    elif not name.endswith("display"):
        found |= {"value": plain(thing), "repr": repr(thing), "str": str(thing)}

    if name in selectors:
        found |= _selector_answers(thing, clear_sample(selectors[name][1]).X[:_SHOWN_ROWS])
    elif hasattr(thing, "table_"):
        found["table"] = _table_answers(thing.table_)
    elif name in LEARNERS:
        table = switched_table(LEARNERS[name][1])
        found["score"] = thing.score(table)
        found["score_samples"] = plain(thing.score_samples(table[:_SHOWN_ROWS]))
    elif name == "pipeline":
        X = clear_sample("continuous").X[:_SHOWN_ROWS]
        found |= _selector_answers(thing[0], X) | {"predict": plain(thing.predict(X).round(9))}
    elif isinstance(thing, Blankets):
        graphs = thing.skeleton(), thing.moral_graph()
        found["graphs"] = [sorted(map(sorted, graph.edges)) for graph in graphs]
    elif isinstance(thing, Explanation):
        found["to_dict"] = {field: plain(cells) for field, cells in thing.to_dict().items()}
    return found


def _selector_answers(selector, X):
    found = {
        "get_support": plain(selector.get_support(indices=True)),
        "get_feature_names_out": plain(selector.get_feature_names_out()),
        "transform": plain(selector.transform(X)),
    }
    if hasattr(selector, "blanket_"):
        explanation = plain(selector.explain())
        found["explain"] = explanation | {"rows": explanation["rows"][: len(NAMES)]}
    return found


def _table_answers(table):
    columns = range(len(NAMES))
    return attributes(table, ["n_rows"]) | {
        "labels": plain(table.labels[: len(NAMES)]),
        "n_columns": len(table.labels),
        "levels": plain(table.levels[: len(NAMES)]),
        "weights": None if table.weights is None else _checksum(table.weights),
        "is_continuous": [table.is_continuous(column) for column in columns],
        "codes": [_checksum(table.codes(column)) for column in columns],
        "values": [_checksum(table.values(column)) for column in columns],
    }


def _checksum(numbers):
    return zlib.crc32(np.nan_to_num(np.asarray(numbers, "<f8"), nan=-1e9).tobytes())
