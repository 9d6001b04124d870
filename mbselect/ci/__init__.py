"""Tests of conditional independence. Each can be used by itself, or passed as ``ci_test``."""

from .._data.queries import Queries
from .._data.table import Table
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

# Pickles then name the public path, which will outlive any private layout.
for _name in __all__:
    globals()[_name].__module__ = __name__
