"""The searches find what they found before. regenerate.py says how to record a chosen change."""

import pytest

from tests.release.records import read_record
from tests.release.searches import CASES, run_case


@pytest.mark.parametrize("name", CASES)
def test_the_blanket_is_as_recorded(name):
    assert run_case(name) == read_record("blankets")[name]
