"""Tests of conditional independence. Each can be used by itself, or passed as ``ci_test``."""

from .._data.tables.queries import Queries
from .._data.tables.table import Table
from .._migrations import pickle_by_public_name as _pickle_by_public_name
from ._base import CIResult, CITest
from ._chi_square import ChiSquareTest
from ._cmi_threshold import CMIThresholdTest
from ._d_separation import DSeparationTest
from ._estimator import EstimatorTest
from ._fisher_z import FisherZTest
from ._g import GTest
from ._mixed import MixedTest
from ._permutation import PermutationTest
from ._pooled import PooledTest
from ._regression import RegressionTest

__all__ = [
    "CIResult",
    "CITest",
    "CMIThresholdTest",
    "ChiSquareTest",
    "DSeparationTest",
    "EstimatorTest",
    "FisherZTest",
    "GTest",
    "MixedTest",
    "PermutationTest",
    "PooledTest",
    "Queries",
    "RegressionTest",
    "Table",
]

_pickle_by_public_name(__name__, __all__)
