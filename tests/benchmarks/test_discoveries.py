import numpy as np
import pandas as pd
import pytest

from benchmarks.data import designs
from benchmarks.error_rates import discoveries


def test_the_errors_are_shares_of_the_picks_and_of_the_truth():
    assert discoveries.errors("abcd", "abcxyz") == {"false": 0.25, "found": 0.5}
    assert discoveries.errors("", "ab") == {"false": 0, "found": 0}


@pytest.mark.parametrize("name", designs.DESIGNS)
def test_a_study_is_repeatable_and_has_its_size(name):
    first, again, other = (designs.make_study(name, seed) for seed in (0, 0, 1))
    assert first.X.equals(again.X)
    assert (first.y == again.y).all()
    assert first.members != other.members
    assert len(first.members & set(first.X)) == designs.DESIGNS[name].size


def test_the_true_columns_hold_the_signal():
    X, y, true, _ = designs.make_study("chain", 0)
    left = np.linalg.lstsq(X[list(true)], y)[1][0] / len(y)
    assert (left, y.var()) == pytest.approx((1, 2), rel=0.2)


@pytest.mark.thorough
def test_the_script_writes_its_tables(tmp_path, monkeypatch):
    monkeypatch.delenv("MBSELECT_PEERS_PYTHON", raising=False)
    monkeypatch.setattr(discoveries, "FAMILIES", ["linear"])
    subset = "--designs products weights --data systems --tables colleges --seeds 0"
    discoveries.main([*subset.split(), "--output", str(tmp_path)])
    rates, ranges, seeds = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("discoveries", "reliability", "seeds")
    )
    assert rates["design"].tolist() == ["products", "weights"]
    assert ranges["columns"].sum() == 2 * (50 + 200)
    assert seeds.columns.tolist() == ["table", "blanket_", "support_", "fdr=0.1"]
