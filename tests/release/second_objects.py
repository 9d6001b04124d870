"""The objects that 2a6d08f pickled: those of objects.py, and the ones that 0.1.0 cannot make."""

from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from mbselect import (
    IPCMBSelector,
    MarkovBlanketSelector,
    MarkovBlanketSelectorCV,
    StabilitySelector,
    STMBSelector,
    ci,
    plot,
)
from tests.release import objects
from tests.release.records import attributes, plain
from tests.release.samples import clear_sample

SELECTORS = objects.SELECTORS | {
    "blanket-grouped": (MarkovBlanketSelector(0.001), "grouped"),
    "blanket-survival": (MarkovBlanketSelector(0.001), "survival"),
    "blanket-two-targets": (MarkovBlanketSelector(0.001), "two-targets"),
    "blanket-feature-groups": (
        MarkovBlanketSelector(0.001, feature_groups={"family": ["ancestor", "parent"]}),
        "frame",
    ),
    "blanket-max-features": (MarkovBlanketSelector(0.001, max_features=2), "ranked"),
    "blanket-undecided": (MarkovBlanketSelector(), "few-rows"),
    "blanket-interactions": (MarkovBlanketSelector(0.001, interactions=True), "ratings"),
    "stmb-grouped-survival": (STMBSelector(0.001), "grouped-survival"),
    "ipcmb-uneven": (IPCMBSelector(0.001, min_effect=0.01), "uneven"),
    "stability-grouped": (
        StabilitySelector(STMBSelector(0.001), n_resamples=4, random_state=0),
        "grouped",
    ),
    "cv-default": (MarkovBlanketSelectorCV(cv=2, tolerance=0.04), "ranked"),
    "cv-grouped": (
        MarkovBlanketSelectorCV(LinearRegression(), selector=MarkovBlanketSelector(0.001), cv=2),
        "grouped",
    ),
}
_KINDS = ("grouped", "survival", "grouped-survival", "uneven", "ratings", "many-levels")
TESTS = objects.TESTS | objects.in_both_states({"mixed": (ci.MixedTest(), _KINDS)})
UNFITTED = objects.UNFITTED | {"unfitted-MarkovBlanketSelectorCV": MarkovBlanketSelectorCV()}

# These are slow, and 77 MB once used. "mixed-on-wide-sparse-unused" stands for them.
_TOO_LARGE = ("mixed-on-wide-sparse-used", "regression-on-wide-sparse")
_ATTRIBUTES = """
    scores_ expected_false_ n_features_ cv_results_ plan sizes scores chosen blanket_size profiles
    measure curves
""".split()  # noqa: SIM905


def make_objects(selectors=SELECTORS, tests=TESTS):
    """Build everything that is pickled, by name."""
    tests = {name: test for name, test in tests.items() if not name.startswith(_TOO_LARGE)}
    made = objects.make_objects(selectors, tests, UNFITTED)
    assert made["mixed-on-many-levels-unused"].table_.levels.max() > 32
    assert "undecided" in made["blanket-undecided"].explain().to_dict()["role"]

    for kind in ("frame", "survival", "two-targets"):
        X, y, _ = clear_sample(kind, 500)
        made[f"confirmation-{kind}"] = made[f"blanket-{kind}"].confirm(X, y)
    effect = plot.EffectDisplay.from_estimator(
        made["blanket-frame"], *clear_sample("frame")[:2], ax=Figure().subplots()
    )
    return made | {
        "effect-display": plot.EffectDisplay(effect.profiles, effect.measure, curves=effect.curves),
        "size-display": plot.SizeDisplay(
            [1, 4, 6], [[0.5, 0.8, 0.8], [0.4, 0.9, 0.8]], chosen=4, blanket_size=4, metric="r2"
        ),
    }


def answers(name, thing, selectors=SELECTORS):
    """Return all that `objects.answers` does, and what the names added since 0.1.0 tell."""
    found = objects.answers(name, thing, selectors) | attributes(thing, _ATTRIBUTES)
    if name in selectors and hasattr(thing, "explain") and "explain" not in found:
        found["explain"] = plain(thing.explain())
    if hasattr(thing, "selector_"):
        found["selector_"] = attributes(thing.selector_, ["support_", "blanket_", "scores_"])
    return found
