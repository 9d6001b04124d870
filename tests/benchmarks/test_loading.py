import os
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from benchmarks.common import MissingData
from benchmarks.data import tables
from benchmarks.data.bif import parse_bif
from benchmarks.data.networks import load_case, load_edges, load_network
from benchmarks.peers import categorical as blanket_peers
from benchmarks.peers.categorical import MIIC, PROGRAMS, NoAnswer, is_installed, peer_blankets
from mbselect.datasets import make_discrete_network

needs_data = pytest.mark.skipif(
    not os.environ.get("MBSELECT_DATA"), reason="MBSELECT_DATA is unset"
)

BIF = """
network unknown {
}
variable wet {
  type discrete [ 2 ] { yes, no };
}
variable sky {
  type discrete [ 3 ] { <5, 5-12, 12+ };
}
probability ( wet | sky ) {
  (12+) 1.0, 0.0;
  (<5) 0.0, 1.0;
  (5-12) 2.5e-1, 0.75;
}
probability ( sky ) {
  table 0.5, 0.3, 0.2;
}
"""


def test_a_bif_network_is_read_and_sampled():
    network = parse_bif(BIF)
    assert network.edges == [("sky", "wet")]
    assert network.tables[0].tolist() == [[0, 1], [0.25, 0.75], [1, 0]]
    sample = network.sample(20_000, seed=0)
    shares = pd.crosstab(sample["sky"], sample["wet"], normalize=True)
    np.testing.assert_allclose(shares, [[0, 0.5], [0.075, 0.225], [0.2, 0]], atol=0.01)
    assert sample.equals(network.sample(20_000, seed=0))


@pytest.mark.parametrize("text", ["", BIF.replace("(<5) 0.0, 1.0;", ""), BIF.replace("0.5", "0.9")])
def test_broken_bif_is_refused(text):
    with pytest.raises(ValueError, match="probabilit"):
        parse_bif(text)


@needs_data
def test_hailfinders_two_sources_have_one_graph():
    network = load_network("hailfinder")
    numbered = {tuple(f"V{network.names.index(end)}" for end in edge) for edge in network.edges}
    assert numbered == set(load_edges("hailfinder"))


@needs_data
@pytest.mark.parametrize(("name", "mean_size"), [("alarm", 3.51), ("child", 3.0), ("asia", 2.5)])
def test_true_blankets_have_the_published_size(name, mean_size):
    data, truth = load_case(name, 500)
    assert len(data) == 500
    assert np.mean([len(members) for members in truth.values()]) == pytest.approx(
        mean_size, abs=0.005
    )


def test_missing_samples_are_named_with_their_source(monkeypatch, tmp_path):
    monkeypatch.delenv("MBSELECT_DATA", raising=False)
    with pytest.raises(MissingData, match=r"not set.*mmhc/alarm/s500_v1.csv.gz.*mmhc_paper"):
        load_case("alarm", 500)
    monkeypatch.setenv("MBSELECT_DATA", str(tmp_path))
    with pytest.raises(MissingData, match=r"has no feast/wine.csv"):
        tables.load_table("wine")


@pytest.fixture
def openml(monkeypatch):
    """Put a stand-in, which gives or raises an answer, in place of the download."""
    monkeypatch.delenv("MBSELECT_DATA", raising=False)

    def serve(answer):
        def fetch_openml(**request):
            assert request == {"data_id": 56, "as_frame": True, "return_X_y": True, "cache": True}
            if isinstance(answer, Exception):
                raise answer
            return answer, pd.Series(["a"] * len(answer), dtype="category")

        monkeypatch.setattr(tables, "fetch_openml", fetch_openml)

    return serve


def test_a_download_reads_numerals_as_numbers(openml):
    openml(pd.DataFrame([["y", *"1" * 15], [None] * 16, ["n", *"3" * 15]] * 145, dtype="category"))
    X, y = tables.load_table("congress")
    assert len(y) == 435
    assert X[0].dropna().tolist()[:2] == ["y", "n"]
    np.testing.assert_array_equal(X[1][:3], [1, np.nan, 3])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (URLError("offline"), r"offline.*Connect to the internet.*MBSELECT_DATA"),
        (pd.DataFrame(np.zeros((435, 15))), r"\(435, 15\).*should have \(435, 16\).*MBSELECT_DATA"),
    ],
)
def test_a_failed_download_says_what_to_do(openml, answer, message):
    openml(answer)
    with pytest.raises(MissingData, match=message):
        tables.load_table("congress")


@pytest.fixture
def collider():
    sample = make_discrete_network(3000, edges=[(0, 1), (2, 1)], random_state=0)
    return pd.DataFrame({"constant": 0} | dict(zip("abc", sample.data.T, strict=True)))


@pytest.mark.parametrize("peer", PROGRAMS)
def test_a_peer_finds_a_collider_and_is_remembered(peer, collider, tmp_path, monkeypatch):
    if not is_installed(peer):
        pytest.skip(f"{peer} is not installed")
    expected = {"constant": (), "a": ("b", "c"), "b": ("a", "c"), "c": ("a", "b")}
    assert peer_blankets(peer, collider, 600, tmp_path) == expected
    monkeypatch.setattr(blanket_peers, "is_installed", lambda _: False)
    assert peer_blankets(peer, collider, 600, tmp_path) == expected
    with pytest.raises(NoAnswer, match="not installed"):
        peer_blankets(peer, collider[1:], 600, tmp_path)


@pytest.mark.parametrize(
    ("program", "seconds", "message"),
    [("import time; time.sleep(60)", 0.1, r"stopped after 0.1 s"), ("1 / 0", 600, "ZeroDivision")],
)
def test_a_peer_without_an_answer_says_why(
    program, seconds, message, collider, tmp_path, monkeypatch
):
    monkeypatch.setitem(PROGRAMS, MIIC, program)
    monkeypatch.setattr(blanket_peers, "is_installed", lambda _: True)
    with pytest.raises(NoAnswer, match=message):
        peer_blankets(MIIC, collider, seconds, tmp_path)
