"""Pictures of a selection, in the manner of scikit-learn's displays. They need matplotlib."""

from .._migrations import pickle_by_public_name as _pickle_by_public_name
from ._alpha_path import AlphaPathDisplay
from ._blanket import BlanketDisplay
from ._comparison import ComparisonDisplay
from ._contexts import ContextDisplay
from ._effect import EffectDisplay
from ._probability import ProbabilityDisplay
from ._size import SizeDisplay
from ._stability import StabilityDisplay

__all__ = [
    "AlphaPathDisplay",
    "BlanketDisplay",
    "ComparisonDisplay",
    "ContextDisplay",
    "EffectDisplay",
    "ProbabilityDisplay",
    "SizeDisplay",
    "StabilityDisplay",
]

_pickle_by_public_name(__name__, __all__)
