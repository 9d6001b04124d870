"""The default test rejects a true null about as often as it says, and finds what is there."""

import pytest

from benchmarks.error_rates.calibration import INTERACTING, KINDS, run


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in INTERACTING])
@pytest.mark.parametrize(
    ("n_rows", "n_given"), [pytest.param(50, 1, marks=pytest.mark.thorough), (300, 0), (300, 3)]
)
def test_false_positive_rate(kind, n_rows, n_given):
    cell = run("auto", kind, n_rows, n_given, repeats=2000 if n_rows < 300 else 1000, seed=1)
    assert cell["false_positives"] <= 7.5  # a true 5% has a standard error of at most 0.7
    assert n_rows < 300 or cell["power"] >= 40


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=[pytest.mark.thorough] * (at % 2))
        for at, kind in enumerate(INTERACTING)
    ],
)
def test_false_positive_rate_given_columns_that_interact(kind):
    cell = run("auto", kind, 300, 3, repeats=1000, seed=1)
    assert cell["false_positives"] <= 7.5
    assert cell["power"] >= 40
