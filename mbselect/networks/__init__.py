"""Learners of Markov networks on discrete tables, some of which find context-specific structure."""

from .._migrations import pickle_by_public_name as _pickle_by_public_name
from ._context_learners import CSGS, CSPC
from ._dtsl import DTSL
from ._graph_learners import GSMN, IBMAPHC
from ._gssl import GSSL
from ._network import MarkovNetwork
from ._rules import BlanketRule, BlanketRules

__all__ = [
    "CSGS",
    "CSPC",
    "DTSL",
    "GSMN",
    "GSSL",
    "IBMAPHC",
    "BlanketRule",
    "BlanketRules",
    "MarkovNetwork",
]

_pickle_by_public_name(__name__, __all__)
