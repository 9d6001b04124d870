from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from mbselect._cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def table():
    """The outcome's blanket is dose and site."""
    random = np.random.default_rng(0)
    dose, noise, error = random.normal(size=(3, 400)).round(4)
    site = random.choice(["north", "south"], 400)
    outcome = np.where(dose + 2 * (site == "north") + error > 1, "ill", "well")
    return pd.DataFrame({"dose": dose, "noise": noise, "site": site, "outcome": outcome})


@pytest.fixture
def path(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"
