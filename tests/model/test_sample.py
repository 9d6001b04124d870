"""The sample that a model is chosen on depends on the rows' content alone."""

import numpy as np
import pandas as pd
import pytest

from mbselect._data.tables import row_order
from mbselect.ci import MixedTest
from tests.model.tables import columns_of, draw_mixed

N_ROWS, HEIGHT = 1500, 200
rng = np.random.default_rng(0)
TABLES = {
    "mixed": draw_mixed(N_ROWS),
    "many numbers": pd.DataFrame(rng.normal(size=(N_ROWS, 30))).add_prefix("x"),
    "few categories": pd.DataFrame(rng.integers(3, size=(N_ROWS, 5))).add_prefix("x"),
    "many categories": pd.DataFrame(rng.integers(4, size=(N_ROWS, 30))).add_prefix("x"),
}


def sampled(data):
    """Return the sample's rows in one order, since equal ones may stand for each other."""
    names = sorted(data.columns)
    rows = data.iloc[columns_of(data).spread_rows(HEIGHT)]
    return rows[names].sort_values(names, ignore_index=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", TABLES)
def test_the_order_of_rows_and_columns_does_not_count(name, seed):
    data = TABLES[name]
    shuffled = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    expected = sampled(data)
    assert expected.shape == (HEIGHT, data.shape[1])
    pd.testing.assert_frame_equal(sampled(shuffled), expected)


def test_a_sample_holds_distinct_rows_with_their_weights():
    data, weights = TABLES["mixed"], 1.0 + np.arange(N_ROWS) % 3
    columns = columns_of(data, weights)
    sample, rows = columns.sample(HEIGHT), columns.spread_rows(HEIGHT)
    assert len(set(rows)) == HEIGHT
    assert sample.table.values(0) == pytest.approx(data["normal"].to_numpy()[rows])
    assert sample.weights.tolist() == weights[rows].tolist()


def test_a_short_table_is_its_own_sample_and_others_are_kept():
    columns = columns_of(TABLES["mixed"])
    assert columns.sample(N_ROWS) is columns
    assert columns.sample(HEIGHT) is columns.sample(HEIGHT) is not columns


@pytest.mark.parametrize("scale", [1, 1e7], ids=["usual keys", "keys that fill the word"])
def test_the_order_by_content_is_a_stable_sort_of_shuffled_rows(scale, monkeypatch):
    keys = scale * np.random.default_rng(0).integers(-1, 300, 5000) / 4
    monkeypatch.setattr(row_order, "row_keys", lambda _: keys)
    shuffled = np.random.RandomState(0).permutation(len(keys))
    order = row_order.order_by_content(MixedTest().fit(keys[:, None]).table_)
    np.testing.assert_array_equal(order, shuffled[np.argsort(keys[shuffled], kind="stable")])
