"""What `find_all_blankets` does on numbers, against known networks and direct calculation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

from mbselect import find_all_blankets
from mbselect._stats.empirical_bayes import break_even


def linear_network(n_rows, n_nodes, density, seed):
    """Return rows of a network with edges of 0.3 to 0.8, and each node's parents."""
    random = np.random.default_rng(seed)
    data, parents = random.normal(size=(n_rows, n_nodes)), []
    for node in range(n_nodes):
        parents.append(np.flatnonzero(random.random(node) < density).tolist())
        for parent in parents[node]:
            data[:, node] += random.uniform(0.3, 0.8) * random.choice([-1, 1]) * data[:, parent]
        data[:, node] /= data[:, node].std()
    return data, parents


def moral_pairs(parents):
    families = (sorted({child, *own} - {-1}) for child, own in enumerate(parents))
    return {pair for family in families for pair in combinations(family, 2)}


def found_pairs(data, **settings):
    blankets = find_all_blankets(data, **settings)
    return {(a, b) for a in blankets for b in blankets[a].members if a < b}


@pytest.mark.parametrize("seed", range(3))
def test_a_network_with_large_families_is_recovered(seed):
    data, parents = linear_network(3000, 20, 0.25, seed)
    assert len(found_pairs(data) ^ moral_pairs(parents)) <= 2


def test_the_order_of_rows_and_columns_does_not_matter():
    data = pd.DataFrame(linear_network(80, 15, 0.2, 0)[0])
    shuffled = data.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert found_pairs(data) == found_pairs(shuffled) != set()


def test_a_smaller_alpha_still_raises_the_learnt_penalty():
    data = linear_network(80, 15, 0.2, 0)[0]
    assert len(found_pairs(data, alpha=0.0001)) < 0.8 * len(found_pairs(data))


def test_noise_has_no_more_members_than_the_tests_allow():
    tables = np.random.default_rng(0).normal(size=(10, 100, 20))
    assert sum(len(found_pairs(table)) for table in tables) <= 3  # 1 is expected at alpha 0.01


@pytest.mark.parametrize(("share", "effect"), [(0.1, 2.5), (0.02, 3.5), (0.3, 2.5)])
def test_break_even_is_that_of_the_true_mixture(share, effect):
    random = np.random.default_rng(0)
    z = np.abs(random.normal(size=100_000) + effect * (random.random(100_000) < share))

    def excess(at):
        edges = share * (norm.pdf(at - effect) + norm.pdf(at + effect)) / 2
        return edges - (1 - share) * norm.pdf(at)

    assert break_even(z, 0.05, 5.0) == pytest.approx(brentq(excess, 0, 6), abs=0.1)


def test_a_column_that_acts_only_through_a_product_with_a_member_is_found():
    a, b, noise, e = np.random.default_rng(0).normal(size=(4, 1000))
    blankets = find_all_blankets(np.column_stack([a + a * b + e, a, b, noise]))
    assert blankets[0].members == (1, 2)
