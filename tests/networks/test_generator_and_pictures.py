from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from scipy.stats import chisquare

from benchmarks.papers import context
from mbselect.datasets import make_context_specific
from mbselect.networks import CSGS, GSMN
from mbselect.plot import ContextDisplay


def test_the_generator_draws_from_the_stated_distribution():
    table = make_context_specific(50_000, 5, coupling=0.8, switch_effect=-0.5, random_state=0)
    states = np.array([*product([0, 1], repeat=4)])
    centred = states - 0.5
    coupled = 0.8 * sum(centred[:, a] * centred[:, b] for a, b in combinations(range(4), 2))
    chances = np.concatenate([softmax(coupled), softmax(-0.5 * states.sum(axis=1))]) / 2
    assert chisquare(np.bincount(table @ [16, 8, 4, 2, 1]), 50_000 * chances).pvalue > 0.01


def test_the_switch_only_moves():
    first, moved = (make_context_specific(50, 4, switch=at, random_state=0) for at in (0, 2))
    np.testing.assert_array_equal(first[:, [1, 2, 0, 3]], moved)
    with pytest.raises(ValueError, match="below n_features=4"):
        make_context_specific(50, 4, switch=4)


def test_the_display_shows_the_rules_and_keeps_text_as_text():
    names = [r"$\oops$", "a", r"$\worse$", r"$\worst$"]
    table = pd.DataFrame(make_context_specific(50_000, 4, random_state=0), columns=names)
    display = ContextDisplay.from_estimator(CSGS().fit(table), names[3], ax=Figure().subplots())
    display.figure_.draw_without_rendering()  # would raise if a name were read as a formula
    assert [label.get_text() for label in display.ax_.get_xticklabels()] == names[:3]
    assert display.ax_.get_yticklabels()[0].get_text().startswith(r"when $\oops$=0")
    np.testing.assert_allclose(display.im_.get_array(), [[0, 1, 1], [0, 0, 0]])
    assert len(display.ax_.patches) == 2


def test_the_display_of_an_empty_blanket_and_of_bad_requests():
    table = [*product([0, 1], repeat=2)] * 10
    display = ContextDisplay.from_estimator(CSGS().fit(table), 0, ax=Figure().subplots())
    assert display.ax_.get_yticklabels()[0].get_text() == "always\n(100% of rows)"
    with pytest.raises(ValueError, match="no column 'y'"):
        ContextDisplay.from_estimator(CSGS().fit(table), "y")
    with pytest.raises(TypeError, match="Pass CSGS or CSPC"):
        ContextDisplay.from_estimator(GSMN().fit(table), 0)


def test_the_benchmark_sets_its_figures_beside_the_printed_ones(tmp_path):
    context.main(["--rows", "100000", "--tables", "1", "--output", str(tmp_path)])
    assert "6.00 (6.00) | 6.00 (6.00) | 3.42 (3.42)" in (tmp_path / "context.md").read_text()
    assert len(list(tmp_path.glob("*.png"))) == 2
