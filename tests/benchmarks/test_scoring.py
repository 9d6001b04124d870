from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import KBinsDiscretizer

from benchmarks.common import distance, f1
from benchmarks.data import faithfulness
from benchmarks.peers.selectors import OnNumbers, l1
from benchmarks.prediction.feast import EqualWidthCodes
from benchmarks.report import markdown, spread, with_mean


@pytest.mark.parametrize(
    ("found", "true", "expected_distance", "expected_f1"),
    [
        ("ab", "ab", 0, 1),
        ("", "ab", 2**0.5, 0),
        ("c", "ab", 2**0.5, 0),
        ("abcd", "ab", 0.5, 2 / 3),
        ("ac", "ab", 0.5**0.5, 0.5),
        ("", "", 0, 1),
        ("a", "", 1, 0),
    ],
)
def test_scores_of_a_blanket(found, true, expected_distance, expected_f1):
    assert distance(found, true) == pytest.approx(expected_distance)
    assert f1(found, true) == pytest.approx(expected_f1)


def test_a_table_keeps_its_order_and_takes_no_mean_over_a_gap():
    records = pd.DataFrame(
        [("z", "b|", 1.0), ("z", "b|", 3.0), ("z", "a", np.nan), ("y", "b|", 4.0), ("y", "a", 5.0)],
        columns=["table", "method", "error"],
    )
    assert markdown(with_mean(spread(records, "table", "method", "error")), ".1f").splitlines() == [
        r"| table | b\| | a |",
        "| --- | --- | --- |",
        "| z | 2.0 |  |",
        "| y | 4.0 | 5.0 |",
        "| mean | 3.0 |  |",
    ]


def test_the_papers_bins_match_scikit_learn():
    train, test = np.random.default_rng(0).normal(size=(2, 100, 3))
    expected = KBinsDiscretizer(5, encode="ordinal", strategy="uniform").fit(train).transform(test)
    codes = EqualWidthCodes().fit(pd.DataFrame(train)).transform(pd.DataFrame(test))
    np.testing.assert_array_equal(codes, expected)


def test_the_papers_codes_keep_categories_and_holes_apart():
    train = pd.DataFrame({"text": ["y", "n", None], "few": [3, 6, 7]})
    test = pd.DataFrame({"text": ["n", "y", None, "new"], "few": [3, 6, 7, np.nan]})
    assert EqualWidthCodes().fit(train).transform(test).T.tolist() == [[0, 1, 2, 2], [0, 1, 2, 3]]


@pytest.mark.filterwarnings("ignore:divide by zero")  # the F statistic of a perfect column
@pytest.mark.parametrize("peer", [OnNumbers(l1, 1), OnNumbers(l1)])
def test_peers_answer_in_the_raw_tables_columns(peer):
    rng = np.random.default_rng(0)
    text = rng.choice(list("abc"), (2, 120))
    X = pd.DataFrame({"noise": text[0], "constant": 1.0, "signal": text[1]})
    assert peer.fit(X, text[1] == "b").get_support().tolist() == [False, False, True]


def test_independences_match_plain_enumeration():
    for seed in range(10):
        joint = faithfulness.draw_joint([[], [0], [0], [1, 2]], np.random.default_rng(seed))
        expected = []
        for pair, kept in product(combinations(range(4), 2), product((False, True), repeat=2)):
            summed = tuple(2 + axis for axis in range(2) if not kept[axis])
            table = np.moveaxis(joint, pair, (0, 1)).sum(summed)
            table = table / table.sum((0, 1))
            expected.append(np.allclose(table, table.sum(0) * table.sum(1)[:, None], 0, 1e-12))
        assert joint.sum() == pytest.approx(1)
        assert faithfulness.independences(joint).ravel().tolist() == expected


def test_only_an_idle_edge_violates_faithfulness():
    separated = faithfulness.separations([(0, 1), (1, 2)], 3)

    def violations(last):
        joint = np.einsum("a,ab,bc->abc", [0.3, 0.7], [[0.9, 0.1], [0.2, 0.8]], last)
        return (faithfulness.independences(joint) != separated).sum()

    assert violations([[0.6, 0.4], [0.1, 0.9]]) == 0
    assert violations([[0.6, 0.4], [0.6, 0.4]]) == 3  # 0 and 2; 1 and 2; and those given 0
