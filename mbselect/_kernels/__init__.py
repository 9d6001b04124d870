"""Compiled loops over plain arrays; the only package that imports numba, on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .contingency import summarise_cells as summarise_cells
    from .contingency import summarise_tables as summarise_tables
    from .contingency import tabulate_deviances as tabulate_deviances
    from .counting import count_sparse as count_sparse
    from .counting import count_tables as count_tables
    from .families import score_families as score_families
    from .histograms import add_to_histograms as add_to_histograms
    from .locating import bin_columns as bin_columns
    from .locating import interpolate as interpolate
    from .memo import find_or_add as find_or_add
    from .memo import refill as refill
    from .orders import sample_graphs as sample_graphs
    from .packing import pack_by_columns as pack_by_columns
    from .packing import pack_by_rows as pack_by_rows
    from .packing import ranges_by_columns as ranges_by_columns
    from .packing import ranges_by_rows as ranges_by_rows
    from .regression import regress as regress
    from .sets import sample_sets as sample_sets

_MODULES = {
    "add_to_histograms": "histograms",
    "bin_columns": "locating",
    "count_sparse": "counting",
    "count_tables": "counting",
    "find_or_add": "memo",
    "interpolate": "locating",
    "pack_by_columns": "packing",
    "pack_by_rows": "packing",
    "ranges_by_columns": "packing",
    "ranges_by_rows": "packing",
    "refill": "memo",
    "regress": "regression",
    "sample_graphs": "orders",
    "sample_sets": "sets",
    "score_families": "families",
    "summarise_cells": "contingency",
    "summarise_tables": "contingency",
    "tabulate_deviances": "contingency",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]
