import numpy as np
import pytest

from mbselect import _kernels


@pytest.mark.parametrize("n_knots", [2, 3, 32, 80])
def test_interpolation_is_that_of_numpy(n_knots):
    random = np.random.default_rng(n_knots)
    knots, heights = np.sort(random.normal(size=n_knots)), random.normal(size=n_knots)
    values = np.concatenate([2 * random.normal(size=1500), knots, [np.nan, np.inf, -np.inf]])
    found = _kernels.interpolate(values, knots, heights)
    np.testing.assert_allclose(found, np.interp(values, knots, heights), atol=1e-12)


@pytest.mark.parametrize("n_bins", [1, 5, 32])
def test_bins_are_those_of_a_sorted_search(n_bins):
    random = np.random.default_rng(n_bins)
    values, starts = (
        random.normal(size=(3, 700)).round(1),
        np.sort(random.normal(size=(3, n_bins)).round(1)),
    )
    values[:, ::50] = np.nan
    expected = [own[1:].searchsorted(row, "right") for row, own in zip(values, starts, strict=True)]
    expected = np.where(np.isnan(values), n_bins, expected)
    np.testing.assert_array_equal(_kernels.bin_columns(values, starts), expected)


def test_histograms_are_weighted_counts():
    random = np.random.default_rng(0)
    codes = random.integers(7, size=(4, 300), dtype=np.uint8)
    values, sums = random.normal(size=(300, 8)).astype(np.float32), np.ones((4, 7, 8), np.float32)
    _kernels.add_to_histograms(codes, values, sums)
    expected = [[np.bincount(own, lane, 7) for lane in values.T] for own in codes]
    np.testing.assert_allclose(sums - 1, np.swapaxes(expected, 1, 2), atol=1e-4)
