import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from benchmarks.data.planted import planted
from benchmarks.speed import categories as speed
from benchmarks.speed import continuous as measurements
from benchmarks.speed import scale
from mbselect import STMBSelector


def test_the_planted_members_are_the_blanket():
    X, y, members = planted(20_000, 30)
    blanket = STMBSelector().fit(X, y).blanket_
    assert set(blanket.members) == members
    assert len(blanket.spouses) == 2


@pytest.mark.usefixtures("one_run")
def test_absent_peers_are_named_and_left_out(tmp_path, monkeypatch, capsys):
    for peer in ("BNLEARN", "PRAZNIK"):
        monkeypatch.setenv(f"MBSELECT_{peer}_RSCRIPT", str(tmp_path / "absent"))
    speed.main(["--parts", "shapes", "--shrink", "200", "--output", str(tmp_path)])
    assert "praznik is not installed" in capsys.readouterr().err
    records = pd.read_csv(tmp_path / "categories.csv")
    assert set(records["method"]) == {"one pass", "IAMB", "STMB", "auto", "JMI"}
    assert records["speed-up"].isna().all()


@pytest.mark.usefixtures("one_run")
def test_the_large_inputs_hold_their_blankets(tmp_path):
    scale.main(["--parts", "large", "--shrink", "25", "--output", str(tmp_path)])
    assert (pd.read_csv(tmp_path / "scale.csv")["members"] >= 7).all()


def test_one_run_of_a_peer_serves_both_types(monkeypatch):
    peer_runs = []

    def peer(package, X, y, members):
        peer_runs.append(package)
        return {"seconds": 8.0 if len(peer_runs) % 2 else 2.0}

    monkeypatch.setattr(speed, "time_r_peer", peer)
    monkeypatch.setattr(speed, "measure", lambda _, X, *rest: {"seconds": X.itemsize})
    records = pd.DataFrame(speed.shapes(1000)).set_index(["method", "data"])["speed-up"].to_dict()
    assert peer_runs == ["bnlearn"] * 4 + ["praznik"]
    assert records["STMB", "geometric mean, int64"] == pytest.approx(0.5)
    assert records["STMB", "geometric mean, int8"] == pytest.approx(4)


def test_the_readme_example_is_python_that_fits():
    example = scale.readme_example()
    compile(example, "README.md", "exec")
    assert ".fit(" in example


def test_only_the_first_process_has_an_empty_cache(tmp_path):
    log = tmp_path / "log"
    scale.time_processes(
        "import os; folder = os.environ['NUMBA_CACHE_DIR']\n"
        f"print(len(os.listdir(folder)), file=open({str(log)!r}, 'a'), flush=True)\n"
        "open(os.path.join(folder, 'compiled'), 'w').close()"
    )
    assert log.read_text().split() == ["0", "1"]


def test_the_continuous_tables_hold_their_blankets(tmp_path, monkeypatch):
    monkeypatch.setattr(measurements, "SHAPES", [(1500, 30)])
    monkeypatch.setattr(measurements, "_peer", lambda *_: Ridge())
    monkeypatch.setattr(measurements, "best_time", lambda work: (2.0, work()))
    measurements.main(["--parts", "shapes", "--peers", "LightGBM", "--output", str(tmp_path)])
    records = pd.read_csv(tmp_path / "continuous_shapes.csv")[:-1]
    assert records["wrong"].tolist() == [0, 0]
    assert records["speed-up"].tolist() == pytest.approx((records["LightGBM"] / 2).tolist())
