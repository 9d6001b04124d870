"""What every caller that fits on some of the rows needs: those rows, and their metadata."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import has_fit_parameter

from ._encoding import encode
from ._encoding.declared import check_target, declared_types
from ._encoding.kinds import Options
from ._io.reading import as_array, is_dask, is_pandas, take_rows
from ._io.source import MemorySource, read_weights
from ._io.targets import columns_of, is_survival, read_survival
from ._typing import Array, Floats, Ints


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
    target = source.n_features
    declared = declared_types(source, "auto", target, target_type)
    table = encode(source, Options(declared, target))
    check_target(table, target, target_type)
    values = source.raw.numbers(target)
    if table.is_continuous(target):
        return values, True
    return np.unique(values, return_inverse=True)[1], False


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
        if value.shape[:1] == (n_rows,)
    }
    return {**params, **cut}


def metadata_for(selector: Any, sample_weight: Any, groups: Any) -> dict[str, Any]:
    """Return the arguments for a selector's ``fit``. One that tests nothing needs no groups."""
    params = {} if sample_weight is None else {"sample_weight": sample_weight}
    # A selector that wraps another takes weights among its **params.
    if params and not any(has_fit_parameter(selector, name) for name in (*params, "params")):
        raise ValueError(
            f"{type(selector).__name__} takes no sample_weight. Leave it out, or use another."
        )
    takes_groups = groups is not None and has_fit_parameter(selector, "groups")
    return params | ({"groups": groups} if takes_groups else {})


def routing_to(selector: Any, wrapper: Any) -> MetadataRouter:
    """Describe a wrapper whose ``fit`` takes metadata itself, and passes on what is requested."""
    mapping = MethodMapping().add(caller="fit", callee="fit")
    # A Pipeline calls fit_transform, whose route scikit-learn 1.6 does not infer from that of fit.
    mapping.add(caller="fit_transform", callee="fit")
    router = MetadataRouter(owner=type(wrapper).__name__).add_self_request(wrapper)
    return router.add(selector=selector, method_mapping=mapping)


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a weight for each row, as the caller gave them, or else ones."""
    return np.ones(n_rows) * (1 if sample_weight is None else np.asarray(sample_weight, np.float64))


def commonest(codes: Floats, most: int) -> Floats:
    """Return, in their own order, at most so many of the values that occur most often."""
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:most]])
