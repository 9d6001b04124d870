"""The memo behaves as a dictionary keyed by the unordered pair and the set."""

import numpy as np
import pytest

from mbselect._search.questions import Memo
from mbselect.ci import CIResult, CITest, Queries


def key_of(x, y, given):
    return frozenset((x, y)), frozenset(given)


class Numbering(CITest):
    """Answers each question with its serial number, and refuses to answer one twice."""

    def prepare(self, table):
        self.numbers, self.interrupts = {}, False

    def compute(self, x, y, given):
        if self.interrupts:
            raise KeyboardInterrupt
        assert key_of(x, y, given) not in self.numbers
        self.numbers[key_of(x, y, given)] = len(self.numbers)
        return CIResult(0.0, len(self.numbers) - 1)


def test_each_distinct_question_is_computed_once_while_the_memo_grows():
    random, test = np.random.default_rng(0), Numbering().fit(np.eye(12))
    memo = Memo(test)
    for _ in range(60):
        picks = random.permuted(np.tile(np.arange(12), (random.integers(1, 300), 1)), axis=1)
        given = np.where(random.random((len(picks), 4)) < 0.3, -1, picks[:, 2:6])
        queries = Queries.of(picks[:, 0], picks[:, 1], given)
        rows = memo.rows(queries)
        assert memo.results[rows, 1].tolist() == [test.numbers[key_of(*q)] for q in queries]
    assert memo.size == len(test.numbers) > 5000


def test_an_interrupted_batch_leaves_no_question_without_its_answer():
    test = Numbering().fit(np.eye(4))
    memo, queries = Memo(test), Queries.of([1, 2, 3], 0)
    memo.rows(queries[:1])
    test.interrupts = True
    with pytest.raises(KeyboardInterrupt):
        memo.rows(queries)
    test.interrupts = False
    rows = memo.rows(queries)
    assert memo.results[rows, 1].tolist() == [0, 1, 2]
