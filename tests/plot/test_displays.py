import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError

from mbselect import Explanation, JMISelector, StabilitySelector, STMBSelector
from mbselect._comparison import compare
from mbselect.plot import AlphaPathDisplay, BlanketDisplay, ComparisonDisplay, StabilityDisplay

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
    assert drawn == dict(zip(data[0], stable.frequencies_, strict=True))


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
