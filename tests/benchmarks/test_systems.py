import numpy as np
import pytest

from benchmarks.data.systems import FAMILIES, make_system


@pytest.mark.parametrize("seed", range(3))
def test_a_regression_on_many_rows_finds_the_stated_members(seed):
    system = make_system("linear", 50, seed, n_rows=200_000)
    precision = np.linalg.inv(np.corrcoef(system.X, system.y, rowvar=False))
    partial = precision[-1, :-1] / np.sqrt(precision[-1, -1] * precision.diagonal()[:-1])
    assert set(np.flatnonzero(np.abs(partial) * 200_000**0.5 > 4.5)) == system.members


def test_blankets_have_about_fifteen_members_in_no_set_place():
    systems = [make_system("linear", 200, seed, n_rows=20) for seed in range(20)]
    assert np.mean([len(system.members) for system in systems]) == pytest.approx(15, abs=1.5)
    assert any(max(system.parents) > 150 for system in systems)


@pytest.mark.parametrize("family", FAMILIES)
def test_only_mixed_systems_have_categories_and_a_seed_repeats(family):
    system = make_system(family, 60, 0, n_rows=300)
    n_categories = sum(len(np.unique(column)) <= 6 for column in system.X.T)
    assert 10 <= n_categories <= 30 if family == "mixed" else n_categories == 0
    assert np.array_equal(system.X, make_system(family, 60, 0, n_rows=300).X)
