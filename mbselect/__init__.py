"""Feature selectors for scikit-learn that find a target's Markov blanket."""

from ._blanket import Blanket
from ._cache import FitCache
from ._explanation import Explanation
from ._find import find_all_blankets, find_blanket
from ._graphs import Blankets
from ._selectors.jmi import JMISelector
from ._selectors.searches import IPCMBSelector, MarkovBlanketSelector, STMBSelector
from ._selectors.stability import StabilitySelector

__version__ = "0.1.0"

__all__ = [
    "Blanket",
    "Blankets",
    "Explanation",
    "FitCache",
    "IPCMBSelector",
    "JMISelector",
    "MarkovBlanketSelector",
    "STMBSelector",
    "StabilitySelector",
    "find_all_blankets",
    "find_blanket",
]

# Pickles then name the public path, which will outlive any private layout.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
