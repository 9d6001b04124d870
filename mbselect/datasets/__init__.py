"""Seeded generators of data whose structure is known."""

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

# Pickles then name the public path, which will outlive any private layout.
NetworkSample.__module__ = __name__
