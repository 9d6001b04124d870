import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import dirichlet_multinomial

from mbselect import MarkovBlanketSelector, STMBSelector, find_all_blankets, find_blanket
from mbselect._graphs.dirichlet import DirichletScore
from mbselect._graphs.mixed import regressed_columns
from mbselect._graphs.orders import Chain
from mbselect.ci import GTest, MixedTest, Queries
from mbselect.datasets import make_discrete_network


def noisy(rng, values, levels, share=0.15):
    return np.where(rng.random(len(values)) < share, rng.integers(levels, size=len(values)), values)


def family_table(n_rows=3000, levels=3, seed=0):
    """grandparent -> parent -> target -> child <- spouse, with child -> grandchild, and noise."""
    rng = np.random.default_rng(seed)
    grandparent, spouse, noise = rng.integers(levels, size=(3, n_rows))
    parent = noisy(rng, grandparent, levels)
    target = noisy(rng, parent, levels)
    child = noisy(rng, np.maximum(target, spouse), levels)
    grandchild = noisy(rng, child, levels)
    names = ["grandparent", "parent", "target", "child", "spouse", "grandchild", "noise"]
    columns = [grandparent, parent, target, child, spouse, grandchild, noise]
    return pd.DataFrame(dict(zip(names, columns, strict=True))).astype("category")


@pytest.mark.parametrize("seed", range(5))
def test_family_scores_match_scipy(seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(0, [3, 2, 4], size=(rng.integers(40, 900), 3))
    shares = np.bincount(data[:, 0]) / len(data)
    evidence = np.zeros(4)
    for _, rows in pd.DataFrame(data).groupby([1, 2]):
        counts = np.bincount(rows[0], minlength=3)
        orderings = math.lgamma(len(rows) + 1) - sum(math.lgamma(c + 1) for c in counts)
        for at, strength in enumerate((0.25, 1, 4, 16)):
            prior = strength * (shares + 1 / 3) / 2
            evidence[at] += dirichlet_multinomial.logpmf(counts, prior, len(rows)) - orderings
    scores = DirichletScore(GTest().fit(data).table_).score(Queries.of(1, 0, [2]))
    assert scores[0] == pytest.approx(np.logaddexp.reduce(evidence), abs=1e-3)


@pytest.mark.parametrize(("n_rows", "levels"), [(3000, 3), (20_000, 24)])
def test_finds_members_and_roles(n_rows, levels):
    data = family_table(n_rows, levels)
    for blanket in (find_blanket(data, "target"), find_all_blankets(data)["target"]):
        assert (blanket.parents_children, blanket.spouses) == (("parent", "child"), ("spouse",))


@pytest.mark.parametrize("seed", range(4))
def test_orders_and_labels_do_not_matter_even_on_few_rows(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(make_discrete_network(200, 12, random_state=seed).data).add_prefix("v")
    other = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    other = other.apply(lambda column: rng.permutation(list("abcdefghij"))[column])
    first, second = find_all_blankets(data), find_all_blankets(other)
    assert any(blanket.members for blanket in first.values())
    for name in data:
        assert set(first[name].members) == set(second[name].members)
        assert set(find_blanket(data, name).members) == set(find_blanket(other, name).members)


def test_a_recoded_copy_does_not_split_the_vote():
    data = family_table()
    data["copy"] = data["parent"].cat.rename_categories(list("zyx"))
    selector = MarkovBlanketSelector().fit(data.drop(columns="target"), data["target"])
    assert selector.blanket_.members == ("parent", "child", "spouse")
    assert selector.equivalents_["parent"] == ("copy",)


def test_one_target_does_not_cost_a_search_of_the_whole_table(monkeypatch):
    data = family_table()
    noise = pd.DataFrame(np.random.default_rng(1).integers(3, size=(len(data), 300)))
    sizes, original = [], Chain.__init__

    def spy(self, score, blocks, *rest):
        sizes.append(len(blocks.nodes))
        original(self, score, blocks, *rest)

    monkeypatch.setattr(Chain, "__init__", spy)
    blanket = find_blanket(pd.concat([data, noise], axis=1), "target")
    assert blanket.members == ("parent", "child", "spouse")
    assert 0 < max(sizes) < 30  # of 304; a hundredth of the noise is related to each by chance


@pytest.mark.filterwarnings("error")
def test_many_weak_parents_are_all_found():
    rng = np.random.default_rng(0)
    parents, spouses = rng.normal(size=(3000, 30)), rng.normal(size=(3000, 5))
    y = parents.sum(axis=1) / 3 + rng.normal(size=3000)
    children = y[:, None] / 2 + spouses + rng.normal(size=(3000, 5))
    X = np.column_stack([parents, spouses, children, rng.normal(size=(3000, 10))])
    assert MarkovBlanketSelector().fit(X, y).blanket_.members == tuple(range(40))


@pytest.mark.parametrize(("n_rows", "least", "most"), [(80, 1, 8), (3000, 0, 0)])
def test_only_few_rows_leave_columns_undecided(n_rows, least, most):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 9)) + rng.normal(size=(n_rows, 1))
    y = X[:, 0] + X[:, 1:4].sum(axis=1) / 8 + rng.normal(size=n_rows) / 2
    generous, strict = STMBSelector().fit(X, y), STMBSelector(0.01).fit(X, y)
    n_undecided = generous.support_.sum() - strict.support_.sum()
    assert least <= n_undecided <= most
    doubtful = [row for row in generous.explain() if "a model is likely to gain" in row["reason"]]
    assert [row["role"] for row in doubtful] == ["undecided"] * n_undecided
    assert generous.blanket_.members == strict.blanket_.members


def test_the_default_test_sees_three_way_products():
    x, y, z, w, e = np.random.default_rng(0).normal(size=(5, 2000))
    test = MixedTest().fit(np.column_stack([x, y, z, w, x * z * w + e]))
    assert test.test(0, 4, given=[2, 3]).p_value < 1e-8
    assert test.test(1, 4, given=[2, 3]).p_value > 1e-3


def test_whole_numbers_with_dozens_of_values_are_counted_only_if_their_order_means_nothing():
    rng = np.random.default_rng(0)
    chain = [rng.integers(30, size=5000)]
    for _ in range(4):
        chain.append(noisy(rng, rng.permutation(30)[chain[-1]], 30))
    arbitrary = np.column_stack(chain)
    selector = MarkovBlanketSelector().fit(np.delete(arbitrary, 2, axis=1), arbitrary[:, 2])
    assert not regressed_columns(MixedTest().fit(arbitrary).table_).any()
    assert selector.blanket_.members == (1, 2)

    smooth = np.clip(rng.normal(15, 4, (5000, 1)) + rng.normal(0, 4, (5000, 5)), 0, 29).astype(int)
    assert regressed_columns(MixedTest().fit(smooth).table_).all()


def test_a_rare_level_does_not_join_by_fitting_an_outlier():
    random = np.random.default_rng(0)
    x, e = random.normal(size=(2, 300))
    e[0] = 9
    rare = np.where(np.arange(300) < 3, "gravel", "paved")
    X = pd.DataFrame({"x": x, "z": random.normal(size=300), "street": rare})
    X["w"] = x + e + 3 * random.normal(size=300)
    assert MarkovBlanketSelector(0.01).fit(X, x + e).blanket_.members == ("x", "w")
