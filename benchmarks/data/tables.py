"""Load the tables with a class to predict: the ten of Brown et al. (2012), and four wide ones."""

from typing import NamedTuple

import pandas as pd
from sklearn.datasets import fetch_openml

from ..common import MissingData, data_file, data_folder


class Listing(NamedTuple):
    """Where OpenML has a table, and its shape there without the class."""

    openml_id: int
    shape: tuple[int, int]


TABLES = {
    "congress": Listing(56, (435, 16)),
    "heart": Listing(53, (270, 13)),
    "krvskp": Listing(3, (3196, 36)),
    "lungcancer": Listing(163, (32, 56)),
    "landsat": Listing(182, (6430, 36)),  # standardised, and five rows short of the original
    "parkinsons": Listing(1488, (195, 22)),
    "spect": Listing(336, (267, 22)),
    "splice": Listing(46, (3190, 60)),
    "waveform": Listing(60, (5000, 40)),
    "wine": Listing(187, (178, 13)),
}
LARGE = ("krvskp", "landsat", "splice", "waveform")
WIDE = ("madelon", "colon", "leukemia", "pcmac")

_FORMAT = "It has a header row, and the class as its last column."
_UCI = f"The table is in the UCI Machine Learning Repository. {_FORMAT}"
_SKFEATURE = (
    "The table is published as a .mat file in skfeature/data of "
    f"https://github.com/jundongl/scikit-feature. {_FORMAT} The others are named x0, x1, ..."
)


def load_table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Load a raw table and its class from MBSELECT_DATA, or if that is unset, from OpenML."""
    if name in WIDE:
        table = pd.read_csv(data_file(f"wide/{name}.csv.gz", _SKFEATURE))
    elif data_folder() is not None:
        table = pd.read_csv(data_file(f"feast/{name}.csv", _UCI))
    else:
        return _download(name)
    return table.iloc[:, :-1], table.iloc[:, -1]


def _download(name: str) -> tuple[pd.DataFrame, pd.Series]:
    openml_id, shape = TABLES[name]
    remedy = f"set MBSELECT_DATA to a folder that holds feast/{name}.csv. {_UCI}"
    try:
        X, y = fetch_openml(data_id=openml_id, as_frame=True, return_X_y=True, cache=True)
    except (OSError, ValueError) as error:
        raise MissingData(
            f"Could not download {name}, OpenML's table {openml_id}: {error}. "
            f"Connect to the internet once, after which it is cached, or {remedy}"
        ) from error
    if X.shape != shape:
        raise MissingData(
            f"OpenML's table {openml_id} has shape {X.shape}, where {name} should have {shape}. "
            f"Instead, {remedy}"
        )
    return X.apply(_as_in_csv), y


def _as_in_csv(column: pd.Series) -> pd.Series:
    """Read numerals as numbers, so that both sources of a table give the models the same input."""
    try:
        return pd.to_numeric(column.astype(object))
    except ValueError:
        return column
