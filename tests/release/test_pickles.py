"""What 0.1.0 pickled still opens, with the same answers."""

import pickle
from importlib import import_module

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

from mbselect import STMBSelector, ci
from tests.release.objects import (
    LEARNERS,
    SELECTORS,
    TESTS,
    UNFITTED,
    answers,
    ask,
    describe_estimator,
    fit_selector,
    fit_test,
)
from tests.release.records import assert_as_recorded, plain, read_pickles, read_record
from tests.release.samples import switched_table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

ANSWERS, RESULTS = read_record("answers"), read_record("test-results")
# Their statistics may improve, so they keep their verdicts and not their numbers.
REGRESSIONS = ci.MixedTest, ci.RegressionTest, ci.EstimatorTest
REGRESSING = [name for name, (test, *_) in TESTS.items() if isinstance(test, REGRESSIONS)]


def load(name):
    return pickle.loads(read_pickles()[name])


def load_twice(name):
    """Return the stored object, and what becomes of it when the current code pickles it."""
    return load(name), pickle.loads(pickle.dumps(load(name)))


def assert_same_results(results, expected, tolerance=1e-10):
    """Allow for the last digits alone, since a kernel sums in the order that suits the CPU."""
    for result, other in zip(results, expected, strict=True):
        numbers = [[float(each[field]) for field in other] for each in (result, other)]
        np.testing.assert_allclose(*numbers, rtol=tolerance, atol=tolerance)


def test_every_public_class_is_stored():
    stored = {base for name in ANSWERS for base in type(load(name)).__mro__}
    paths = [path.split(":") for path in read_record("signatures")]
    public = [getattr(import_module(module), name) for module, name in paths if "." not in name]
    assert {thing for thing in public if isinstance(thing, type)} <= stored


@pytest.mark.parametrize("name", ANSWERS)
def test_the_answers_are_the_same(name):
    # A network's scores go through NumPy's exp and log, whose last bits depend on the CPU.
    scores = ("score", "score_samples") if name in LEARNERS else ()
    exact = {key: answer for key, answer in ANSWERS[name].items() if key not in scores}
    for thing in load_twice(name):
        found = answers(name, thing)
        assert_as_recorded(found, exact)
        for key in scores:
            np.testing.assert_array_max_ulp(found[key], ANSWERS[name][key], maxulp=4)


@pytest.mark.parametrize("name", [name for name in ANSWERS if "parameters" in ANSWERS[name]])
def test_a_clone_has_the_same_parameters(name):
    recorded = {key: ANSWERS[name][key] for key in ("repr", "parameters")}
    assert_as_recorded(describe_estimator(clone(load(name))), recorded)


@pytest.mark.parametrize("name", UNFITTED)
def test_a_parameter_added_since_has_its_default(name):
    assert plain(load(name)) == plain(UNFITTED[name])


@pytest.mark.parametrize("name", [name for name in TESTS if name not in REGRESSING])
def test_a_test_gives_the_same_results(name):
    for test in (*load_twice(name), fit_test(load(name), TESTS[name][1])):
        # 0.1.0 held a regression's terms in single precision.
        assert_same_results(plain(ask(test)), RESULTS[name], 1e-6 if "fisher" in name else 1e-10)


@pytest.mark.parametrize("name", REGRESSING)
def test_a_regression_answers_as_a_fresh_one_and_keeps_its_verdicts(name):
    unfitted, kind, _ = TESTS[name]
    fresh = ask(fit_test(clone(unfitted), kind))
    assert_same_results(plain(ask(fit_test(load(name), kind))), plain(fresh))
    # A matrix that 0.1.0 kept sparse is stored as bins, and so gives the answers that it gave then.
    is_binned = name.startswith("mixed-on-wide-sparse")
    for test in load_twice(name):
        assert_same_results(plain(ask(test)), RESULTS[name] if is_binned else plain(fresh))
    level = np.log(0.001)
    verdicts = [recorded["log_p"] < level for recorded in RESULTS[name]]
    assert [result.log_p < level for result in fresh] == verdicts


@pytest.mark.filterwarnings("ignore:The blanket has")
@pytest.mark.parametrize("name", [name for name in SELECTORS if name != "blanket-stopped"])
def test_a_selector_refits_to_the_same_columns(name):
    selector, recorded = fit_selector(load(name), SELECTORS[name][1]), ANSWERS[name]
    assert selector.get_support(indices=True).tolist() == recorded["get_support"]
    if "blanket_" in recorded:
        assert list(selector.blanket_.members) == recorded["blanket_"]["members"]


def test_a_pipeline_refits_to_the_same_columns():
    pipeline = fit_selector(clone(load("pipeline")), "continuous")
    assert pipeline[0].get_support(indices=True).tolist() == ANSWERS["pipeline"]["get_support"]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_network_refits_to_the_same_model(name):
    table = switched_table(LEARNERS[name][1])
    learner = load(name).fit(table)
    assert plain(learner.features_) == ANSWERS[name]["features_"]
    assert learner.score(table) == pytest.approx(ANSWERS[name]["score"], rel=1e-5)


def test_a_cache_opens_empty_and_is_shared_by_fits():
    cache = load("cache")
    assert len(cache) == 0
    for alpha in (0.01, 0.05):
        fit_selector(STMBSelector(alpha, cache=cache), "continuous")
        assert len(cache) == 1


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.endswith("display")])
def test_a_display_can_be_drawn(name):
    ax = Figure().subplots()
    assert load(name).plot(ax).ax_ is ax
    assert ax.has_data() or ax.texts
