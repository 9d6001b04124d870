"""Learners of Markov networks on discrete tables, some of which find context-specific structure."""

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

# Pickles then name the public path, which will outlive any private layout.
for _name in __all__:
    globals()[_name].__module__ = __name__
