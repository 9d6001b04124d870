import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier

from mbselect import (
    Explanation,
    JMISelector,
    MarkovBlanketSelector,
    MarkovBlanketSelectorCV,
    StabilitySelector,
    STMBSelector,
)
from mbselect._comparison import compare
from mbselect.plot import (
    AlphaPathDisplay,
    BlanketDisplay,
    ComparisonDisplay,
    EffectDisplay,
    ProbabilityDisplay,
    SizeDisplay,
    StabilityDisplay,
)
from tests.rows.samples import patients

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def data():
    parent, spouse, noise, e, f = np.random.default_rng(0).normal(size=(5, 1500))
    y = pd.Series(parent + e, name="target")
    columns = {"noise": noise, "parent": parent, "child": y + spouse + f, "spouse": spouse}
    return pd.DataFrame(columns | {"twice": 2 * parent}), y


def blanket_of(names):
    roles = itertools.cycle(["direct", "spouse", "forced", "padding"])
    rows = [
        {"feature": name, "selected": True, "role": next(roles), "effect_size": at or np.nan}
        for at, name in enumerate(names)
    ]
    return BlanketDisplay(Explanation("$^_$", rows), equivalents={names[0]: ["$_^$"]})


DISPLAYS = {
    "blanket": blanket_of,
    "alpha": lambda names: AlphaPathDisplay([0.01, 0.1], np.ones((2, len(names))), names),
    "probability": lambda names: ProbabilityDisplay(*np.ones((2, len(names))), names, cut=0.5),
    "stability": lambda names: StabilityDisplay(np.ones(len(names)), names, threshold=0.6),
    "comparison": lambda names: ComparisonDisplay(names, *np.ones((3, len(names)))),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("kind", DISPLAYS)
def test_long_names_are_text_inside_the_figure_and_apart(kind, size):
    names = [f"_cost in $^_$ of the whole household in the year {at}" for at in range(size)]
    figure = DISPLAYS[kind](names).plot().figure_
    figure.draw_without_rendering()  # mathtext would raise on these names
    texts = [text for text in figure.findobj(Text) if "_cost" in text.get_text()]
    boxes = {text.get_text(): text.get_window_extent() for text in texts if text.get_visible()}
    assert len(boxes) == size
    assert all(figure.bbox.contains(*corner) for box in boxes.values() for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes.values(), 2))


def test_names_that_differ_only_in_the_middle_stay_distinct():
    names = [f"the mean of all readings at {hour} hours after the first dose" for hour in (1, 2)]
    assert [
        tick.get_text() for tick in DISPLAYS["alpha"](names).plot().ax_.get_yticklabels()
    ] == names


@pytest.mark.parametrize("kind", ["blanket", "alpha", "stability"])
def test_a_cut_is_announced(kind):
    ax = DISPLAYS[kind](list(range(70))).plot().ax_
    title = ax.get_title() + ax.get_title("left")
    assert "60 strongest" in title if kind == "blanket" else "first 50 of 70" in title


def test_the_blanket_shows_roles_and_equivalents(data):
    selector, ax = STMBSelector().fit(*data), pyplot.gca()
    assert BlanketDisplay.from_estimator(selector, ax=ax).ax_ is ax
    styles = {tuple(line.get_xydata()[0]): line.get_linestyle() for line in ax.lines}
    drawn = {text.get_text(): styles[text.xy] for text in ax.texts if hasattr(text, "xy")}
    assert drawn == {"parent\n(or twice)": "-", "child": "-", "spouse": "--"}


def test_an_empty_blanket_can_be_drawn():
    with pytest.warns(UserWarning, match="empty"):
        selector = STMBSelector(min_features_to_select=0).fit(np.ones((20, 2)), [0, 1] * 10)
    assert BlanketDisplay.from_estimator(selector).ax_.get_title() == "0 of 2 columns selected"


def test_the_path_equals_separate_fits(data):
    X, y = data[0][:40], data[1][:40]
    selector, alphas = STMBSelector(), [1e-3, 0.5]
    display = AlphaPathDisplay.from_estimator(selector, X, y, alphas=[0.5, 1e-300, 1e-3])
    assert not display.supports[0].any()
    assert display.supports[1:].tolist() == [
        STMBSelector(a).fit(X, y).support_.tolist() for a in alphas
    ]
    assert selector.get_params() == STMBSelector().get_params()
    names = [tick.get_text() for tick in display.ax_.get_yticklabels()]
    cells = {tuple(np.round(bar.get_center()).astype(int)) for bar in display.ax_.containers[1]}
    assert {(step, names[row]) for step, row in cells} == {
        (step, X.columns[column]) for step, column in np.argwhere(display.supports)
    }


def test_stability_bars_are_the_frequencies(data):
    stable = StabilitySelector(JMISelector(2), n_resamples=4, random_state=0).fit(*data)
    ax = StabilityDisplay.from_estimator(stable).ax_
    bars = zip(ax.get_yticklabels(), ax.containers[0], strict=True)
    drawn = {tick.get_text(): bar.get_width() for tick, bar in bars}
    shares = zip(data[0], stable.frequencies_, strict=True)
    assert drawn == {name: share for name, share in shares if share}


def test_comparison_points_are_the_scores(data):
    selectors = {"JMI": JMISelector(2), "all": None}
    ax = ComparisonDisplay.from_estimators(selectors, *data, n_splits=2).ax_
    points = [bar.lines[0].get_xydata()[0].tolist() for bar in ax.containers]
    assert points == [[score.n_columns, score.error] for score in compare(*data, 2, selectors)]
    assert ax.get_ylabel() == "RMSE of 3-NN"


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda _: BlanketDisplay.from_estimator(JMISelector()), TypeError, "no blanket"),
        (lambda _: BlanketDisplay.from_estimator(STMBSelector()), NotFittedError, "fit"),
        (lambda _: StabilityDisplay.from_estimator(STMBSelector()), TypeError, "Wrap it"),
        (lambda data: AlphaPathDisplay.from_estimator(JMISelector(), *data), TypeError, "blanket"),
        (lambda data: ComparisonDisplay.from_estimators([None], *data), TypeError, "map names"),
    ],
)
def test_the_wrong_estimator_is_refused(data, draw, error, message):
    with pytest.raises(error, match=message):
        draw(data)


def test_a_spouse_is_joined_to_its_child_and_marks_follow_the_scores(clinic):
    selector = STMBSelector().fit(*clinic)
    ax = BlanketDisplay.from_estimator(selector).ax_
    places = {text.get_text(): text.xy for text in ax.texts if hasattr(text, "xy")}
    (dashed,) = (line.get_xydata() for line in ax.lines if line.get_linestyle() == "--")
    np.testing.assert_allclose(dashed[[0, -1]], [places["batch"], places["marker"]])
    areas = {
        tuple(xy): area
        for marks in ax.collections
        for xy, area in zip(marks.get_offsets(), marks.get_sizes(), strict=True)
    }
    by_area = sorted(places, key=lambda name: areas[tuple(places[name])])
    assert by_area == clinic[0].columns[np.argsort(selector.scores_)][-4:].tolist()


def test_columns_that_were_never_chosen_are_left_out():
    ax = StabilityDisplay([0, 0.9, 0, 0.1], list("abcd"), threshold=0.6).plot().ax_
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "d"]
    assert "2 never chosen" in ax.get_title("left")


def test_the_size_curve_marks_the_blanket_and_all_columns(clinic):
    X, y = clinic[0].select_dtypes("number"), clinic[1]
    selector = MarkovBlanketSelectorCV(RidgeClassifier(), cv=2, scoring="roc_auc").fit(X, y)
    ax = SizeDisplay.from_estimator(selector).ax_
    assert ax.lines[0].get_ydata() == pytest.approx(selector.cv_results_["mean_test_score"])
    assert ax.get_legend_handles_labels()[1][:2] == ["all columns (6)", "blanket (3)"]
    assert ax.get_ylabel() == "roc_auc"
    with pytest.raises(TypeError, match="MarkovBlanketSelectorCV"):
        SizeDisplay.from_estimator(selector.selector_)


def test_unadjusted_effects_are_the_targets_means(clinic, make_frame):
    X, y = clinic
    frame = make_frame({name: column.to_numpy() for name, column in X.items()})
    labels = y.map({0: "well", 1: "$ill$"})
    selector = STMBSelector().fit(frame, labels)
    display = EffectDisplay.from_estimator(selector, frame, labels, adjusted=False)
    assert display.measure == "share of rows where outcome is well"
    assert "unadjusted" in display.figure_.get_suptitle()
    profiles = {label: (levels, means[0]) for label, levels, _, means, _ in display.profiles}
    assert [ax.get_title("left") for ax in display.axes_] == list(profiles)
    by_site = (labels == "well").groupby(X["site"]).mean().sort_values(ascending=False)
    assert (profiles["site"][0], profiles["site"][1].tolist()) == (
        list(by_site.index),
        by_site.tolist(),
    )
    by_dose = (labels == "well").groupby(pd.qcut(X["dose"], 10), observed=True).mean()
    assert profiles["dose"][1] == pytest.approx(by_dose.to_numpy(), abs=0.005)


def test_effects_on_survival_and_with_dates_and_missing_values():
    X, y = patients(0)
    X = X.assign(
        x0=pd.Timestamp("2020-01-01")
        + pd.to_timedelta((100 * X["x0"]).round(), "D").mask(X["x2"] > 1.5)
    )
    ax = Figure().subplots()
    display = EffectDisplay.from_estimator(STMBSelector().fit(X, y), X, y, ax=ax)
    (_, levels, n_ordered, means, _), *_ = display.profiles
    assert (levels[0][:5], levels[-1], n_ordered, display.figure_) == (
        "2019-",
        "missing",
        10,
        ax.figure,
    )
    assert means[0, 0] < 0.5 < 2 < means[0, 9]


@pytest.mark.parametrize(
    ("given", "cut"), [({}, None), ({"fdr": 0.01}, 0.5), ({"alpha": 0.1}, None)]
)
def test_the_probabilities_are_drawn_in_order_with_their_cut(data, given, cut):
    """The parent is kept with a probability of a half, since its copy has the other."""
    selector = MarkovBlanketSelector(always_include=["spouse"], **given).fit(*data)
    display = ProbabilityDisplay.from_estimator(selector)
    widths = [bar.get_width() for bar in display.ax_.patches]
    assert widths == sorted(selector.probabilities_[selector.probabilities_ >= 0.02], reverse=True)
    lines = [line.get_xdata()[0] for line in display.ax_.lines]
    assert lines == ([] if cut is None else [pytest.approx(cut, abs=0.01)])


def test_a_selector_without_probabilities_cannot_be_drawn_so(data):
    with pytest.raises(TypeError, match="Fit a MarkovBlanketSelector"):
        ProbabilityDisplay.from_estimator(STMBSelector().fit(*data))
    with pytest.raises(NotFittedError):
        ProbabilityDisplay.from_estimator(MarkovBlanketSelector())
