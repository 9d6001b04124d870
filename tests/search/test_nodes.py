"""A node that spans several columns is kept or dropped as one, by any search and any test."""

import numpy as np
import pytest

from mbselect._search import ALGORITHMS
from mbselect._search.nodes import Spans
from mbselect._search.questions import Budget, Memo, Questions
from mbselect._search.tester import CITester, Rules
from mbselect.ci import DSeparationTest, GTest
from tests.reference import draw_dag, scipy_statistic, true_blanket


def make_tester(test, spans):
    return CITester(Questions(Memo(test), Budget(10**6), spans=Spans(spans)), Rules(0.01, None))


@pytest.mark.parametrize("target", [(0,), (0, 3)], ids=["one column", "two columns"])
def test_the_blanket_of_nodes_covers_that_of_their_columns(target):
    for seed in range(100):
        n_nodes, edges = draw_dag(seed)
        oracle = DSeparationTest(edges).fit(np.zeros((1, n_nodes)))
        found = ALGORITHMS["iamb"](make_tester(oracle, [target, (1, 2)]), 0)
        columns = {x for column in target for part in true_blanket(edges, column) for x in part}
        assert set(found.members) == {1 if x == 2 else x for x in columns - set(target)}


@pytest.mark.parametrize("seed", range(3))
def test_the_statistic_is_that_of_the_joined_columns(seed):
    data = np.random.default_rng(seed).integers(0, 3, (5000, 5))
    joined = np.column_stack([3 * data[:, 0] + data[:, 1], data[:, 2], 3 * data[:, 3] + data[:, 4]])
    result = make_tester(GTest().fit(data), [(0, 1), (3, 4)]).questions.results(0, 2, [3])[0]
    assert result[1:3] == pytest.approx(scipy_statistic(joined, 0, 1, [2]))
