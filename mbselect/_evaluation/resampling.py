"""What every caller that fits on some of the rows needs: those rows, and their metadata."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._data.coding import encode
from .._data.coding.declared import check_target, declared_types
from .._data.coding.kinds import Options, are_small_whole_numbers
from .._data.reading.frames import as_array, is_dask, is_pandas, read_table, take_rows
from .._data.reading.raw import RawTable
from .._data.reading.source import MemorySource, read_weights
from .._data.reading.targets import columns_of, is_survival, read_survival
from .._typing import Array, Bools, Floats, Ints

Split = tuple[Ints, Ints]


def open_for_splitting(
    X: Any, y: Any, target_type: str, sample_weight: Any, groups: Any, caller: str
) -> MemorySource:
    """Check the input, and read it with the target to stratify by. Every row is kept."""
    if is_dask(X) or is_dask(y):
        raise TypeError(
            f"{caller} draws rows from a table in memory. Call compute() on the Dask "
            "collection, or on a sample of it; joblib's Dask backend can then spread the fits."
        )
    if is_survival(y, target_type):
        y = read_survival(y)
    elif len(columns := columns_of(y)) > 1:
        y = next(iter(columns.values()))
    source = MemorySource(X, y, None, groups)
    read_weights(sample_weight, source.raw.n_rows)
    return source


def read_outcome(source: MemorySource, target_type: str) -> tuple[Array, bool]:
    """Return the target as numbers, with classes numbered from 0, and whether it is continuous."""
    values = source.raw.numbers(source.n_features)
    is_continuous = _is_continuous(source.part([], np.arange(len(values))), target_type)
    if is_continuous and target_type == "auto" and are_small_whole_numbers(values):
        is_continuous = _is_continuous(source, target_type)  # the table may be one of codes
    return values if is_continuous else np.unique(values, return_inverse=True)[1], is_continuous


def _is_continuous(source: MemorySource, target_type: str) -> bool:
    target = source.n_features
    table = encode(source, Options(declared_types(source, "auto", target, target_type), target))
    check_target(table, target, target_type)
    return table.is_continuous(target)


def read_cells(X: Any) -> tuple[RawTable, Floats, Bools]:
    """Return a table as read, as a matrix with NaN for what is not finite, and its text columns."""
    raw = read_table(X)
    if raw.sparse is not None:
        raise ValueError(
            "The default model takes no large sparse matrix. Pass an estimator that does."
        )
    cells = np.column_stack([raw.numbers(at) for at in range(len(raw.labels))])
    cells[np.isinf(cells)] = np.nan
    return raw, cells, np.isin(np.arange(len(raw.labels)), list(raw.categories))


def read_splits(splits: Iterable[Any], n_rows: int) -> list[Split]:
    """Return the positions of the training and test rows, however each split lists them."""
    pairs = [tuple(split) if isinstance(split, Iterable) else () for split in splits]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "Each split must be a pair: its training rows and its test rows. To give each row's "
            "fold instead, use sklearn.model_selection.PredefinedSplit."
        )
    return [(_positions(train, n_rows), _positions(test, n_rows)) for train, test in pairs]


def _positions(rows: Any, n_rows: int) -> Ints:
    try:
        positions: Ints = np.arange(n_rows)[rows if isinstance(rows, slice) else np.asarray(rows)]
    except IndexError:
        positions = np.arange(0)
    if positions.ndim != 1 or not len(positions):
        raise ValueError(
            f"Each side of a split must name some of the {n_rows} rows, by whole positions from 0 "
            "or by a mask with a boolean for each row. The labels of an index will not do."
        )
    return positions


def indexable(data: Any) -> Any:
    """Return a table or a column in a form from which rows are cheap to take."""
    if sparse.issparse(data):
        return data.tocsr()
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    return data if is_pandas(data) or wrapped is not data else as_array(data)


def on_rows(params: Mapping[str, Any], rows: Ints, n_rows: int) -> dict[str, Any]:
    """Cut the metadata that has an entry for each row, and pass on the rest."""
    arrays = {name: indexable(value) for name, value in params.items()}
    cut = {
        name: take_rows(value, rows)
        for name, value in arrays.items()
        if np.shape(value)[:1] == (n_rows,)
    }
    return {**params, **cut}


def metadata_for(selector: Any, sample_weight: Any, groups: Any) -> dict[str, Any]:
    """Return the arguments for a selector's ``fit``. One that tests nothing needs no groups."""
    takes_groups = has_fit_parameter(selector, "groups") or splits_by_group(selector)
    params = {"groups": groups} if groups is not None and takes_groups else {}
    return params | weights_for(selector, sample_weight)


def weights_for(estimator: Any, sample_weight: Any, required: bool = True) -> dict[str, Any]:
    """Return the weights, if any, under the name by which ``fit`` takes them without routing."""
    if sample_weight is None:
        return {}
    prefix, receiver = _receiver(estimator)
    if has_fit_parameter(receiver, "sample_weight") or _takes_keywords(receiver):
        return {f"{prefix}sample_weight": sample_weight}
    if required:
        raise ValueError(
            f"{type(receiver).__name__} takes no sample_weight. Leave it out, or use another."
        )
    return {}


def _receiver(estimator: Any) -> tuple[str, Any]:
    """Follow weights through Pipelines and wrappers: return their name's prefix, and their end."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        prefix, receiver = _receiver(last)
        return f"{name}__{prefix}", receiver
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    passes_on = _takes_keywords(estimator) and not has_fit_parameter(estimator, "sample_weight")
    return _receiver(inner) if passes_on and hasattr(inner, "fit") else ("", estimator)


def _takes_keywords(estimator: Any) -> bool:
    fit = getattr(estimator, "fit", None)
    parameters = inspect.signature(fit).parameters.values() if fit else ()
    return any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)


def splits_by_group(estimator: Any) -> bool:
    """Tell whether an estimator has folds of its own that need groups, as a search may."""
    return bool(
        get_routing_for_object(getattr(estimator, "cv", None)).consumes("split", ["groups"])
    )


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a weight for each row, as the caller gave them, or else ones."""
    return np.ones(n_rows) * (1 if sample_weight is None else np.asarray(sample_weight, np.float64))


def commonest(codes: Floats, most: int) -> Floats:
    """Return, in their own order, at most so many of the values that occur most often."""
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:most]])
