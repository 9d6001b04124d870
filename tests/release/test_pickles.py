"""What a release pickled still opens, with the same answers."""

import functools
import pickle
import re
from importlib import import_module

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

from mbselect import MarkovBlanketSelectorCV, StabilitySelector, STMBSelector, ci, plot
from tests.release import interactions_default
from tests.release.objects import (
    LEARNERS,
    ask,
    describe_estimator,
    fit_selector,
    fit_test,
    metadata,
)
from tests.release.records import (
    FIRST,
    RELEASES,
    THIRD,
    assert_as_recorded,
    plain,
    read_pickles,
    read_record,
    read_releases,
)
from tests.release.samples import clear_sample, switched_table
from tests.release.third_objects import SELECTORS, TESTS, UNFITTED, answers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

ANSWERS, RESULTS = read_releases("answers"), read_releases("test-results")
# Their statistics may improve, so they keep their verdicts and not their numbers.
REGRESSIONS = ci.MixedTest, ci.RegressionTest, ci.EstimatorTest
REGRESSING = [name for name, (test, *_) in TESTS.items() if isinstance(test, REGRESSIONS)]


def for_each_stored(names):
    """Run a test on each of the named objects, once for every release that has it."""
    keys = [(release, name) for release, name in ANSWERS if name in names]
    assert {name for _, name in keys} == set(names)
    return pytest.mark.parametrize(("release", "name"), keys)


def load(release, name):
    return pickle.loads(read_pickles(release)[name])


def load_twice(release, name):
    """Return the stored object, and what becomes of it when the current code pickles it."""
    return load(release, name), pickle.loads(pickle.dumps(load(release, name)))


def assert_same_results(results, expected, tolerance=1e-10):
    """Allow for the last digits alone, since a kernel sums in the order that suits the CPU."""
    for result, other in zip(results, expected, strict=True):
        numbers = [[float(each[field]) for field in other] for each in (result, other)]
        np.testing.assert_allclose(*numbers, rtol=tolerance, atol=tolerance)


def assert_drawn(display):
    ax = display.axes_[0] if isinstance(display, plot.EffectDisplay) else display.ax_
    assert ax.has_data() or ax.texts


def with_released_repr(found):
    return (
        found | {"repr": interactions_default.undo_in_repr(found["repr"])}
        if "repr" in found
        else found
    )


def as_worded_today(found):
    """Restate the sentence about a test of little power, with the same figures."""
    if isinstance(found, list):
        return list(map(as_worded_today, found))
    if isinstance(found, dict):
        return {key: as_worded_today(part) for key, part in found.items()}
    if not isinstance(found, str):
        return found
    return re.sub(
        r"too few (\w+) to tell whether it says anything about (.+?); they rule out that it "
        r"explains over (\d+%) of what is left to explain",
        r"shows no link to \2, but there are too few \1 to be sure: it could explain up to \3 of "
        "the remaining variance",
        found,
    )


def without_sentences(found):
    """Drop the wording, which is always today's. The figures that it quotes are in the rows."""
    if isinstance(found, list):
        return [without_sentences(part) for part in found]
    if not isinstance(found, dict):
        return found
    worded = {"reason", "repr", "str"} if "to_dict" in found else {"reason"}
    return {key: without_sentences(part) for key, part in found.items() if key not in worded}


@functools.cache
def fresh_results(unfitted, kind):
    return ask(fit_test(clone(unfitted), kind))


@pytest.mark.parametrize("release", RELEASES)
def test_every_public_class_is_stored(release):
    stored = {base for name in read_pickles(release) for base in type(load(release, name)).__mro__}
    paths = [path.split(":") for path in read_record(f"{release}/signatures")]
    public = [getattr(import_module(module), name) for module, name in paths if "." not in name]
    classes = {thing for thing in public if isinstance(thing, type)}
    assert {thing for thing in classes if not issubclass(thing, Warning)} <= stored


@pytest.mark.parametrize(("release", "name"), ANSWERS)
def test_the_answers_are_the_same(release, name):
    # A network's scores go through NumPy's exp and log, whose last bits depend on the CPU.
    scores = ("score", "score_samples") if name in LEARNERS else ()
    exact = {key: answer for key, answer in ANSWERS[release, name].items() if key not in scores}
    exact = as_worded_today(exact) if release == THIRD else without_sentences(exact)
    for thing in load_twice(release, name):
        found = with_released_repr(answers(name, thing))
        assert_as_recorded(found, exact)
        for key in scores:
            np.testing.assert_array_max_ulp(found[key], ANSWERS[release, name][key], maxulp=4)


@pytest.mark.parametrize(
    ("release", "name"), [key for key in ANSWERS if "parameters" in ANSWERS[key]]
)
def test_a_clone_has_the_same_parameters(release, name):
    recorded = {key: ANSWERS[release, name][key] for key in ("repr", "parameters")}
    assert_as_recorded(with_released_repr(describe_estimator(clone(load(release, name)))), recorded)


@for_each_stored(UNFITTED)
def test_a_parameter_added_since_has_its_default(release, name):
    undo = interactions_default.undo_in_estimator if release != THIRD else clone
    assert plain(load(release, name)) == plain(undo(UNFITTED[name]))


@for_each_stored([name for name in TESTS if name not in REGRESSING])
def test_a_test_gives_the_same_results(release, name):
    # 0.1.0 held a regression's terms in single precision.
    tolerance = 1e-6 if release == FIRST and "fisher" in name else 1e-10
    for test in (*load_twice(release, name), fit_test(load(release, name), TESTS[name][1])):
        assert_same_results(plain(ask(test)), RESULTS[release, name], tolerance)


@for_each_stored(REGRESSING)
def test_a_regression_answers_as_a_fresh_one_and_keeps_its_verdicts(release, name):
    unfitted, kind, _ = TESTS[name]
    fresh = fresh_results(unfitted, kind)
    assert_same_results(plain(ask(fit_test(load(release, name), kind))), plain(fresh))
    level = np.log(0.001)
    verdicts = [recorded["log_p"] < level for recorded in RESULTS[release, name]]
    # 0.1.0 cut the numbers of a matrix that it kept sparse into bins, and they stay bins.
    is_binned = release == FIRST and "-on-wide-sparse" in name
    for test in load_twice(release, name):
        assert [result.log_p < level for result in ask(test)] == verdicts
        if not is_binned:
            assert_same_results(plain(ask(test)), plain(fresh))
    assert [result.log_p < level for result in fresh] == verdicts


@pytest.mark.filterwarnings("ignore:The blanket has")
@for_each_stored([name for name in SELECTORS if name != "blanket-stopped"])
def test_a_selector_refits_to_the_same_columns(release, name):
    selector, recorded = (
        fit_selector(load(release, name), SELECTORS[name][1]),
        ANSWERS[release, name],
    )
    if name == "blanket-fdr":  # the release lost the parent, which has a near-copy there
        assert selector.get_support(indices=True).tolist() == [1, 2, 3, 5]
        return
    if name != "blanket-undecided":  # which columns stay in doubt is no clear effect
        assert selector.get_support(indices=True).tolist() == recorded["get_support"]
    if "blanket_" in recorded:
        assert list(selector.blanket_.members) == recorded["blanket_"]["members"]


@pytest.mark.parametrize(
    ("release", "name"), [key for key in ANSWERS if key[0] != FIRST and key[1] in SELECTORS]
)
def test_a_selector_can_be_explained_and_drawn(release, name):
    selector = load(release, name)
    if hasattr(selector, "explain"):
        explanation = selector.explain()
        assert explanation.to_pandas()["selected"].tolist() == selector.get_support().tolist()
        assert "reason" in repr(explanation)
        assert "reason" in explanation._repr_html_()
    if hasattr(getattr(selector, "selector_", selector), "blanket_"):
        assert_drawn(plot.BlanketDisplay.from_estimator(selector, ax=Figure().subplots()))
    if isinstance(selector, MarkovBlanketSelectorCV):
        assert_drawn(plot.SizeDisplay.from_estimator(selector, ax=Figure().subplots()))
    if isinstance(selector, StabilitySelector):
        assert_drawn(plot.StabilityDisplay.from_estimator(selector, ax=Figure().subplots()))


# The panels are slow to draw, so of the kinds of table that 0.1.0 took, the frame stands for all.
@pytest.mark.parametrize(
    "name", [name for name in SELECTORS if name.endswith("frame") or (FIRST, name) not in ANSWERS]
)
def test_the_effects_of_a_selection_can_be_drawn(name):
    selector, kind = load(THIRD, name), SELECTORS[name][1]
    X, y, _ = clear_sample(kind)
    y, given = y["outcome"] if kind == "two-targets" else y, metadata(kind, len(y))
    assert_drawn(plot.EffectDisplay.from_estimator(selector, X, y, ax=Figure().subplots(), **given))


@pytest.mark.parametrize("release", RELEASES)
def test_a_pipeline_refits_to_the_same_columns(release):
    pipeline = fit_selector(clone(load(release, "pipeline")), "continuous")
    recorded = ANSWERS[release, "pipeline"]
    assert pipeline[0].get_support(indices=True).tolist() == recorded["get_support"]


@for_each_stored(LEARNERS)
def test_a_network_refits_to_the_same_model(release, name):
    table = switched_table(LEARNERS[name][1])
    learner = load(release, name).fit(table)
    assert plain(learner.features_) == ANSWERS[release, name]["features_"]
    assert learner.score(table) == pytest.approx(ANSWERS[release, name]["score"], rel=1e-5)


@pytest.mark.parametrize("release", RELEASES)
def test_a_cache_opens_empty_and_is_shared_by_fits(release):
    cache = load(release, "cache")
    assert len(cache) == 0
    for alpha in (0.01, 0.05):
        fit_selector(STMBSelector(alpha, cache=cache), "continuous")
        assert len(cache) == 1


@for_each_stored({name for _, name in ANSWERS if name.endswith("display")})
def test_a_display_can_be_drawn(release, name):
    ax = Figure().subplots()
    display = load(release, name).plot(ax)
    assert display.ax_ is ax
    assert_drawn(display)


@pytest.mark.parametrize(
    "path",
    [
        "_table.partitioned:PartitionedTable",
        "_table.partitioned:_Partition",
        "_table.queries:Queries",
        "_io.pairing:_pair",
        "_io.partitions:PartitionedSource",
        "_io.partitioned_text:Text",
    ],
)
def test_what_a_test_on_dask_holds_is_found_under_its_old_name(path):
    """Such a pickle also holds Dask's graph, which only its own version of Dask can open."""
    module, name = path.split(":")
    assert pickle.loads(f"cmbselect.{module}\n{name}\n.".encode()).__name__ == name


@pytest.mark.parametrize("name", sorted({*SELECTORS, *TESTS} & read_pickles(THIRD).keys()))
def test_todays_pickles_name_no_private_module(name):
    assert not re.search(rb"mbselect(\.ci)?\._", pickle.dumps(load(THIRD, name)))
