"""Seeded generators of data whose structure is known."""

from .._migrations import pickle_by_public_name as _pickle_by_public_name
from ._context import make_context_specific
from ._discrete import make_discrete_network
from ._regression import make_regression_network
from ._sample import NetworkSample

__all__ = [
    "NetworkSample",
    "make_context_specific",
    "make_discrete_network",
    "make_regression_network",
]

_pickle_by_public_name(__name__, __all__)
