from collections import Counter
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from mbselect.ci import ChiSquareTest, CIResult, CITest, DSeparationTest, GTest, PooledTest
from mbselect.datasets import make_context_specific
from mbselect.networks import CSGS, CSPC

seeds = st.integers(0, 10**6)
quick = settings(max_examples=12, deadline=None, derandomize=True)


def random_table(seed, n_rows=300):
    random = np.random.default_rng(seed)
    levels = random.integers(2, 4, 4)
    cells = np.array([*np.ndindex(*levels)])
    return cells[random.choice(len(cells), n_rows, p=random.dirichlet([0.7] * len(cells)))]


def edges_at(model, row):
    (edges,) = [edges for context, edges in model.graphs_ if context.items() <= row.items()]
    return edges


def as_set(features):
    return {frozenset(feature.items()) for feature in features}


def test_the_supplements_example_step_by_step():
    asked = []

    class Oracle(CITest):
        def compute(self, x, y, given):
            labels = self.table_.labels
            context = {labels[column]: self.table_.values(column)[0] for column in given}
            independent = {x, y} == {0, 1} and context == {"c": 1}
            if context.items() <= {"a": 0, "b": 0, "c": 1}.items():
                asked.append((labels[x] + labels[y], context, independent))
            return CIResult(0.0 if independent else -np.inf)

    table = pd.DataFrame(product([0, 1], repeat=3), columns=list("abc"))
    model = CSGS(ci_test=Oracle(), order=list("abc")).fit(table)
    assert asked[:4] == [
        ("ab", {}, False),  # grow adds the spurious edge
        ("ac", {"b": 0}, False),  # grow adds a-c, given b, which shows that a-b was added
        ("ab", {"c": 1}, True),  # shrink removes the spurious edge
        ("ac", {}, False),  # shrink keeps a-c, and b is no longer given
    ]
    assert asked[4:] == [("bc", {"a": 0}, False), ("bc", {}, False)]
    assert edges_at(model, {"a": 0, "b": 0, "c": 1}) == [("a", "c"), ("b", "c")]
    assert edges_at(model, {"a": 0, "b": 0, "c": 0}) == [("a", "b"), ("a", "c"), ("b", "c")]


class Twin:
    """One row and one test at a time, on SciPy."""

    def __init__(self, table):
        self.table, self.answers = table, {}

    def dependent(self, a, b, row, given):
        key = frozenset([a, b]), frozenset((column, row[column]) for column in given)
        if key not in self.answers:
            rows = self.table[(self.table[:, given] == row[given]).all(axis=1)]
            codes = [np.unique(rows[:, column], return_inverse=True)[1] for column in (a, b)]
            counts = np.zeros([column.max() + 1 for column in codes])
            np.add.at(counts, tuple(codes), 1)
            result = chi2_contingency(counts, correction=False)
            self.answers[key] = result.pvalue <= 0.05 and len(rows) >= 5 * result.dof
        return self.answers[key]

    def csgs(self, row):
        graph = nx.empty_graph(len(row))
        for a in graph:
            for b in graph:
                if b not in (a, *graph[a]) and self.dependent(a, b, row, list(graph[a])):
                    graph.add_edge(a, b)
            for b in sorted(graph[a]):
                if not self.dependent(a, b, row, list(set(graph[a]) - {b})):
                    graph.remove_edge(a, b)
        return graph

    def cspc(self, row):
        graph = nx.complete_graph(len(row))
        for size in range(len(row) - 1):
            before = graph.copy()
            for a, b in before.edges:
                pools = sorted(set(before[a]) - {b}), sorted(set(before[b]) - {a})
                subsets = sorted({subset for pool in pools for subset in combinations(pool, size)})
                if not all(self.dependent(a, b, row, list(subset)) for subset in subsets):
                    graph.remove_edge(a, b)
        return graph


@pytest.mark.parametrize("model", [CSGS(0.05, order=range(4)), CSPC(0.05)])
@quick
@given(seed=seeds)
def test_graphs_features_and_test_count_match_a_plain_twin(model, seed):
    table = random_table(seed)
    model.fit(table)
    twin, features = Twin(table), []
    for row in np.unique(table, axis=0):
        graph = getattr(twin, type(model).__name__.lower())(row)
        assert edges_at(model, dict(enumerate(row))) == sorted(graph.edges)
        cliques = [*nx.find_cliques(graph), *([node] for node in graph)]
        features += [{node: row[node] for node in clique} for clique in cliques]
    assert as_set(model.features_) == as_set(features)
    assert len(model.features_) == len(as_set(features))
    assert model.n_tests_ == len(twin.answers)


@pytest.mark.parametrize("base", [ChiSquareTest, GTest, PooledTest])
def test_batched_tests_agree_with_fitting_each_context(base):
    class OneAtATime(base):
        pass

    table = random_table(3, 3000)
    fast, slow = (CSGS(ci_test=test()).fit(table) for test in (base, OneAtATime))
    assert fast.graphs_ == slow.graphs_
    assert len(fast.graphs_) > 1


def test_a_users_test_sees_every_row_without_weights():
    seen = []

    class Counting(CITest):
        def compute(self, x, y, given):
            seen.append((len(self.table_.codes(x)), self.table_.weights))
            return CIResult(0.0)

    CSGS(ci_test=Counting()).fit(random_table(0))
    assert set(seen) == {(300, None)}


@pytest.mark.parametrize("name", ["auto", "cmi", "fisher-z", "regression", "permutation"])
def test_every_named_test_finds_the_context(name):
    table = make_context_specific(1000, 3, coupling=3, switch_effect=2, random_state=0)
    model = CSGS(ci_test=name, order=[0]).fit(table)
    assert (1, 2) in edges_at(model, {0: 0, 1: 0, 2: 0})
    assert (1, 2) not in edges_at(model, {0: 1, 1: 1, 2: 1})


@pytest.mark.parametrize("learner", [CSGS, CSPC])
def test_a_chain_is_recovered_under_d_separation(learner):
    chain = [(0, 1), (1, 2), (2, 3)]
    model = learner(ci_test=DSeparationTest(chain)).fit([*product([0, 1], repeat=4)])
    assert model.graphs_ == [({}, chain)]


def test_figure_5_at_six_variables_over_ten_tables_with_a_moving_switch():
    lengths = []
    for seed in range(10):
        switch = seed % 6
        table = make_context_specific(100_000, switch=switch, random_state=seed)
        csgs, cspc = CSGS().fit(table), CSPC().fit(table)
        assert csgs.order_[0] == switch
        assert csgs.n_tests_ < cspc.n_tests_
        lengths += [
            np.mean([len(f) for f in model.features_ if f.get(switch) == w])
            for model, w in product([csgs, cspc], [0, 1])
        ]
    off, on = np.reshape(lengths, (10, 2, 2)).mean(axis=0).T
    assert off.min() >= 5.3
    assert on.max() <= 2.2


@pytest.mark.parametrize("learner", [CSGS, CSPC])
@quick
@given(seed=seeds)
def test_the_order_of_rows_and_columns_does_not_matter(learner, seed):
    table = pd.DataFrame(random_table(seed), columns=list("abcd"))
    shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    assert as_set(learner().fit(table).features_) == as_set(learner().fit(shuffled).features_)


def test_tables_too_wide_for_integer_keys():
    table = np.random.default_rng(0).integers(0, 4, (300, 28))
    table[:, 27] = table[:, 0]
    model = CSGS(1e-6).fit(table)
    assert model.graphs_ == [({}, [(0, 27)])]
    assert Counter(map(len, model.features_)) == {1: 28 * 4, 2: 4}


def customers(plans):
    random, n = np.random.default_rng(0), 20_000
    plan, age, region = random.choice(plans, n), *random.integers(0, 2, (2, n))
    chance = 0.1 + 0.3 * age + (plan == "basic") * (0.1 + 0.35 * region)
    columns = {"age": age, "noise": random.integers(0, 3, n), "region": region, "plan": plan}
    return pd.DataFrame({**columns, "churn": random.random(n) < chance})


def test_rules_name_the_context():
    table = customers(["basic", "premium"])
    rules = CSGS(order=["plan", "age", "region", "noise"]).fit(table).rules_["churn"]
    assert str(rules) == "when plan=basic: age, region; otherwise: age"
    assert rules.columns == ["plan", "age", "region"]
    assert rules[0].share == pytest.approx((table.plan == "basic").mean())


def test_rules_single_out_one_level_of_many():
    rules = CSGS().fit(customers(["basic", "plus", "premium"])).rules_["churn"]
    assert (rules[0].context, rules[0].blanket) == ({"plan": "basic"}, ("age", "region"))
    assert all("region" not in rule.blanket for rule in rules[1:])


def test_one_rule_is_unconditional():
    model = CSGS(max_rules=1).fit(customers(["basic", "plus", "premium"]))
    assert str(model.rules_["churn"]) == "always: age, plan"


@quick
@given(seed=seeds, max_rules=st.integers(1, 6))
def test_rules_summarise_the_graphs_of_the_rows_that_they_cover(seed, max_rules):
    table = random_table(seed)
    model = CSGS(max_rules=max_rules).fit(table)
    for target, rules in model.rules_.items():
        assert len(rules) <= max_rules
        assert rules[-1].context == {}
        left = [dict(enumerate(row)) for row in table.tolist()]
        for rule in rules:
            covered = [row for row in left if rule.context.items() <= row.items()]
            left = [row for row in left if not rule.context.items() <= row.items()]
            assert target not in rule.context
            assert rule.share == pytest.approx(len(covered) / len(table))
            edges = Counter(edge for row in covered for edge in edges_at(model, row))
            for column in set(range(4)) - {target}:
                share = edges[min(column, target), max(column, target)] / len(covered)
                is_fixed = len({row[column] for row in covered}) == 1 and column in rules.columns
                if not is_fixed:
                    assert rule.frequencies.get(column, 0) == pytest.approx(share)
                    assert (column in rule.blanket) == (share >= 0.5)
