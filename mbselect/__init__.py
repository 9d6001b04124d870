"""Feature selectors for scikit-learn that find a target's Markov blanket."""

from ._engine.blanket import Blanket, Blankets
from ._engine.cache import FitCache
from ._engine.find import find_all_blankets, find_blanket
from ._explain.explanation import Explanation
from ._migrations import new_instance as new_instance  # pickles call it by this name
from ._migrations import pickle_by_public_name as _pickle_by_public_name
from ._migrations import pickle_table_parts as _pickle_table_parts
from ._selectors.blanket import IPCMBSelector, MarkovBlanketSelector, STMBSelector
from ._selectors.cross_validated import MarkovBlanketSelectorCV
from ._selectors.jmi import JMISelector
from ._selectors.stability import StabilitySelector

__version__ = "0.2.0"

__all__ = [
    "Blanket",
    "Blankets",
    "Explanation",
    "FitCache",
    "IPCMBSelector",
    "JMISelector",
    "MarkovBlanketSelector",
    "MarkovBlanketSelectorCV",
    "STMBSelector",
    "StabilitySelector",
    "find_all_blankets",
    "find_blanket",
]

_pickle_by_public_name(__name__, __all__)
_pickle_table_parts()
