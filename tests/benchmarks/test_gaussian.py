import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.blankets import gaussian
from benchmarks.peers import categorical as blanket_peers
from benchmarks.peers import gaussian as gaussian_peers


@pytest.fixture(autouse=True)
def collider(tmp_path, monkeypatch):
    """Stand in for ecoli70 with a -> c <- b and a lone d, the child listed first."""
    root = {"parents": [], "coefficients": {"(Intercept)": [1]}, "variance": [1]}
    weights = {"(Intercept)": [3], "a": [2], "b": [-1]}
    child = {"parents": ["a", "b"], "coefficients": weights, "variance": [4]}
    network = {"nodes": list("cabd"), "cpds": {"c": child} | dict.fromkeys("abd", root)}
    (tmp_path / "gaussian").mkdir()
    (tmp_path / "gaussian/ecoli70.json").write_text(json.dumps(network))
    monkeypatch.setenv("MBSELECT_DATA", str(tmp_path))


def as_text(members):
    return {column: "".join(sorted(own)) for column, own in members.items()}


def test_samples_follow_the_network():
    data, true = gaussian.load_case("ecoli70", 50_000, 0)
    assert as_text(true) == {"a": "bc", "b": "ac", "c": "ab", "d": ""}
    assert data["c"].mean() == pytest.approx(4, abs=0.05)
    assert np.allclose(data.cov()["c"], [9, 2, -1, 0], atol=0.15)
    assert not data.equals(gaussian.load_case("ecoli70", 50_000, 1)[0])


@pytest.mark.parametrize("peer", gaussian_peers.PEERS)
def test_a_peer_finds_the_spouses_and_is_not_run_twice(peer, tmp_path, monkeypatch):
    if peer == gaussian_peers.BOSS:
        pytest.importorskip("causallearn")
    elif peer == gaussian_peers.FLOP:
        pytest.importorskip("flopsearch")
    elif not blanket_peers.is_installed(peer):
        pytest.skip("bnlearn is not installed")
    data, true = gaussian.load_case("ecoli70", 2000, 1)
    answer = gaussian_peers.peer_blankets(peer, data, tmp_path)
    assert as_text(answer[0]) == as_text(true)
    monkeypatch.setattr(blanket_peers, "is_installed", lambda _: False)
    monkeypatch.setattr(gaussian_peers, "find_spec", lambda _: None)
    assert gaussian_peers.peer_blankets(peer, data, tmp_path) == answer
    with pytest.raises(blanket_peers.NoAnswer):
        gaussian_peers.peer_blankets(peer, data, tmp_path, retime=True)


@pytest.mark.parametrize(("flag", "n_named"), [("", len(gaussian_peers.PEERS)), ("--no-peers", 0)])
def test_absent_peers_are_named_and_left_out(flag, n_named, tmp_path, monkeypatch):
    monkeypatch.setattr(blanket_peers, "is_installed", lambda _: False)
    monkeypatch.setattr(gaussian_peers, "find_spec", lambda _: None)
    arguments = f"--networks ecoli70 --rows 2000 --samples 1 {flag}".split()
    gaussian.main([*arguments, "--output", str(tmp_path)])
    distances = pd.read_csv(tmp_path / "gaussian.csv", index_col="method")["distance"]
    assert distances.to_dict() == dict.fromkeys(gaussian.OURS, 0)
    assert (tmp_path / "gaussian.md").read_text().count("not installed") == n_named
