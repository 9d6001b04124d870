"""On Dask, each row of X meets its own target, however the two were made."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from scipy import sparse

from mbselect import STMBSelector
from tests.reference import draw_codes

pytestmark = pytest.mark.filterwarnings("ignore::mbselect.exceptions.LeakageWarning")


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def merged(seed=0):
    random = np.random.default_rng(seed)
    copy, noise, other = random.integers(0, 3, (3, 3000))
    left = pd.DataFrame({"key": random.permutation(3000), "copy": copy, "noise": noise, "y": copy})
    right = pd.DataFrame({"key": random.permutation(3000), "other": other})
    return dd.from_pandas(left, 6).merge(dd.from_pandas(right, 5), on="key")


def assert_paired(X, y):
    first = STMBSelector().fit(X, y).explain()[0]
    assert first["role"] == "direct"
    assert first["effect_size"] == pytest.approx(np.log2(3), abs=0.01)


STEPS = {
    "merge": lambda table: table,
    "filter": lambda table: table[table["other"] > 0].assign(noise=lambda t: t["noise"] + 1),
    "sort": lambda table: table.sort_values("noise"),
    "set_index": lambda table: table.set_index("other"),
    "shuffle": lambda table: table.shuffle("other"),
    "drop_duplicates": lambda table: table.drop_duplicates("key", split_out=3),
}


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("step", STEPS)
def test_a_shuffled_table(step, scheduler):
    with dask.config.set(scheduler=scheduler):
        table = STEPS[step](merged())
        assert_paired(table[["copy", "noise"]], table["y"])


def test_a_shuffled_table_on_a_cluster():
    cluster = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        Client(**cluster, protocol="tcp://", dashboard_address="127.0.0.1:0") as client,
        dask.config.set(scheduler=client),
    ):
        table = merged()
        assert_paired(table.drop(columns=["key", "y"]), table[["y"]])
        with pytest.raises(ValueError, match="same run of a Dask shuffle"):
            assert_paired(table[["copy", "noise"]], table["y"].values)


@pytest.mark.parametrize("form", ["frame", "array"])
def test_a_step_that_orders_the_rows_anew_each_time(form):
    seeds = itertools.count()

    def reorder(part):
        order = np.random.default_rng(next(seeds)).permutation(len(part))
        return part.take(order, axis=0)

    frame = merged().compute()[["copy", "noise", "y"]].reset_index(drop=True)
    if form == "frame":
        table = dd.from_pandas(frame, 3).map_partitions(reorder, meta=frame[:0])
        assert_paired(table[["copy", "noise"]], table["y"])
    else:
        array = da.from_array(frame.to_numpy(), (1000, 3)).map_blocks(reorder, dtype=int)
        assert_paired(array[:, :2], array[:, 2])


@pytest.mark.parametrize(
    "split",
    [
        lambda table: (table[["copy", "noise"]], table["y"].values),
        lambda table: (table[["copy", "noise"]].values, table["y"].to_dask_array(lengths=True)),
    ],
    ids=["y", "both"],
)
def test_arrays_of_a_shuffled_table_are_refused_until_it_is_persisted(split):
    with pytest.raises(ValueError, match=r"same run of a Dask shuffle.*persist\(\)"):
        assert_paired(*split(merged()))
    assert_paired(*split(merged().persist()))


def test_a_target_from_before_the_shuffle_is_refused():
    table = merged().persist()
    with pytest.raises(ValueError, match="same run of a Dask shuffle"):
        assert_paired(table.shuffle("other")[["copy", "noise"]], table["y"])


def test_columns_that_are_not_used_are_not_read():
    frame, asked = merged().compute().reset_index(drop=True), set()

    def read(start, columns=None):
        asked.update(columns or frame.columns)
        return frame.iloc[start : start + 1000][columns or frame.columns]

    table = dd.from_map(read, [0, 1000, 2000], meta=frame[:0])
    assert_paired(table[["copy", "noise"]], table["y"])
    assert asked == {"copy", "noise", "y"}


@pytest.mark.parametrize("known", [True, False], ids=["y measured", "y not measured"])
@pytest.mark.parametrize("form", ["frame", "array"])
def test_an_array_with_as_many_chunks_is_cut_to_match(form, known):
    frame = merged().compute().reset_index(drop=True)
    X = dd.from_pandas(frame[["copy", "noise"]], 3)
    y = da.from_array(frame["y"].to_numpy(), ((500, 1700, 800),))
    assert_paired(X if form == "frame" else X.values, y if known else y[y >= 0])


@pytest.mark.parametrize("chunks", [(700, 8), (700, 3)])
@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_chunks(kind, chunks):
    X, y = draw_codes(2000, 8, seed=0)
    lazy_X = da.from_array(X, chunks).map_blocks(kind)
    fitted = STMBSelector().fit(lazy_X, da.from_array(y, 900))
    assert fitted.blanket_ == STMBSelector().fit(X, y).blanket_


@pytest.mark.parametrize("chunks", [(700, 8), (700, 3)])
def test_an_unknown_number_of_columns(chunks):
    X, y = draw_codes(2000, 8, seed=0)
    lazy_X = da.from_array(X, chunks)[:, da.arange(8, chunks=chunks[1]) != 6]
    reduced = STMBSelector().fit_transform(lazy_X, da.from_array(y, 900))
    assert_array_equal(reduced.compute(), X[:, :4])
    assert np.isnan(lazy_X.shape[1])
