"""With a perfect test, the sound searches are exact and the others are not."""

from itertools import islice

import numpy as np
import pytest

from mbselect import IPCMBSelector, STMBSelector, find_all_blankets, find_blanket
from mbselect.ci import DSeparationTest
from tests.reference import draw_dag, true_blanket

SOUND = ["auto", "stmb", "ipcmb", "pcmb", "gs", "iamb", "inter-iamb", "fast-iamb", "kiamb"]
MISSED_SPOUSE = [(0, 1), (0, 3), (1, 4), (2, 3), (2, 4), (3, 1)], 2
KEPT_OUTSIDER = [(0, 2), (0, 3), (0, 4), (1, 2), (1, 4), (5, 2), (5, 3)], 1


def search(algorithm, n_nodes, edges, target, **settings):
    settings = {"ci_test": DSeparationTest(edges), "max_conditioning_size": None} | settings
    return find_blanket(np.zeros((1, n_nodes)), target, algorithm=algorithm, **settings)


def mistakes(algorithm, n_graphs, **settings):
    for seed in range(n_graphs):
        n_nodes, edges = draw_dag(seed)
        found = search(algorithm, n_nodes, edges, 0, **settings)
        if (found.parents_children, found.spouses) != true_blanket(edges, 0):
            yield edges, found


@pytest.mark.parametrize("share", [0.2, pytest.param(1, marks=pytest.mark.thorough)])
@pytest.mark.parametrize("algorithm", SOUND)
def test_members_and_roles_are_exact(algorithm, share):
    n_graphs = {"auto": 1000, "stmb": 2000, "ipcmb": 2000}.get(algorithm, 150)
    assert list(islice(mistakes(algorithm, round(share * n_graphs)), 1)) == []


@pytest.mark.parametrize("algorithm", ["stmb-paper", "hiton", "mmmb", "ks"])
def test_the_others_keep_or_lose_a_column_on_some_graph(algorithm):
    # With no cap on its approximate blankets, Koller-Sahami is exact backward elimination.
    cap = 3 if algorithm == "ks" else None
    assert any(
        set(found.members) != set().union(*true_blanket(edges, 0))
        for edges, found in mistakes(algorithm, 2000, max_conditioning_size=cap)
    )


@pytest.mark.parametrize("algorithm", ["stmb-paper", "hiton", "mmmb", "ks"])
def test_the_others_never_lose_a_parent_or_child(algorithm):
    for edges, found in mistakes(algorithm, 100):
        assert set(true_blanket(edges, 0)[0]) <= set(found.members)


@pytest.mark.parametrize(
    ("case", "right", "printed"),
    [(MISSED_SPOUSE, (0, 1, 3, 4), (0, 3, 4)), (KEPT_OUTSIDER, (0, 2, 4, 5), (0, 2, 3, 4, 5))],
)
def test_counter_examples_to_the_printed_algorithm(case, right, printed):
    for algorithm in SOUND:
        assert search(algorithm, 6, *case).members == right, algorithm
    assert search("stmb-paper", 6, *case).members == printed


@pytest.mark.parametrize("selector", [STMBSelector, IPCMBSelector])
@pytest.mark.parametrize(("edges", "target"), [MISSED_SPOUSE, KEPT_OUTSIDER])
def test_selectors_report_the_true_roles(selector, edges, target):
    edges = [tuple(5 if node == target else node - (node > target) for node in e) for e in edges]
    fitted = selector(ci_test=DSeparationTest(edges)).fit(np.zeros((2, 5)), [0, 0])
    direct, spouses = true_blanket(edges, 5)
    roles = dict.fromkeys(direct, "direct") | dict.fromkeys(spouses, "spouse")
    assert fitted.explain().to_dict()["role"] == [roles.get(column) for column in range(5)]


def test_without_a_symmetry_check_a_descendant_stays():
    edges = [(0, 1), (2, 1), (1, 3), (2, 3)]
    assert search("ipcmb", 4, edges, 0).members == (1, 2)
    assert search("ipcmb", 4, edges, 0, symmetry="or").members == (1, 2, 3)
    assert search("hiton", 4, edges, 0).members == (1, 2, 3)


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "iamb"])
def test_the_cap_does_not_bound_the_final_shrink(algorithm):
    edges = [(0, middle) for middle in range(1, 6)] + [(middle, 6) for middle in range(1, 6)]
    assert search(algorithm, 7, edges, 6, max_conditioning_size=1).members == (1, 2, 3, 4, 5)


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb"])
def test_a_forced_column_is_conditioned_on_and_not_listed(algorithm):
    for seed in range(60):
        n_nodes, edges = draw_dag(seed)
        found = search(algorithm, n_nodes, edges, 0, always_include=[1])
        assert set(found.members) == set().union(*true_blanket(edges, 0)) - {1}


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb", "iamb"])
def test_all_blankets_give_the_skeleton_and_the_moral_graph(algorithm):
    for seed in range(25):
        n_nodes, edges = draw_dag(seed)
        blankets = find_all_blankets(
            np.zeros((1, n_nodes)),
            algorithm=algorithm,
            ci_test=DSeparationTest(edges),
            max_conditioning_size=None,
        )
        skeleton, moral = blankets.skeleton(), blankets.moral_graph()
        for node in range(n_nodes):
            direct, spouses = true_blanket(edges, node)
            assert (blankets[node].parents_children, blankets[node].spouses) == (direct, spouses)
            assert (set(skeleton[node]), set(moral[node])) == ({*direct}, {*direct, *spouses})


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb", "iamb"])
def test_n_tests_counts_distinct_tests_computed(algorithm):
    asked = []

    class Counting(DSeparationTest):
        def compute(self, x, y, given):
            asked.append((frozenset((x, y)), frozenset(given)))
            return super().compute(x, y, given)

    edges, target = KEPT_OUTSIDER
    found = search(algorithm, 6, edges, target, ci_test=Counting(edges))
    assert found.n_tests == len(asked) == len(set(asked))
