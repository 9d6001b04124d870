"""The short names that ``ci_test`` takes."""

from typing import Any

from sklearn.base import clone

from ._base import CITest
from ._chi_square import ChiSquareTest
from ._cmi_threshold import CMIThresholdTest
from ._fisher_z import FisherZTest
from ._g import GTest
from ._mixed import MixedTest
from ._permutation import PermutationTest
from ._pooled import PooledTest
from ._regression import RegressionTest

TESTS: dict[str, type[CITest]] = {
    "auto": MixedTest,
    "g": GTest,
    "chi2": ChiSquareTest,
    "cmi": CMIThresholdTest,
    "pooled": PooledTest,
    "fisher-z": FisherZTest,
    "regression": RegressionTest,
    "permutation": PermutationTest,
}


def make_test(ci_test: Any) -> CITest:
    """Return an unfitted test of our own, so that the caller's object never holds the data."""
    if isinstance(ci_test, CITest):
        copy: CITest = clone(ci_test)
        return copy
    if isinstance(ci_test, str) and ci_test in TESTS:
        return TESTS[ci_test]()
    names = ", ".join(map(repr, TESTS))
    raise ValueError(f"ci_test must be a CITest object or one of {names}, not {ci_test!r}.")
