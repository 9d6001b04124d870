from itertools import combinations, islice

import pytest

from mbselect._search.tester import first_questions, subsets


@pytest.mark.parametrize("first", [0, 1, 16])
@pytest.mark.parametrize(("n_pool", "size"), [(0, 0), (3, 0), (3, 4), (6, 2), (31, 3), (11, 9)])
def test_batches_hold_every_subset_in_order(n_pool, size, first):
    pool = list(range(100, 100 - n_pool, -1))
    found = [tuple(row) for batch in subsets(pool, size, (7,), first) for row in batch.tolist()]
    assert found == [(*subset, 7) for subset in combinations(pool, size)]


@pytest.mark.parametrize("including", [(), (20,)])
@pytest.mark.parametrize("size", range(6))
def test_first_questions_are_those_that_each_search_starts_with(size, including):
    pool, columns = [9, 4, 7, 1, 5], [5, 9, 7]
    expected = [
        (x, 30, (*subset, *including))
        for x in columns
        for subset in islice(combinations([z for z in pool if z != x], size), 5)
    ]
    assert list(first_questions(columns, 30, pool, size, including, 5)) == expected
