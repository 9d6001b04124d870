"""Whatever the dtype, layout and height, the packed codes are those that NumPy gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mbselect import _kernels
from mbselect.ci import GTest

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
}


def assert_codes_match(values):
    table = GTest().fit(values).table_
    for column in range(values.shape[1]):
        distinct, codes = np.unique(values[:, column], return_inverse=True)
        assert table.levels[column] == len(distinct)
        assert_array_equal(table.codes(column), codes)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_rows", [63, 64, 65, 129, 4097, 9000])
@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float64])
def test_codes_at_word_and_tile_boundaries(layout, n_rows, dtype):
    random = np.random.default_rng(n_rows)
    values = random.integers(0, np.arange(1, 11), (n_rows, 10)) + np.arange(-5, 5)
    assert_codes_match(LAYOUTS[layout](values.astype(dtype)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_holes_and_unused_values(layout):
    random = np.random.default_rng(0)
    values = random.choice([-2.0, 0.0, 5.0, 7.0, np.nan], (300, 4))
    values[:, 1] = random.integers(0, 2, 300)
    values[-1, 1] = np.nan
    assert_codes_match(LAYOUTS[layout](values))


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("row", [0, 511, 1029])
def test_one_fraction_or_outlier_is_noticed_wherever_it_lies(layout, row):
    values = np.random.default_rng(0).integers(0, 3, (1030, 3)).astype(float)
    values[row] = 0.5, 1e6, -np.inf
    assert_codes_match(LAYOUTS[layout](values))


def test_values_at_the_ends_of_the_dtype():
    choices = np.random.default_rng(0).integers(0, 2, (100, 3))
    for dtype in (np.int8, np.int64):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pairs = np.array([[low, low + 1], [high - 1, high], [low, high]], dtype)
        assert_codes_match(pairs[np.arange(3), choices])


@pytest.mark.parametrize("n_levels", [127, 128, 129, 257, 900])
def test_deep_categories_keep_every_level_and_their_holes(n_levels):
    codes = np.random.default_rng(0).permutation(np.arange(4000) % (n_levels + 1)) - 1
    frame = pd.DataFrame({"a": pd.Categorical.from_codes(codes, range(n_levels))})
    table = GTest().fit(frame).table_
    assert table.levels[0] == n_levels + 1
    assert_array_equal(pd.factorize(table.codes(0))[0], pd.factorize(codes)[0])


@pytest.mark.parametrize("low", [-128, -1, 125])
def test_every_byte_outside_the_span_is_a_stray(low):
    row = np.arange(-128, 128).astype(np.int8)[None]
    plan = np.full(256, low, np.int8), np.full(256, 3, np.uint8), np.zeros(256, bool)
    layout = 2 * np.arange(256), np.full(256, 2)
    planes, (by_rows, by_columns) = np.zeros((512, 1), np.uint64), np.zeros((2, 256), bool)
    _kernels.pack_by_rows(row, *plan, *layout, 0, planes, by_rows)
    _kernels.pack_by_columns(row.T, 0, 1, *plan, *layout, planes, by_columns)
    assert row[0, ~by_rows].tolist() == row[0, ~by_columns].tolist() == [low, low + 1, low + 2]
