"""Compiled loops over plain arrays; the only package that imports numba, on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .basis import add_moments as add_moments
    from .basis import build_terms as build_terms
    from .basis import evaluate_terms as evaluate_terms
    from .basis import multiply_terms as multiply_terms
    from .binning import choose_bins as choose_bins
    from .binning import code_rows as code_rows
    from .contingency import summarise_cells as summarise_cells
    from .contingency import summarise_tables as summarise_tables
    from .contingency import tabulate_deviances as tabulate_deviances
    from .counting import count_sparse as count_sparse
    from .counting import count_tables as count_tables
    from .families import score_families as score_families
    from .memo import find_or_add as find_or_add
    from .memo import refill as refill
    from .orders import reinsert as reinsert
    from .packing import pack_by_columns as pack_by_columns
    from .packing import pack_by_rows as pack_by_rows
    from .packing import ranges_by_columns as ranges_by_columns
    from .packing import ranges_by_rows as ranges_by_rows
    from .regression import regress as regress
    from .signs import best_partners as best_partners
    from .sweeps import climb as climb
    from .sweeps import sums_held as sums_held

_MODULES = {
    "add_moments": "basis",
    "best_partners": "signs",
    "build_terms": "basis",
    "evaluate_terms": "basis",
    "multiply_terms": "basis",
    "choose_bins": "binning",
    "code_rows": "binning",
    "climb": "sweeps",
    "sums_held": "sweeps",
    "count_sparse": "counting",
    "count_tables": "counting",
    "find_or_add": "memo",
    "pack_by_columns": "packing",
    "pack_by_rows": "packing",
    "ranges_by_columns": "packing",
    "ranges_by_rows": "packing",
    "refill": "memo",
    "regress": "regression",
    "reinsert": "orders",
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
