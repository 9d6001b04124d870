import pandas as pd

from benchmarks import scale, speed
from benchmarks.planted import planted
from mbselect import STMBSelector


def test_the_planted_members_are_the_blanket():
    X, y, members = planted(20_000, 30)
    blanket = STMBSelector().fit(X, y).blanket_
    assert set(blanket.members) == members
    assert len(blanket.spouses) == 2


def test_absent_peers_are_named_and_left_out(tmp_path, monkeypatch, capsys):
    for peer in ("BNLEARN", "PRAZNIK"):
        monkeypatch.setenv(f"MBSELECT_{peer}_RSCRIPT", str(tmp_path / "absent"))
    speed.main(["--parts", "shapes", "--shrink", "200", "--output", str(tmp_path)])
    assert "praznik is not installed" in capsys.readouterr().err
    records = pd.read_csv(tmp_path / "speed.csv")
    assert set(records["method"]) == {"one pass", "IAMB", "STMB", "auto", "JMI"}
    assert records["speed-up"].isna().all()


def test_the_large_inputs_hold_their_blankets(tmp_path):
    scale.main(["--parts", "large", "--shrink", "25", "--output", str(tmp_path)])
    assert (pd.read_csv(tmp_path / "scale.csv")["members"] >= 7).all()
