"""A column's codes, and the curves over them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata

from mbselect._model.codes import DEEPEST
from tests.model.tables import columns_of, draw_mixed

MIXED = draw_mixed()


def curves(values, depth=DEEPEST, weights=None):
    return columns_of({"x": values}, weights).codes[0].curves(depth).rows.astype(float)


def likeness(first, second):
    return abs(np.corrcoef(first, second)[0, 1])


def projection(rows):
    return rows.T @ rows / rows.shape[1]


@pytest.mark.parametrize("name", MIXED)
def test_codes_are_one_byte_and_curves_orthonormal(name):
    coded = columns_of(MIXED).codes[MIXED.columns.get_loc(name)]
    assert (coded.codes.dtype, coded.codes.shape) == (np.uint8, (len(MIXED),))
    rows, depths = coded.curves(DEEPEST)
    with_constant = np.vstack([np.ones(len(MIXED)), rows])
    products = with_constant @ with_constant.T / len(MIXED)
    assert products == pytest.approx(np.eye(len(products)), abs=1e-5)
    assert depths[0] == 1
    assert (np.diff(depths) >= 0).all()


@pytest.mark.parametrize("name", ["rating", "flag", "text"])
def test_curves_tell_every_level_apart(name):
    indicators = pd.get_dummies(MIXED[name]).to_numpy(float)
    centred = indicators - indicators.mean(axis=0)
    rows = curves(MIXED[name])
    assert len(rows) == MIXED[name].nunique() - 1
    np.testing.assert_allclose(projection(rows) @ centred, centred, atol=1e-5)


def test_the_line_is_the_value_or_with_heavy_tails_its_normal_score():
    assert likeness(curves(MIXED["normal"])[0], MIXED["normal"]) > 0.999
    scores = norm.ppf((rankdata(MIXED["skewed"]) - 0.5) / len(MIXED))
    assert likeness(curves(MIXED["skewed"])[0], scores) > 0.99


@pytest.mark.parametrize("name", ["normal", "skewed", "gaps", "rating"])
@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1.8, 32), (-1, 0), (-0.01, 5)])
def test_units_and_sign_change_only_the_signs_of_curves(name, factor, shift):
    before, after = curves(MIXED[name]), curves(MIXED[name] * factor + shift)
    signs = np.sign((before * after).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(after * signs, before, atol=1e-4)


@pytest.mark.parametrize("depth", [1, 2, DEEPEST])
@pytest.mark.parametrize(
    "counts", [[50, 30, 20], [25] * 4, [40] * 4 + [20] * 4 + [10] * 3, range(10, 30)], ids=str
)
def test_the_names_of_levels_change_nothing_that_curves_span(counts, depth):
    levels = np.repeat(np.arange(len(counts)), counts)
    names = np.array([f"level {k:02}" for k in range(len(counts))])
    before, after = curves(names[levels], depth), curves(names[::-1][levels], depth)
    assert len(before) == len(after) > 0
    np.testing.assert_allclose(projection(after), projection(before), atol=1e-6)


@pytest.mark.parametrize("name", ["normal", "skewed", "rating", "text"])
def test_absence_is_a_level_of_its_own(name):
    is_absent = np.arange(len(MIXED)) % 7 == 0
    coded = columns_of({"x": MIXED[name].mask(is_absent)}).codes[0]
    assert len(own := set(coded.codes[is_absent])) == 1
    assert own.isdisjoint(coded.codes[~is_absent])
    flag = is_absent - is_absent.mean()
    np.testing.assert_allclose(projection(coded.curves(2).rows) @ flag, flag, atol=1e-4)


def test_the_line_of_a_column_with_gaps_follows_the_values_that_it_has():
    (line,), is_present = curves(MIXED["gaps"], 1), MIXED["gaps"].notna().to_numpy()
    assert likeness(line[is_present], MIXED["gaps"][is_present]) > 0.999
    assert line[~is_present] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("name", MIXED)
def test_whole_weights_are_repeated_rows(name):
    counts = np.random.default_rng(0).integers(1, 4, len(MIXED))
    weighted = curves(MIXED[name], weights=counts).repeat(counts, axis=1)
    np.testing.assert_allclose(weighted, curves(MIXED[name].repeat(counts)), atol=1e-4)
