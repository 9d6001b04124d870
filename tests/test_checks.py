"""Parameters may be NumPy scalars, as a grid that is made from arrays gives them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mbselect import (
    JMISelector,
    MarkovBlanketSelector,
    StabilitySelector,
    STMBSelector,
    ci,
)
from tests.reference import draw_codes


def narrowest(value):
    """Return the NumPy scalar with the least room for arithmetic."""
    if isinstance(value, float):
        return np.float32(value)
    return np.int8(value) if type(value) is int else np.array([value])[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda as_: MarkovBlanketSelector(interactions=as_(True), verbose=as_(False)),
        lambda as_: MarkovBlanketSelector(algorithm=as_("iamb"), ci_test=as_("g"), n_jobs=as_(2)),
        lambda as_: STMBSelector(as_(0.03125), max_conditioning_size=as_(127), missing=as_("omit")),
        lambda as_: STMBSelector(max_tests=as_(127), min_features_to_select=as_(127)),
        lambda as_: STMBSelector(ci_test=ci.GTest(n_bins=as_(127))),
        lambda as_: STMBSelector(ci_test=ci.PermutationTest(n_permutations=as_(127))),
        lambda as_: STMBSelector(variant=as_("paper")),
        lambda as_: JMISelector(as_(127), n_bins=as_(100), n_jobs=as_(-1)),
        lambda as_: StabilitySelector(
            STMBSelector(), n_resamples=as_(2), verbose=as_(False), random_state=as_(0)
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_numpy_scalars_are_read_as_pythons(make):
    X, y = draw_codes(500, 6, seed=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=500)])
    assert_array_equal(make(narrowest).fit(X, y).support_, make(lambda x: x).fit(X, y).support_)


@pytest.mark.parametrize("settings", [{"interactions": np.int8(1)}, {"max_tests": np.True_}])
def test_a_numpy_scalar_of_the_wrong_kind_is_refused(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
        MarkovBlanketSelector(**settings).fit(*draw_codes(100, 4, seed=0))
