import os
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from tests.reference import draw_clinic


@pytest.fixture(params=["pandas", "polars"])
def make_frame(request):
    """Build a frame from a dictionary of columns, once with each library."""
    return {"pandas": pd.DataFrame, "polars": pl.DataFrame}[request.param]


@pytest.fixture
def clinic():
    """A raw table and a target whose blanket is `tests.reference.CLINIC_BLANKET`."""
    return draw_clinic(3000, seed=0)


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("MBSELECT_DATA"):
        pytest.skip("MBSELECT_DATA is not set")
    return Path(os.environ["MBSELECT_DATA"])
