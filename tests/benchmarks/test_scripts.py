"""Each script, run small. Nothing here judges the selectors' accuracy on the benchmarks."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn.datasets import load_wine

from benchmarks.blankets import categorical as peers
from benchmarks.blankets import survival
from benchmarks.error_rates import calibration, dependent_rows
from benchmarks.papers import figure3, table1, table2
from benchmarks.peers import categorical as blanket_peers
from benchmarks.prediction import feast, wide
from benchmarks.speed import reading
from mbselect import ci
from mbselect.datasets import make_discrete_network


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a script on a data folder of small stand-ins; return its records and Markdown."""
    for folder in ("feast", "wide", "mmhc/hailfinder"):
        (tmp_path / folder).mkdir(parents=True)
    load_wine(as_frame=True).frame.to_csv(tmp_path / "feast/wine.csv", index=False)

    rng = np.random.default_rng(0)
    madelon = pd.DataFrame(rng.normal(size=(120, 500)).round(2))
    madelon["class"] = madelon[28] + rng.normal(size=120) / 4 > 0
    madelon.to_csv(tmp_path / "wide/madelon.csv.gz", index=False)

    network = tmp_path / "mmhc/hailfinder"
    sample = make_discrete_network(5000, edges=[(0, 1), (2, 3)], random_state=0)
    for version in (1, 2, 3):
        rows = pd.DataFrame(sample.data).add_prefix("V")
        rows.to_csv(network / f"s5000_v{version}.csv.gz", index=False)
    (network / "edges.csv").write_text("parent,child\nV0,V1\nV2,V3\n")
    (network / "edges_as_published.csv").write_text("parent,child\nV0,V2\nV1,V3\n")
    monkeypatch.setenv("MBSELECT_DATA", str(tmp_path))

    def run(script, arguments, name=None):
        name = name or script.__name__.rpartition(".")[2]
        script.main([*arguments.split(), "--output", str(tmp_path / "out")])
        text = (tmp_path / f"out/{name}.md").read_text(encoding="utf-8")
        return pd.read_csv(tmp_path / f"out/{name}.csv"), text

    return run


def test_feast(run, tmp_path):
    records, text = run(feast, "--tables wine --splits 2 --auto --jobs 1")
    assert records.groupby("setting").size().to_dict() == {"paper": 4, "defaults": 6}
    sizes = records.query("setting == 'defaults'").set_index("selector")["columns"]
    assert sizes["JMI at its size"] == sizes["MarkovBlanketSelector"]
    assert records["error"].between(0.5, 25).all()
    assert "| 8.99 | 8.99 | 8.99 |" in text
    assert (tmp_path / "out/feast.png").read_bytes().startswith(b"\x89PNG")


def test_table1_shows_that_hiton_alone_is_unsound(run):
    records, _ = run(table1, "--rows 200 --samples 1")
    wrong = records.query("test == @table1.ORACLE and distance > 0")
    assert wrong[["network", "algorithm"]].to_numpy().tolist() == [
        ["5BN", "HITON"],
        ["7BN", "HITON"],
    ]


def test_table2_scores_hailfinder_against_both_graphs(run):
    records, text = run(table2, "--networks hailfinder --rows 5000 --samples 2")
    means = records.groupby("network")["distance"].mean().to_dict()
    assert means == pytest.approx({"hailfinder": 0, table2.AS_PUBLISHED: 2**0.5})
    assert "| 1.10 | 1.04 |" in text


def test_figure3(run, tmp_path):
    records, text = run(figure3, "--networks 2")
    assert len(records) == 2 * len(table2.ALGORITHMS)
    assert records["violations"].between(0, 11_520).all()
    assert text.rstrip().endswith("| 2 |")
    assert (tmp_path / "out/figure3.png").read_bytes().startswith(b"\x89PNG")


def test_wide_counts_madelons_columns(run):
    records, _ = run(wide, "--tables madelon --folds 2")
    counts = records.set_index("selector")[["relevant", "others"]]
    assert counts.loc["All columns"].tolist() == [20, 480]
    assert (counts["relevant"] >= 1).all()


def test_wide_noise(run):
    records, _ = run(wide, "--tables noise --noise-tables 1 --noise-columns 20", "noise")
    assert len(records) == 12
    assert records["members"].mean() < 2


def test_calibration_covers_every_test_that_reads_data():
    public = {getattr(ci, name) for name in ci.__all__ if name.endswith("Test")}
    assert set(map(type, calibration.TESTS.values())) == public - {ci.CITest, ci.DSeparationTest}


def test_calibration_finds_an_exact_test_exact(run):
    records, _ = run(calibration, "--tests fisher-z --data linear --rows 300 --repeats 400")
    assert records["false_positives"].mean() == pytest.approx(5, abs=2)
    assert (records["power"] > 95).all()


@pytest.mark.parametrize("kind", calibration.KINDS)
def test_calibration_data_is_null_where_it_says(kind):
    data = calibration.draw(kind, 20_000, 3, np.random.default_rng(0))
    x, other_x, null, real = data[:, [0, 1, calibration.PAIRS, 2 * calibration.PAIRS]].T
    # The two x differ only in their own noise, so under the null neither tells more about y.
    shapes = (np.tanh, np.abs, lambda values: np.abs(values - 1))
    for y, is_null in ((null, True), (real, False)):
        least = min(pearsonr(f(x) - f(other_x), g(y)).pvalue for f in shapes for g in shapes)
        assert least > 1e-4 if is_null else least < 1e-10


def test_peers_are_recorded_or_named_as_missing(run, monkeypatch):
    monkeypatch.setattr(blanket_peers, "is_installed", lambda _: False)
    arguments = "--parts published --networks hailfinder --rows 5000"
    _, text = run(peers, arguments, "categorical_published")
    assert "| hailfinder | 5000 | 0.000 | 0.000 | 0.289 |" in text
    assert "| 0.262 | -0.262 |" in text
    _, text = run(peers, f"{arguments} --live", "categorical_published")
    assert "0.289" not in text
    assert text.count("not installed") == len(blanket_peers.PROGRAMS)


@pytest.mark.parametrize("table", reading.TABLES)
def test_reading_writes_files_of_the_size_asked_for(tmp_path, table):
    reading.write(table, 0.2, path := tmp_path / "table.csv")
    assert path.stat().st_size == pytest.approx(200_000, rel=0.1)
    assert reading.measure("mbselect", path)[1] > 1


def test_dependent_rows_sets_the_peers_beside_us(tmp_path):
    flags = "--data both tied --groups 20 --censored 0.5 --given 1 --repeats 10 --output"
    dependent_rows.main([*flags.split(), str(tmp_path)])
    records = pd.read_csv(tmp_path / "dependent_rows.csv")
    assert records["data"].tolist() == ["both", "both", "tied"]
    assert (records["peer's power"][:2] >= 50).all()


def test_delayed_entry_agrees_with_lifelines(run):
    pytest.importorskip("lifelines")
    records, _ = run(survival, "--parts entry --designs changing --repeats 1", "survival-entry")
    assert records["ratio"].item() == pytest.approx(1, abs=0.15)


def test_the_causes_of_a_cohort_are_found():
    cohort = survival.make_cohort("mixed", 2000, 120, seed=0)
    assert 0.3 < 1 - cohort.y["event"].mean() < 0.5
    assert survival.f1(survival.timed_fit(cohort.X, cohort.y)[0], cohort.causes) >= 0.9
