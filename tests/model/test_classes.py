import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mbselect import MarkovBlanketSelector
from mbselect._model.classes import pool_classes

MEMBERS = (0, 1, 2, 3, 4)


@pytest.mark.parametrize(
    ("counts", "pools"),
    [
        ([597, 297, 75, 21, 7, 3], [0, 1, 2, 2, 2, 2]),
        ([9, 40, 99, 228, 266, 225, 101, 25, 7], [0, 0, 0, 1, 2, 3, 4, 4, 4]),
        ([990, 6, 4], [0, 1, 1]),
        ([500, 360, 140], [0, 1, 2]),
        ([12] * 30, list(range(30))),
    ],
)
def test_rare_classes_join_their_neighbours(counts, pools):
    assert pool_classes(np.array(counts, float)).tolist() == pools


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 1000), min_size=2, max_size=40))
def test_pools_are_runs_of_classes_and_none_of_three_is_rare(counts):
    counts = np.array(counts, float)
    pools = pool_classes(counts)
    assert pools[0] == 0 < pools[-1]
    assert set(np.diff(pools)) <= {0, 1}
    least = min(0.08 * counts.sum(), counts.mean() / 2)
    assert pools[-1] == 1 or np.bincount(pools, counts).min() >= least


def draw(kind, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(1000, 40))
    total = X[:, :5].sum(axis=1)
    if kind == "counts":
        return X, random.poisson(np.exp(total / 3 - 0.7)).clip(0, 9)
    if kind == "grades":
        return X, np.clip(random.normal(total) / 1.6, -4, 4).round()
    if kind == "products":
        total = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4]
        return X, np.clip(random.normal(total, 0.7) / 1.6, -4, 4).round()
    y = random.choice(6, 1000, p=[0.6, 0.3, 0.04, 0.03, 0.02, 0.01])
    X[:, :5] += 3 * (y[:, None] == np.arange(1, 6))  # each class but the first has a marker
    return X, y.astype(str)


@pytest.mark.parametrize("kind", ["counts", "grades", "products", "markers"])
def test_rare_classes_bring_no_noise_into_the_blanket(kind):
    blankets = [MarkovBlanketSelector().fit(*draw(kind, seed)).blanket_ for seed in range(6)]
    assert sum(len({*MEMBERS} ^ {*blanket.members}) for blanket in blankets) <= 2


def test_columns_that_part_two_pooled_classes_are_still_found():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1000, 20)), random.choice(3, 1000, p=[0.94, 0.03, 0.03])
    X[:, :5] += np.array([0, 1.5, -1.5])[y, None]
    assert MarkovBlanketSelector().fit(X, y.astype(str)).blanket_.members == MEMBERS
