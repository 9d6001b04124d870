"""Read arrays, frames and sparse matrices into a `RawTable`, copying as little as possible."""

import datetime
import decimal
import numbers
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from importlib import import_module
from itertools import takewhile
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ..._runtime.progress import warn
from ..._typing import Array
from ...exceptions import DataWarning
from .amounts import MOST_EXACT
from .raw import MISSING_CATEGORY, Block, RawTable
from .text import as_span, read_target_text, read_text, spread

# A sparse matrix this small costs little as a dense one, and then gets the tests for real values.
_MOST_DENSIFIED_CELLS = 2**23

# One column: its numbers and None, or its codes and what they mean.
Column = tuple[Array, Any]
_NESTED = "its cells hold lists or other containers"  # in place of the meanings, it is set aside
_DATES = object()  # in their place, the numbers are microseconds since 1970


class Undecided(list[Any]):
    """The distinct values of a column that `read_text` may read, unlike declared categories."""


def is_pandas(data: Any) -> bool:
    """Tell whether `data` is a pandas frame or series, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def is_dask(data: Any) -> bool:
    """Tell whether `data` is a Dask collection."""
    return hasattr(data, "__dask_graph__")


def is_dask_array(data: Any) -> bool:
    """Tell a Dask array from a frame, whose columns may have any attribute's name."""
    return is_dask(data) and hasattr(type(data), "chunks")


def frame_labels(data: Any) -> list[Hashable] | None:
    """Return a frame's column labels, or None if `data` is not a frame."""
    if is_pandas(data) or is_dask(data):
        return data.columns.tolist() if data.ndim == 2 and hasattr(data, "columns") else None
    if isinstance(data, np.ndarray):
        return None
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("A lazy frame cannot be read. Call its collect() method first.")
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else None


def read_table(data: Any, keep_text: bool = False) -> RawTable:
    """Read a two-dimensional table that is in memory.

    With `keep_text`, text stays `Undecided` categories, for a caller that sees only some rows.
    """
    labels = frame_labels(data)
    if labels is None:
        return _read_matrix(data, keep_text)
    if not labels:
        raise ValueError("The table has no columns. Pass at least one.")
    if len(set(labels)) < len(labels):
        repeated = next(label for label in labels if labels.count(label) > 1)
        raise ValueError(f"More than one column is named {repeated!r}. Give each its own name.")
    if is_pandas(data):
        return _read_pandas(data, labels, keep_text)
    frame = nw.from_native(_decoded(data), eager_only=True)
    columns = (_read_series(series, series.name) for series in frame.iter_columns())
    return _gather(labels, len(frame), enumerate(columns), keep_text)


def read_target(y: Any, label: Hashable, keep_text: bool = False) -> RawTable:
    """Read a target as a table of one column."""
    if frame_labels(y) is not None:
        frame = read_table(y, keep_text=True)
        shape: tuple[int, ...] = (frame.n_rows, len(frame.labels))
        column = frame.column(0), frame.unusable.get(0, frame.categories.get(0))
    elif is_pandas(y):
        shape, column = y.shape, _read_pandas_series(y, label)
    elif isinstance(
        series := nw.from_native(_decoded(y), allow_series=True, pass_through=True), nw.Series
    ):
        shape, column = series.shape, _read_series(series, label)
    elif isinstance(y, str):
        raise TypeError(f"y must be the target's values, not the name {y!r}. Pass that column.")
    elif sparse.issparse(y):
        raise TypeError("The target is sparse. Pass it as a dense, one-dimensional array.")
    else:
        values = as_array(y)
        shape, column = values.shape, _read_vector(values.ravel(), label)
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError(f"The target must be one column, but its shape is {shape}.")
    if column[1] is _NESTED:
        raise TypeError(
            f"The target {label!r} has a cell that holds a list or another container. Pass single "
            "values, or a table with a column for each target."
        )
    column = (
        column if keep_text else _decide(column, label, partial(read_target_text, n_rows=shape[0]))
    )
    return _gather([label], shape[0], [(0, column)], keep_text=True)


def _decoded(data: Any) -> Any:
    """Give Arrow's views and run-end encodings a plain type, since few of its kernels take them."""
    if (pa := sys.modules.get("pyarrow")) is None:
        return data
    if isinstance(data, pa.Table):
        return pa.table([*map(_decoded, data.columns)], data.column_names)
    if not isinstance(data, pa.ChunkedArray):
        return data
    if pa.types.is_run_end_encoded(data.type):
        return _decoded(import_module("pyarrow.compute").run_end_decode(data))
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return pa.chunked_array([data.to_pylist()], plain[data.type]) if data.type in plain else data


def as_array(data: Any) -> Array:
    """Convert to an array without turning numbers into text, or masked cells into values."""
    if np.ma.isMaskedArray(data):
        filler = np.nan if data.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(data), filler, data.data)  # type: ignore[arg-type]
    try:
        values = np.asarray(data)
    except ValueError:  # ragged, or a cell holds a list
        return np.asarray(data, dtype=object)
    mixed = isinstance(data, list | tuple) and values.dtype.kind in "US"
    return np.asarray(data, dtype=object) if mixed else values


def _read_matrix(data: Any, keep_text: bool) -> RawTable:
    if not sparse.issparse(data):
        kind, data = type(data).__name__, as_array(data)
        if data.ndim == 0:
            raise TypeError(f"Expected an array or a data frame, but got a {kind}.")
        if data.ndim == 1 and len(data) and isinstance(data[0], list | tuple | np.ndarray):
            raise ValueError("The table's rows differ in length. Mark a missing value with None.")
    data = check_array(data, accept_sparse="csc", dtype=None, ensure_all_finite=False)
    n_rows, n_columns = data.shape
    labels: list[Hashable] = list(range(n_columns))
    if sparse.issparse(data):
        if n_rows * n_columns > _MOST_DENSIFIED_CELLS:
            return RawTable(labels, n_rows, sparse=data)
        data = np.asarray(data.tocsc().todense(order="F"))
    if data.dtype.kind in "biuf":
        return RawTable(labels, n_rows, [Block(np.arange(n_columns), _plain_numbers(data))])

    columns = ((position, _read_vector(values, position)) for position, values in enumerate(data.T))
    return _gather(labels, n_rows, columns, keep_text)


def _read_pandas(frame: Any, labels: list[Hashable], keep_text: bool) -> RawTable:
    plain = defaultdict(list)
    for position, dtype in enumerate(frame.dtypes.tolist()):
        plain[dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else ""].append(
            position
        )
    others = plain.pop("", [])

    def part(positions: list[int]) -> Any:
        return frame if len(positions) == len(labels) else frame.iloc[:, positions]

    named = part(others).items() if others else ()
    columns = (_read_pandas_series(series, label) for label, series in named)
    table = _gather(labels, len(frame), zip(others, columns, strict=True), keep_text)
    for positions in plain.values():
        table.blocks.append(Block(np.array(positions), _plain_numbers(part(positions).to_numpy())))
    return table


def _read_pandas_series(series: Any, label: Hashable) -> Column:
    values = series.array
    if hasattr(values, "categories"):
        return _as_ranks(values.codes) if values.ordered else (values.codes, values.categories)
    kind = series.dtype.kind
    if kind in "biuf":
        if isinstance(series.dtype, np.dtype) or not series.hasnans:
            return _read_vector(series.to_numpy(), label)
        values = series.to_numpy(np.float64, na_value=np.nan)
        if kind == "f" or not (np.abs(values) >= MOST_EXACT).any():
            return values, None
    if series.dtype.name.startswith("period"):
        # Its start_time may be in nanoseconds, which end in 2262.
        starts = series.dt.asfreq("us", how="start").astype(np.int64)
        return _read_vector(starts.to_numpy().view("M8[us]"), label)
    if kind in "Mm" and not series.dtype.name.startswith(("date32", "date64")):
        return _read_vector(
            series.to_numpy(f"{kind}8[us]", na_value=np.dtype(f"{kind}8").type("NaT")), label
        )
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):  # lists, or a type that Arrow cannot hash
        return _read_cells(series.tolist(), label)
    return _interpret(codes, distinct.tolist(), label)


def _read_series(series: Any, label: Hashable) -> Column:
    series = series.alias("cells")  # polars takes a name such as "^a.*$" for a pattern
    dtype = series.dtype
    if dtype.is_nested():
        return np.zeros(len(series)), _NESTED
    if dtype.is_float():
        return _read_vector(series.to_numpy(), label)
    if dtype.is_integer():
        if not series.null_count() and dtype not in (nw.Int128, nw.UInt128):
            return series.to_numpy(), None
        if max(-(series.min() or 0), series.max() or 0) > MOST_EXACT:
            return _read_cells(series.to_list(), label)
    if dtype.is_integer() or dtype in (nw.Boolean, nw.Decimal):
        return series.cast(nw.Float64).to_numpy(), None
    if dtype in (nw.Datetime, nw.Date):
        # Arrow itself refuses to round the microseconds of a distant year to a float.
        return series.dt.timestamp("us").to_numpy().astype(np.float64), _DATES
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        text = series.cast(nw.String)
        is_ordered = dtype != nw.String and nw.is_ordered_categorical(series)
        listed = (
            series.cat.get_categories().cast(nw.String)
            if is_ordered
            else text.drop_nulls().unique().sort()
        )
        distinct = listed.to_list()
        if distinct:
            codes = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32)
            codes = codes.fill_null(MISSING_CATEGORY).to_numpy()
            if dtype == nw.String:
                return _interpret(codes, distinct, label)
            return _as_ranks(codes) if is_ordered else (codes, distinct)
    return _read_cells(series.to_list(), label)


def _as_ranks(codes: Array) -> Column:
    """Read an ordered categorical as its places in the order, which are tried as any number is."""
    return np.where(codes == MISSING_CATEGORY, np.nan, codes), None


def _read_vector(values: Array, label: Hashable) -> Column:
    if values.dtype.kind in "biuf":
        return _plain_numbers(values), None
    if (kind := values.dtype.kind) in "Mm":
        # In one unit, so that partitions agree and consecutive days do not pass for row numbers.
        microseconds = values.astype(f"{kind}8[us]").astype(np.int64)
        return np.where(np.isnat(values), np.nan, microseconds), _DATES if kind == "M" else None
    return _read_cells(values.tolist(), label)


def _read_cells(cells: list[Any], label: Hashable) -> Column:
    codes: dict[Any, int] = {}
    try:
        coded = np.array([codes.setdefault(cell, len(codes)) for cell in cells], np.int64)
    except TypeError:
        return np.zeros(len(cells)), _NESTED
    present = np.array([not _is_missing(cell) for cell in codes], bool)
    renumber = np.where(present, np.cumsum(present) - 1, MISSING_CATEGORY)
    return _interpret(renumber[coded], [cell for cell in codes if not _is_missing(cell)], label)


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas.NA has no truth value
        return True


def _interpret(codes: Array, distinct: list[Any], label: Hashable) -> Column:
    """Read Python objects as numbers or times if all of them are, and otherwise as codes."""
    if any(issubclass(kind, complex) for kind in set(map(type, distinct))):
        raise ValueError(f"Complex data not supported: split column {label!r} into its two parts.")
    quantities = list(takewhile(lambda number: number is not None, map(_quantity, distinct)))
    if len(quantities) < len(distinct):
        return codes, Undecided(distinct)
    are_whole = all(isinstance(cell, numbers.Integral) for cell in distinct)
    if are_whole and distinct and len(set(quantities)) <= len(distinct) / 2:
        return codes, Undecided(distinct)  # they differ only in digits that a float drops
    are_dates = bool(distinct) and isinstance(distinct[0], datetime.date | np.datetime64)
    return np.array([*quantities, np.nan])[codes], _DATES if are_dates else None


def _decide(column: Column, label: Hashable, read: Callable[..., Array | None]) -> Column:
    codes, distinct = column
    meant = read(distinct, label) if isinstance(distinct, Undecided) else None
    return column if meant is None else _read_vector(spread(meant, codes), label)


def _quantity(cell: Any) -> float | None:
    """Return a number, or the microseconds of a date or a duration."""
    if isinstance(cell, datetime.datetime):
        offset = np.timedelta64(cell.utcoffset() or 0, "us")
        cell = np.datetime64(cell.replace(tzinfo=None), "us") - offset
    elif isinstance(cell, datetime.date):
        cell = np.datetime64(cell)
    elif (span := as_span(cell)) is not None:
        cell = np.timedelta64(span)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(cell.astype(f"{cell.dtype.kind}8[us]").astype(np.int64))
    return float(cell) if isinstance(cell, numbers.Real | decimal.Decimal | np.bool_) else None


def _plain_numbers(values: Array) -> Array:
    """View or convert numbers so that the kernels can take them."""
    if values.dtype.kind == "b":
        return values.view(np.int8)
    if values.dtype.kind == "f" and values.dtype.itemsize not in (4, 8):
        return values.astype(np.float64)
    return np.asarray(values, values.dtype.newbyteorder("="))


def _gather(
    labels: list[Hashable], n_rows: int, columns: Iterable[tuple[int, Column]], keep_text: bool
) -> RawTable:
    """Build a table from single columns, stacking short ones so that kernels see many at once."""
    if n_rows == 0:
        raise ValueError("The table has no rows (0 samples). Pass at least two.")
    table, alike = RawTable(labels, n_rows), defaultdict(list)
    for position, column in columns:
        values, categories = column if keep_text else _decide(column, labels[position], read_text)
        if categories is _NESTED:
            table.unusable[position], categories = _NESTED, None
            warn(
                f"Column {labels[position]!r} is set aside: {_NESTED}. To use it, split it into "
                "columns of single values.",
                DataWarning,
            )
        if categories is _DATES:
            table.dates.add(position)
            categories = None
        if categories is not None:
            table.categories[position] = categories
        alike[values.dtype, categories is not None, n_rows > 50_000 and position + 1].append(
            (position, values)
        )
    for (_, coded, _), members in alike.items():
        positions, vectors = zip(*members, strict=True)
        stacked = np.array(vectors).T if len(vectors) > 1 else vectors[0][:, None]
        table.blocks.append(Block(np.array(positions), stacked, coded))
    return table


def take_rows(data: Any, rows: Array) -> Any:
    """Return some rows of a table or a column, in the kind of container that it came in."""
    if is_pandas(data):
        return data.iloc[rows]
    if sparse.issparse(data):
        return data.tocsr()[rows]
    native = (
        data
        if isinstance(data, np.ndarray)
        else nw.from_native(_decoded(data), allow_series=True, pass_through=True)
    )
    return (
        native[rows].to_native()
        if isinstance(native, nw.DataFrame | nw.Series)
        else as_array(data)[rows]
    )


def take_columns(data: Any, columns: Array) -> Any:
    """Return some columns of a table, in the kind of container that it came in."""
    if frame_labels(data) is None:
        return data[:, columns]
    if is_pandas(data) or is_dask(data):
        return data.iloc[:, columns.tolist()]
    return nw.from_native(data, eager_only=True).select(nw.nth(*columns.tolist())).to_native()


def take_cells(data: Any, rows: Array, columns: Array) -> Any:
    """Copy some rows of some columns, first by whichever leaves less."""
    if frame_labels(data) is None:
        if not sparse.issparse(data):
            return as_array(data)[np.ix_(rows, columns)]
        data = data.tocsc()
    elif len(rows) * data.shape[1] < len(columns) * data.shape[0]:
        return take_columns(take_rows(data, rows), columns)
    return take_rows(take_columns(data, columns), rows)


def cells_of(data: Any, column: int, rows: Array) -> list[Any]:
    """Return some of a column's values, of the types that the table has."""
    if is_pandas(data):
        cells = list(data.iloc[:, column])
    elif frame_labels(data) is not None:
        cells = nw.from_native(_decoded(data))[:, column].to_list()
    else:
        cells = list(
            data[:, [column]].toarray()[:, 0] if sparse.issparse(data) else data[:, column]
        )
    return [cells[row] for row in rows]
