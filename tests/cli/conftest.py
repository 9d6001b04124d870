import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from mbselect._cli import main
from mbselect._cli.arguments import make_parser
from mbselect._cli.reading import read_file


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
def read(tmp_path):
    def read(content, *flags):
        """Return the columns as lists, and the notes."""
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        arguments = make_parser().parse_args(["select", str(path), "--target", "y", *flags])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            X, y = read_file(arguments)
        table = X.join(y).astype(object)
        notes = " ".join(str(warning.message) for warning in caught)
        return table.where(table.notna(), None).to_dict("list"), notes

    return read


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
