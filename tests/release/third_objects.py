"""The objects that 5e6f6b2 pickled: those of the second release, and the ones that it added."""

from matplotlib.figure import Figure

from mbselect import MarkovBlanketSelector, MarkovBlanketSelectorCV, ci, plot
from tests.release import objects, second_objects
from tests.release.records import attributes
from tests.release.samples import clear_sample

_COSTS = {"ancestor": 1, "parent": 2, "site": 3, "spouse": 1, "noise": 1, "child": 9}

SELECTORS = second_objects.SELECTORS | {
    "blanket-fdr": (MarkovBlanketSelector(fdr=0.1), "near-copies"),
    "blanket-product": (MarkovBlanketSelector(0.001), "product"),
    "blanket-leak": (MarkovBlanketSelector(0.001), "leak"),
    "blanket-leak-dropped": (MarkovBlanketSelector(0.001, leaks="drop"), "leak"),
    "blanket-entry": (MarkovBlanketSelector(0.001), "entry-survival"),
    "cv-costs": (MarkovBlanketSelectorCV(cv=2, tolerance=0.04, costs=_COSTS), "ranked"),
}
TESTS = second_objects.TESTS | objects.in_both_states(
    {"mixed": (ci.MixedTest(), ("entry-survival",))}
)
UNFITTED = second_objects.UNFITTED


def make_objects():
    """Build everything that is pickled, by name."""
    made = second_objects.make_objects(SELECTORS, TESTS)
    assert "much like" in made["blanket-fdr"].explain()[1]["reason"]
    assert made["blanket-product"].explain()[2]["acts_with"] == ("spouse",)
    assert "leak" in made["blanket-leak"].explain()[4]["reason"]
    effect = plot.EffectDisplay.from_estimator(
        made["blanket-product"], *clear_sample("product")[:2], ax=Figure().subplots()
    )
    return made | {
        "adjusted-effect-display": plot.EffectDisplay(
            effect.profiles, effect.measure, adjusted=True, joint=effect.joint
        ),
        "probability-display": plot.ProbabilityDisplay([0.9, 0.2], [1, 0], ["a", "b"], cut=0.5),
    }


def answers(name, thing):
    """Return all that `second_objects.answers` does, and what the names added since tell."""
    added = ["probabilities_", "probabilities", "cut", "adjusted", "joint"]
    return second_objects.answers(name, thing, SELECTORS) | attributes(thing, added)
