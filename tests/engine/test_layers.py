"""What the interfaces between the layers promise."""

import ast
import importlib.util
import inspect
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mbselect
from mbselect import MarkovBlanketSelector, STMBSelector, find_all_blankets, find_blanket
from mbselect.ci import GTest, MixedTest
from mbselect.datasets import make_context_specific, make_discrete_network
from mbselect.exceptions import LeakageWarning
from mbselect.networks import CSGS, GSMN
from tests.reference import draw_clinic, draw_codes
from tests.rows.samples import patients

PACKAGE = Path(mbselect.__file__).parent
MODULES = ["mbselect", *(f"mbselect.{name}" for name in ("ci", "datasets", "networks", "plot"))]
LAYERS = [
    *("_runtime", "_kernels", "_data.reading", "_data.tables", "_stats", "_data.coding"),
    *(
        "_regression",
        "_graphs",
        "ci",
        "_search",
        "_decide",
        "_evaluation",
        "_explain",
        "_engine",
        "_selectors",
    ),
    *("plot", "_cli"),
]


def members(blankets):
    return {column: blanket.members for column, blanket in blankets.items()}


@pytest.fixture(params=range(3))
def network(request):
    return pd.DataFrame(make_discrete_network(600, 12, random_state=request.param).data)


class Same(MixedTest):
    pass


def test_an_empty_subclass_gives_the_defaults_blankets(network):
    assert find_all_blankets(network, ci_test=Same()) == find_all_blankets(network)
    assert find_blanket(network, 3, ci_test=Same()) == find_blanket(network, 3)


class Passing(MixedTest):
    def prepare(self, table):
        super().prepare(table)

    def compute_many(self, queries):
        return super().compute_many(queries)


@pytest.mark.parametrize("kind", ["plain", "groups", "survival"])
def test_a_subclass_that_only_calls_super_is_its_parent(kind):
    X, y = patients(0, 400) if kind == "survival" else draw_clinic(800, seed=0)
    groups = np.arange(len(y)) // 4 if kind == "groups" else None
    own, parents = (
        MarkovBlanketSelector(ci_test=test).fit(X, y, groups=groups)
        for test in (Passing(), MixedTest())
    )
    assert own.blanket_ == parents.blanket_
    assert own.probabilities_.tolist() == parents.probabilities_.tolist()
    assert own.explain().to_pandas().equals(parents.explain().to_pandas())


def test_no_look_goes_round_a_subclass_that_computes_for_itself():
    class Generous(MixedTest):
        def compute_many(self, queries):
            results = super().compute_many(queries)
            results[(queries.x == 2) | (queries.y == 2), :3] = -100, 200, 1
            return results

    X = np.random.default_rng(0).normal(size=(300, 4))
    assert find_blanket(X, 0, algorithm="iamb", ci_test=Generous()).members == (2,)


def test_an_empty_subclass_gives_the_defaults_blankets_on_alarm(data_folder):
    alarm = pd.read_csv(data_folder / "mmhc/alarm/s500_v1.csv.gz")
    assert find_all_blankets(alarm, ci_test=Same()) == find_all_blankets(alarm)


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.LeakageWarning")
@pytest.mark.parametrize("seed", range(3))
def test_the_score_does_not_smuggle_in_an_absence_that_the_test_omits(seed):
    X, y = draw_codes(3000, 6, seed)
    X = X.astype(float)
    X[(y == 1) & (np.random.default_rng(seed).random(len(y)) < 0.5), 5] = np.nan
    assert MarkovBlanketSelector(0.01).fit(X, y).blanket_.members == (0, 1, 2, 3, 5)
    assert MarkovBlanketSelector(0.01, missing="omit").fit(X, y).blanket_.members == (0, 1, 2, 3)


@pytest.mark.parametrize("learner", [CSGS, GSMN])
def test_a_subclass_that_computes_for_itself_gets_the_callers_own_rows(learner):
    seen = set()

    class Reading(GTest):
        def compute_many(self, queries):
            seen.add(self.table_.weights is None)
            return super().compute_many(queries)

    X = make_context_specific(2000, 3, random_state=0)
    assert learner(ci_test=Reading()).fit(X).features_ == learner(ci_test="g").fit(X).features_
    assert seen == {True}


def test_two_jobs_compute_at_once_each_with_a_test_of_its_own(network):
    both, met = threading.Barrier(2, timeout=30), {}

    class Waiting(GTest):
        def compute_many(self, queries):
            if threading.get_ident() not in met:
                met[threading.get_ident()] = self
                both.wait()
            return super().compute_many(queries)

    parallel = find_all_blankets(network, ci_test=Waiting(), n_jobs=2)
    assert parallel == find_all_blankets(network, ci_test="g")
    assert len({id(test) for test in met.values()}) == 2


def test_the_plan_says_what_ran():
    X, y = draw_codes(500, 5, seed=0)
    assert "Dirichlet" in MarkovBlanketSelector().fit(X, y).explain().plan
    assert STMBSelector(0.05, ci_test="g").fit(X, y).explain().plan == (
        "search stmb, GTest at alpha 0.05"
    )


def test_a_warning_points_at_the_caller():
    X, _ = draw_codes(500, 5, seed=0)
    with pytest.warns(LeakageWarning) as caught:
        STMBSelector().fit(X, X[:, 0])
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("module", MODULES)
def test_the_source_of_every_public_name_can_be_shown(module):
    module = importlib.import_module(module)
    for name in module.__all__:
        assert f" {name}" in inspect.getsource(getattr(module, name)).split(":")[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_downwards(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    if layer == "_search":  # a search sees no table
        above += ["_data.tables.table", "_data.tables.schema", "_data.coding", "_data.reading"]
    for path in PACKAGE.joinpath(*layer.split(".")).rglob("*.py"):
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                module = importlib.util.resolve_name("." * node.level + node.module, package)
                assert not f"{module}.".startswith(tuple(f"mbselect.{x}." for x in above)), path


def test_omitting_one_missing_value_of_a_noise_column_changes_no_more_than_adding_the_column():
    changes = np.zeros(2)
    for seed in range(4):
        network = pd.DataFrame(make_discrete_network(600, 12, random_state=seed).data)
        complete = network.assign(noise=np.random.default_rng(0).integers(3, size=len(network)))
        holed = complete.assign(noise=complete["noise"].mask(complete.index == 7))
        before = members(find_all_blankets(network))
        for at, table in enumerate((complete, holed)):
            after = members(find_all_blankets(table, missing="omit"))
            changes[at] += sum(after[column] != before[column] for column in network)
        omitted = find_blanket(holed, 5, missing="omit")
        assert omitted.members == find_blanket(complete, 5).members
    assert changes[1] <= changes[0]
