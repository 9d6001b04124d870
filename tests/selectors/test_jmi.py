import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from mbselect import JMISelector
from tests.reference import draw_codes


def order_of(selector):
    return selector.ranking_.argsort()[: selector.support_.sum()].tolist()


@pytest.mark.parametrize("forced", [[], [7], [5, 7]])
def test_order_follows_the_definition(forced):
    X, y = draw_codes(300, 10, seed=0)
    chosen = list(forced) or [max(range(10), key=lambda x: mutual_info_score(X[:, x], y))]
    while len(chosen) < 6:
        scores = {
            x: sum(mutual_info_score(3 * X[:, x] + X[:, other], y) for other in chosen)
            for x in set(range(10)) - set(chosen)
        }
        chosen.append(max(scores, key=scores.get))
    assert order_of(JMISelector(6, always_include=forced).fit(X, y)) == chosen


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("krvskp", [20, 9, 32, 31, 14, 7, 6, 15, 17, 5]),
        ("splice", [29, 31, 28, 30, 34, 27, 32, 33, 24, 25]),
    ],
)
def test_order_is_that_of_praznik_11(data_folder, name, order):
    frame = pd.read_csv(data_folder / "feast" / f"{name}.csv")
    assert order_of(JMISelector(10).fit(frame.drop(columns="class"), frame["class"])) == order


def test_unusable_columns_come_last_and_no_more_than_all_are_kept():
    X, y = draw_codes(300, 4, seed=0)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.insert(0, "id", np.arange(300).astype(str))
    assert JMISelector(4).fit(frame, y).ranking_[0] == 5
    assert JMISelector(99).fit(frame, y).support_.all()
