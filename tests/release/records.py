"""Where the records are kept, and how an answer is written down and compared."""

import json
import math
import tarfile
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from mbselect import Blanket, Explanation, FitCache
from mbselect.ci import CIResult
from mbselect.networks import BlanketRule

FOLDER = Path(__file__).parent / "stored"
PICKLES = "pickles.tar.xz"  # one archive, since many pickles hold the same table
# All call themselves 0.1.0, so each release and its folder go by the commit.
RELEASES = FIRST, SECOND, THIRD = "a7e7329", "2a6d08f", "5e6f6b2"

_FIELDS = {
    Blanket: ("members", "parents_children", "spouses", "n_tests"),
    BlanketRule: ("context", "blanket", "share", "frequencies", "condition"),
    CIResult: ("log_p", "statistic", "dof", "has_power", "effect_size", "n_rows"),
    FitCache: ("max_bytes",),
}


@cache
def read_record(name):
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def read_releases(name):
    """Return the entries of every release's record, by release and key."""
    return {
        (release, key): entry
        for release in RELEASES
        for key, entry in read_record(f"{release}/{name}").items()
    }


def write_record(name, entries):
    """Write one entry a line, so that a diff names the entries that changed."""
    lines = (
        f"{json.dumps(key)}: {json.dumps(entry, allow_nan=False)}" for key, entry in entries.items()
    )
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


@cache
def read_pickles(release):
    with tarfile.open(FOLDER / release / PICKLES) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def attributes(thing, names):
    return {name: plain(getattr(thing, name)) for name in names if hasattr(thing, name)}


def plain(value):
    """Restate a value for JSON. Only what may gain keys later becomes a dictionary."""
    for kind, fields in _FIELDS.items():
        if isinstance(value, kind):
            return attributes(value, fields)
    if isinstance(value, Explanation):
        rows = [{field: plain(cell) for field, cell in row.items()} for row in value]
        return {"target": plain(value.target), "rows": rows}
    if isinstance(value, BaseEstimator):
        # The parameters of scikit-learn's own estimators come and go with its versions.
        is_ours = not type(value).__module__.startswith("sklearn")
        parameters = value.get_params(deep=False) if is_ours else {}
        parts = {name: plain(part) for name, part in parameters.items()}
        return {"class": type(value).__name__, **parts, **attributes(value, ["steps"])}
    if sparse.issparse(value):
        return plain(value.toarray())
    if hasattr(value, "to_numpy"):
        return plain(value.to_numpy())
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return plain(list(value.items()))
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def without_additions(current, recorded):
    """Drop the keys that the record does not have, at any depth."""
    if isinstance(current, dict) and isinstance(recorded, dict):
        return {
            key: without_additions(current[key], recorded[key])
            for key in current
            if key in recorded
        }
    if isinstance(current, list) and isinstance(recorded, list) and len(current) == len(recorded):
        return [without_additions(*pair) for pair in zip(current, recorded, strict=True)]
    return current


def assert_as_recorded(current, recorded):
    np.testing.assert_equal(without_additions(current, recorded), recorded)
