import datetime
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from mbselect.datasets import make_context_specific
from mbselect.networks import CSGS, CSPC, DTSL, GSMN, GSSL, IBMAPHC, MarkovNetwork

LEARNERS = [CSGS(), CSPC(), GSMN(), IBMAPHC(), GSSL(500, random_state=0), DTSL(), MarkovNetwork()]
each_learner = pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)
TABLE = make_context_specific(400, 4, coupling=2, random_state=0)


@parametrize_with_checks([CSGS(), DTSL()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@each_learner
def test_weights_equal_repeated_rows(model):
    weights = np.random.default_rng(0).integers(0, 4, len(TABLE))
    weighted = clone(model).fit(TABLE, sample_weight=weights)
    repeated = clone(model).fit(TABLE.repeat(weights, axis=0))
    assert weighted.features_ == repeated.features_
    assert weighted.score(TABLE, sample_weight=weights) == repeated.score(TABLE.repeat(weights, 0))


@each_learner
def test_a_pickle_scores_alike_and_does_not_grow_with_the_rows(model):
    fitted = clone(model).fit(np.tile(TABLE, (100, 1)))
    saved = pickle.dumps(fitted)
    assert pickle.loads(saved).score(TABLE) == fitted.score(TABLE)
    assert len(saved) < 10_000
    assert b"mbselect.networks._" not in saved


@each_learner
@pytest.mark.parametrize("table", [[[1]], [[0], [1]], [[1, 1, 1]] * 9, [[None, "a"], [None, "b"]]])
def test_degenerate_tables(model, table):
    n_states = len({tuple(row) for row in table})
    assert clone(model).fit(table).score(table) == pytest.approx(-np.log(n_states))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_features_hold_the_original_values(frame):
    days = [datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)]
    columns = {"flag": [True, False], "text": ["b", None], "day": days, "big": [2**60 + 1, 2**60]}
    table = frame({"hole": [float("nan"), 0.5], **columns})
    model = MarkovNetwork().fit(table)
    expected = {"hole": [0.5, None], "flag": [False, True], "text": ["b", None], "day": days[::-1]}
    assert repr(model.categories_) == repr({**expected, "big": [2**60, 2**60 + 1]})
    assert model.features_[:3] == [{"hole": 0.5}, {"hole": None}, {"flag": False}]
    assert model.score(table) == pytest.approx(-5 * np.log(2))


def test_values_are_read_past_rows_of_no_weight():
    table = pd.DataFrame({"a": ["x", "y", "z"]}, index=[2, 0, 1])
    assert MarkovNetwork().fit(table, sample_weight=[0, 1, 2]).categories_ == {"a": ["y", "z"]}


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_array,
        lambda table: table.astype(str),
        lambda table: np.where(table, np.nan, 3.5),
        lambda table: pd.DataFrame(table).astype("category"),
        lambda table: pd.DataFrame(table).astype("Int64").replace(1, pd.NA),
    ],
)
def test_the_form_of_the_table_does_not_matter(convert):
    model = CSGS().fit(convert(TABLE))
    assert model.score(convert(TABLE[::-1])) == pytest.approx(CSGS().fit(TABLE).score(TABLE))


def test_an_unseen_value_is_left_out_with_a_warning():
    model = MarkovNetwork([{0: "a", 1: "x"}]).fit([["a", "x"], ["b", "y"]] * 9)
    with pytest.warns(UserWarning, match=r"Columns \[0\] have values that fit did not see"):
        assert model.score([["new", "x"]]) == pytest.approx(np.log(0.5))


def test_scoring_refuses_other_columns():
    table = pd.DataFrame(TABLE, columns=list("abcd"))
    with pytest.raises(ValueError, match="in that order"):
        DTSL().fit(table).score(table[list("bacd")])


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (CSGS(), np.linspace(0, 1, 40).reshape(20, 2), "Column 0 is continuous.*KBinsDiscretizer"),
        (CSGS(), pd.DataFrame({"id": [f"u{i}" for i in range(33)]}), "'id' has 33 values"),
        (CSGS(), np.zeros((2, 33)), "33 columns.*at most 32.*find_blanket"),
        (CSPC(), np.zeros((2, 13)), "13 columns.*at most 12"),
        (GSMN(), np.zeros((2, 65)), "65 columns.*at most 64"),
        (CSGS(), np.indices([30] * 3).reshape(3, -1).T, "27,000 distinct rows.*at most 20,000"),
        (CSGS(alpha=0), TABLE, "alpha must be"),
        (CSGS(order="ab"), TABLE, "order must be a list"),
        (CSGS(order=[9]), TABLE, "no column 9"),
        (CSPC(max_rules=0), TABLE, "max_rules must be"),
        (GSMN(ci_test="t"), TABLE, "ci_test must be"),
        (GSSL(10**8), TABLE, "n_generated must be at most"),
        (DTSL(kappa=2), TABLE, "kappa must be"),
        (DTSL(conversion="all"), TABLE, "conversion must be"),
        (DTSL(l1_penalty=-1), TABLE, "l1_penalty must be"),
        (DTSL(l1_penalty=np.inf), TABLE, "l1_penalty must be"),
        (DTSL(prior_std=0), TABLE, "prior_std must be"),
        (MarkovNetwork({0: 1}), TABLE, "list of mappings"),
        (MarkovNetwork([{0: 2}]), TABLE, r"use one of \[0, 1\]"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(model, table, message):
    with pytest.raises(ValueError, match=message):
        model.fit(table)


def test_selecting_features_imports_none_of_this():
    script = (
        "import sys, mbselect; mbselect.find_blanket([[0, 0, 1], [1, 0, 0], [1, 1, 1]] * 9, 0);"
        "print(sorted({'mbselect.networks', 'mbselect._kernels.context'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_text_that_looks_like_amounts_stays_levels():
    prices = [f"${cents / 100:.2f}" for cents in range(150, 170)]
    rows = [[price, at % 2] for at, price in enumerate(prices)] * 5
    assert GSMN().fit(rows).categories_[0] == prices
