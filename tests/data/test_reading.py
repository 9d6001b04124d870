"""Every container and dtype is read for what it holds, and handed back as it came."""

import datetime
import decimal
import tracemalloc
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from mbselect import JMISelector, STMBSelector, find_blanket
from mbselect.ci import GTest
from tests.reference import CLINIC_BLANKET, draw_codes, scipy_statistic

random = np.random.default_rng(0)
level = random.integers(0, 3, 600)  # the first level doubles as a hole
y = (level + random.normal(size=600) > 1).astype(int)
G = scipy_statistic(np.column_stack([level, y]), 0, 1, [])

WORDS, BIG = [None, "é", "É"], [None, 2**62, 2**62 + 1]
DAYS = [None, datetime.date(1900, 1, 1), datetime.date(2020, 2, 29)]
MOMENTS = [None, datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 1, 0, 0, 1)]
SPANS = [None, datetime.timedelta(seconds=1), datetime.timedelta(days=-2)]
TIMES = [None, datetime.time(8), datetime.time(17, 30)]
PRICES = [None, decimal.Decimal("0.10"), decimal.Decimal("0.25")]
FAR_DAYS = [None, datetime.date(1500, 1, 1), datetime.date(9999, 12, 31)]
FAR_MOMENTS = [None, datetime.datetime(1500, 1, 1), datetime.datetime(9999, 12, 31)]
UUIDS = [None, uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes]

PANDAS = [
    (FAR_DAYS, "date32[pyarrow]"),
    *((FAR_MOMENTS, dtype) for dtype in ("period[D]", "period[M]", "timestamp[s][pyarrow]")),
    *(([0, 1, 2], dtype) for dtype in ("uint8", "uint64", "int16", "float16", "Sparse[int]")),
    *(([None, 1, 2], dtype) for dtype in ("float32", "Int8", "Float32", "int32[pyarrow]", object)),
    *(([None, True, False], dtype) for dtype in ("boolean", "bool[pyarrow]", object)),
    *((WORDS, dtype) for dtype in (object, "string", "category", pd.ArrowDtype(pa.string()))),
    *((BIG, dtype) for dtype in ("Int64", "int64[pyarrow]", object)),
    *((MOMENTS, dtype) for dtype in ("M8[s]", "M8[ns]", "datetime64[ns, Asia/Tokyo]", object)),
    *((MOMENTS, dtype) for dtype in ("period[s]", "timestamp[us][pyarrow]")),
    *((DAYS, dtype) for dtype in (object, "date32[pyarrow]")),
    *((SPANS, dtype) for dtype in ("m8[ns]", "duration[s][pyarrow]", object)),
    (TIMES, object),
    (PRICES, object),
    (PRICES, pd.ArrowDtype(pa.decimal128(5, 2))),
    (WORDS, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
    (WORDS, pd.CategoricalDtype(["unused", "É", "é", "spare"], ordered=True)),
    ([np.nan, 1.5, 2.5], "Sparse[float]"),
    ([None, pd.Interval(0, 1), pd.Interval(1, 2)], "interval"),
    ([pd.NA, 1, "1"], object),
    ([pd.NaT, b"a", b"b"], object),
]
if hasattr(pa, "decimal32"):  # these types are newer than the oldest PyArrow that is supported
    PANDAS += [(PRICES, pd.ArrowDtype(kind(5, 2))) for kind in (pa.decimal32, pa.decimal64)]
    if int(pd.__version__.split(".")[0]) >= 3:  # before which pandas cannot compare such frames
        PANDAS += [(UUIDS, pd.ArrowDtype(pa.uuid()))]
POLARS = [
    ([None, 1, 2], pl.UInt8),
    ([0, 1, 2], pl.Int128),
    ([np.nan, 1.0, 2.0], pl.Float32),
    (BIG, pl.Int64),
    ([None, True, False], pl.Boolean),
    *((WORDS, dtype) for dtype in (pl.String, pl.Categorical, pl.Enum(["unused", "é", "É"]))),
    ([None, b"a", b"b"], pl.Binary),
    (DAYS, pl.Date),
    (FAR_DAYS, pl.Date),
    (MOMENTS, pl.Datetime("ms")),
    (MOMENTS, pl.Datetime("ns", "Asia/Tokyo")),
    (SPANS, pl.Duration),
    (TIMES, pl.Time),
    (PRICES, pl.Decimal(5, 2)),
]


def cells(values):
    return [values[at] for at in level]


def assert_read_as_three_levels(table, first="x", second="y"):
    result = GTest().fit(table).test(first, second)
    assert (result.statistic, result.dof) == pytest.approx(G)


@pytest.mark.parametrize(("values", "dtype"), PANDAS, ids=str)
def test_pandas_dtypes(values, dtype):
    frame = pd.DataFrame({"one": 1, "x": pd.Series(cells(values), dtype=dtype)})
    assert_read_as_three_levels(frame.assign(y=y))
    pd.testing.assert_frame_equal(STMBSelector().fit_transform(frame, y), frame[["x"]])


@pytest.mark.parametrize(("values", "dtype"), POLARS, ids=str)
def test_polars_dtypes(values, dtype):
    frame = pl.DataFrame({"one": 1, "x": pl.Series(cells(values), dtype=dtype)})
    assert_read_as_three_levels(frame.with_columns(y=y))
    reduced = STMBSelector().fit_transform(frame, y)
    assert reduced.equals(frame.select("x"))
    assert reduced.dtypes == [frame["x"].dtype]


@pytest.mark.parametrize("name", ["^a.*$", "*", ""])
@pytest.mark.parametrize("values", [WORDS, DAYS, [None, 1, 2]], ids=str)
def test_a_polars_name_is_never_a_pattern(name, values):
    frame = pl.DataFrame({"ab": 1, name: cells(values), "ac": 2})
    reduced = STMBSelector().fit_transform(frame, y)
    assert reduced.to_dict(as_series=False) == {name: cells(values)}


@pytest.mark.parametrize("encoded", [False, True], ids=["plain", "dictionary"])
@pytest.mark.parametrize(
    "values",
    [
        *([None, 1, 2], [None, True, False], WORDS, BIG, DAYS, MOMENTS, SPANS, TIMES, PRICES),
        *(FAR_DAYS, FAR_MOMENTS),
    ],
    ids=str,
)
def test_pyarrow_types(values, encoded):
    column = pa.chunked_array([cells(values)[:100], cells(values)[100:]])
    table = pa.table(
        {"nothing": pa.nulls(600), "x": column.dictionary_encode() if encoded else column}
    )
    assert_read_as_three_levels(table.append_column("y", [y]))
    assert STMBSelector().fit_transform(table, y).equals(table.select(["x"]))


@pytest.mark.parametrize(
    "dtype",
    ["u2", ">i4", ">f8", "f2", np.longdouble, "U3", "S3", object, "M8[D]", "m8[s]"],
    ids=str,
)
def test_numpy_dtypes(dtype):
    data = np.column_stack([level, y]).astype(dtype)
    assert_read_as_three_levels(data, 0, 1)
    reduced = JMISelector(1).fit_transform(data, level)
    assert_array_equal(reduced, data[:, :1], strict=True)


def test_masked_cells_are_holes_whatever_lies_under_them():
    data = np.column_stack([np.where(level == 0, y + 1, level), y])
    assert_read_as_three_levels(np.ma.array(data, mask=np.outer(level == 0, [1, 0])), 0, 1)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.to_numpy().astype(str),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
    ids=["pandas", "nullable", "backed", "objects", "array", "lists", "text", "polars", "pyarrow"],
)
def test_containers_give_one_answer(clinic, convert):
    X, target = clinic
    selector = STMBSelector().fit(convert(X), target)
    assert tuple(X.columns[selector.support_]) == CLINIC_BLANKET
    assert tuple(X.columns[selector.is_categorical_]) == ("site", "ward", "batch", "insured")


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda values: values[:, None],
        lambda values: values.astype(bool),
        lambda values: np.array(["no", "yes"])[values],
        lambda values: pd.Categorical.from_codes(values, ["no", "yes", "unused"]),
        lambda values: pd.Series(values, index=np.arange(600)[::-1]),
        lambda values: pd.DataFrame({"name": values}),
        lambda values: pd.array(values, dtype="Int8"),
        pd.Index,
        pl.Series,
        lambda values: pl.DataFrame({"target": values.astype(str)}),
        pa.array,
        lambda values: pa.chunked_array([values]),
    ],
)
def test_target_containers(convert):
    selector = STMBSelector(ci_test="g").fit(level[:, None], convert(y))
    assert selector.target_type_ == "binary"
    assert selector.explain()[0]["effect_size"] == pytest.approx(G[0] / (1200 * np.log(2)))


@pytest.mark.parametrize(
    "convert", [pd.Series.to_frame, pl.from_pandas, lambda y: pl.from_pandas(y.to_frame())]
)
def test_a_target_keeps_its_name(clinic, convert):
    X, target = clinic
    assert STMBSelector().fit(X, convert(target)).explain().target == "outcome"


@pytest.mark.parametrize(
    "labels",
    [
        [5, 4, 3, 2, 1, 0],
        ["y", "", " ", "y (target)", "<b>", "\n"],
        ["name", "chunks", "categories", "divisions", "ndim", "columns"],
        [0, "a", 2.5, ("b", 1), None, -1],
        [0.5, 1.5, 2.5, 3.5, 4.5, np.nan],
        pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]]),
        pd.date_range("2020", periods=6),
    ],
    ids=["numbers", "odd text", "attributes", "mixed", "nan", "tuples", "dates"],
)
def test_any_labels_and_index(labels):
    X, target = draw_codes(3000, 6, seed=0)
    frame = pd.DataFrame(X, columns=labels, index=["twice", "twice", "again"] * 1000)
    selector = STMBSelector(always_include=[frame.columns[1]]).fit(frame, target)
    assert selector.blanket_.members == tuple(frame.columns[[0, 2, 3]])
    pd.testing.assert_frame_equal(selector.transform(frame.copy()), frame.iloc[:, :4])
    assert len(repr(selector.explain()).splitlines()) == 7
    assert frame.columns[2] in find_blanket(frame, frame.columns[3]).members
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame.iloc[:, ::-1])


@pytest.mark.parametrize("order", "CF")
def test_a_read_only_memory_map_is_not_copied(tmp_path, order):
    X, target = draw_codes(150_000, 60, seed=0)
    np.save(tmp_path / "X.npy", np.asarray(X, order=order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    STMBSelector().fit(mapped, target)
    tracemalloc.start()
    selector = STMBSelector().fit(mapped, target)
    reduced, peak = selector.transform(mapped), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(reduced, X[:, :4])
    assert peak < X.nbytes / 4


def test_numbers_mixed_with_text_are_reported():
    column = [*(f"{value:.3f}" for value in np.linspace(0, 1, 599)), "n/a"]
    with pytest.warns(UserWarning, match="'x' mixes numbers with text such as 'n/a'"):
        GTest().fit(pd.DataFrame({"x": column}))


@pytest.mark.parametrize("kind", ["M8[ns]", "M8[D]", "m8[s]"])
def test_dates_are_measurements(make_frame, kind):
    days = np.random.default_rng(0).permutation(600)
    column = (days * 86400 * 10**9).astype(kind[0] + "8[ns]").astype(kind)
    for X in (column[:, None], make_frame({"day": column.astype(kind[0] + "8[us]")})):
        selector = STMBSelector().fit(X, days + 400 * y > 500)
        assert (len(selector.blanket_.members), selector.is_categorical_[0]) == (1, False)
