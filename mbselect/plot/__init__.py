"""Pictures of a selection, in the manner of scikit-learn's displays. They need matplotlib."""

from ._alpha_path import AlphaPathDisplay
from ._blanket import BlanketDisplay
from ._comparison import ComparisonDisplay
from ._contexts import ContextDisplay
from ._stability import StabilityDisplay

__all__ = [
    "AlphaPathDisplay",
    "BlanketDisplay",
    "ComparisonDisplay",
    "ContextDisplay",
    "StabilityDisplay",
]

# Pickles then name the public path, which will outlive any private layout.
for _name in __all__:
    globals()[_name].__module__ = __name__
