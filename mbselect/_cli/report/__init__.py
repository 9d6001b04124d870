"""A page for someone who does not code: the answer first, and the statistics last."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.base import clone

from ... import __version__
from ..._engine.audit import leak_warnings
from ..._explain.explanation import as_cells, by_importance
from ..._explain.wording import Row, Wording
from ..._selectors.blanket import explanation_of, ranker_of, result_of
from ..._selectors.stability import StabilitySelector
from ...plot import (
    AlphaPathDisplay,
    BlanketDisplay,
    EffectDisplay,
    ProbabilityDisplay,
    SizeDisplay,
    StabilityDisplay,
)
from ..advice import as_flags
from ..held_out import Check, on_random_rows
from ..summary import cost_words, equivalents_of, not_dropped
from ..task import Task
from .page import alert, items, page, picture, table, tag

_RESAMPLES = 8  # enough to tell steady columns from shaky ones; each is a whole fit
_MOST_IN_BOLD = 3
_ALPHAS = (1e-4, 0.001, 0.01, 0.05, 0.2)
_TERMS = {
    "Blanket": "The smallest set of columns given which all the others tell nothing more about "
    "the target, which is the column to be predicted.",
    "Direct": "A column of the blanket whose link to the target no other columns account for.",
    "Spouse": "A column of the blanket that some others seem to account for, or that tells "
    "nothing alone, yet that adds something once the rest of the blanket is known.",
    "Undecided": "A column outside the blanket, kept because a model is likely to gain from it.",
    "Probability": "The chance that a column is in the blanket, if the fitted model is about "
    "right. Columns that are much alike share one chance among them.",
    "p-value": "How often chance alone would give a link as strong as the one seen in the test "
    "that decided on the column. The search chose these tests after seeing the data, so their "
    "p-values are not valid for inference.",
    "Bits": "Information about the target, less what chance gives. One bit settles a choice "
    "between two equally likely answers. For a kept column it is what the column adds to the "
    "rest of the blanket, and for a dropped one what it adds to the columns in its reason.",
    "Alpha": "The risk that a step of the search takes of keeping a column that does not belong. "
    "It is shared among the columns, so each must reach a much smaller p-value to join.",
    "Graphs": "Diagrams of which columns depend directly on which. A column is kept if most of "
    "the graphs that fit best put it in the blanket, so it may have a larger p-value than one "
    "that was dropped.",
    "Stability index": "1 if every half of the rows gives the same columns, and near 0 if the "
    "choice is random.",
    "Score": "The share of the squared error that a model of boosted trees removes: R² for "
    "numbers, and the Brier skill score for classes. For survival it is Harrell's concordance.",
}


def make_report(
    selector: Any, task: Task, source: str, notes: list[str], check: Check | None
) -> str:
    """Return the page for a selector that was fitted on a task from the file `source`."""
    ranker = ranker_of(selector)
    rows = by_importance(explanation_of(selector, is_plain=True))
    leaks = leak_warnings(result_of(selector), task.X.columns.tolist(), ranker.support_)
    leaks = [as_flags(message) for message in leaks]
    others = [note for note in notes if note not in leaks]
    # Fewer rows could otherwise pass for another type of target.
    same = clone(ranker).set_params(verbose=0, cache=None, target_type=ranker.target_type_)
    whole = same if ranker is selector else clone(selector).set_params(selector=same, verbose=0)
    with warnings.catch_warnings():
        # The refits would repeat the notes, and the browser has letters that matplotlib lacks.
        warnings.simplefilter("ignore")
        body = [
            *(alert("Possible leak. ", message) for message in leaks),
            _summary(selector, whole, task, source, check),
            *[tag("p", "Read the warnings further down before you rely on this.")] * bool(others),
            *_directions(selector, task, rows),
            *_environments(selector, task, rows),
            *_costs(selector),
            *_probabilities(ranker),
            *_equivalents(selector),
            *_dropped(rows, task.name),
            *[tag("h2", "Warnings"), items("ul", (("", note) for note in others))] * bool(others),
            *_stability(ranker, same, task),
            *_detail(selector, ranker, task),
        ]
    return page(f"What tells about {task.name}", body)


def _summary(selector: Any, same: Any, task: Task, source: str, check: Check | None) -> str:
    among = f"the {task.X.shape[1]} columns in {source} ({len(task.y):,} rows)"
    if not (n_kept := selector.support_.sum()):
        return tag("p", f"None of {among} was shown to help predict {task.name}.")
    chosen = (
        f"Of {among}, {n_kept} {'was' if n_kept == 1 else 'were'} chosen to predict {task.name}."
    )
    target_type = result_of(selector).targets[0].target_type
    try:
        checked = str(check or on_random_rows(same, not_dropped(selector), task, target_type))
    except ValueError as error:
        checked = f"That could not be checked on rows held back. {error}"
    return tag("p", " ".join(filter(None, [chosen, cost_words(selector), checked])))


def _directions(selector: Any, task: Task, rows: list[Row]) -> list[str]:
    if not (kept := [row for row in rows if row["selected"]]):
        return []
    result = result_of(selector)
    wording = Wording(result, result.targets[0], task.X.columns.tolist(), selector.support_, True)
    sure, undecided = list[tuple[str, str]](), list[tuple[str, str]]()
    for row in kept:
        entry = (
            str(row["feature"]),
            f": {wording.direction(task.X.columns.get_loc(row['feature']))}.",
        )
        (undecided if row["role"] == "undecided" else sure).append(entry)
    lists = [items("ol", sure)] * bool(sure)
    if undecided:
        doubt = "These are not shown to add to the others, but a model is likely to gain from them."
        lists += [tag("p", doubt), items("ol", undecided, len(sure) + 1)]
    display = EffectDisplay.from_estimator(selector, task.X, task.y, groups=task.groups)
    if result_of(selector).targets[0].target_type in ("binary", "multiclass"):
        display.axes_[0].yaxis.set_major_formatter("{x:.0%}")  # the panels share this axis
    opening = (
        "Here they are, the most useful first. Each line compares two typical values of a column, "
        "with the other chosen columns held fixed."
    )
    caution = (
        "The lines above and the panels below show what goes together, and not what causes what. "
        "The margins of error are a little too narrow, since the columns were chosen on these rows."
    )
    return [
        tag("p", opening),
        *lists,
        tag("p", caution),
        picture(display, "The target along each chosen column"),
    ]


def _environments(selector: Any, task: Task, rows: list[Row]) -> list[str]:
    if task.environments is None:
        return []
    name = task.environments.name
    unstable = [
        (str(row["feature"]), f" {row['reason']}.") for row in rows if row["role"] == "unstable"
    ]
    opening = (
        f"Each chosen column was checked across the values of {name}. "
        f"{'These failed, and were left out.' if unstable else 'None failed.'} "
        "The scores at the top are on rows from the same ones, where such a column still helps. "
        "A shift of a kind that none of them had cannot be foreseen."
    )
    display = EffectDisplay.from_estimator(selector, task.X, task.y, environments=task.environments)
    return [
        tag("h2", f"Does it hold for a new {name}?"),
        tag("p", opening),
        *[items("ul", unstable)] * bool(unstable),
        picture(display, "The target along each column, in each environment"),
    ]


def _costs(selector: Any) -> list[str]:
    if result_of(selector).cost is None:
        return []
    words = "Each point is the best set of columns that was found for that cost."
    display = SizeDisplay.from_estimator(selector)
    return [tag("h2", "What more would buy"), tag("p", words), picture(display, "Score by cost")]


def _probabilities(selector: Any) -> list[str]:
    if not np.any(getattr(selector, "probabilities_", 0) > 0):
        return []
    words = (
        "Each bar is the chance that a column tells something that no other column does. Columns "
        "that are much alike share one chance, so each of them may have a short bar."
    )
    return [
        tag("h2", "How sure is each choice?"),
        tag("p", words),
        picture(ProbabilityDisplay.from_estimator(selector), "The probability of each column"),
    ]


def _equivalents(selector: Any) -> list[str]:
    found = [
        (str(kept), ": " + ", ".join(map(str, others)))
        for kept, others in equivalents_of(selector).items()
        if others
    ]
    heading = tag("h2", "What could stand in")
    if not found:
        return [heading, tag("p", "No other single column was shown to do a chosen one's job.")]
    return [
        heading,
        tag("p", "These tell the same, so use whichever is easier to get."),
        items("ul", found),
    ]


def _dropped(rows: list[Row], target: str) -> list[str]:
    by_reason = defaultdict(list)
    for row in rows:
        if not row["selected"]:
            by_reason[row["reason"]].append(str(row["feature"]))
    if not by_reason:
        return []
    entries = [
        (", ".join(names), f": {reason}.")
        if len(names) <= _MOST_IN_BOLD
        else (
            f"{len(names)} columns",
            f" have one reason: “{reason}”. They are {', '.join(names)}.",
        )
        for reason, names in by_reason.items()
    ]
    caution = (
        f"A dropped column may well be related to {target}. It was not shown to add anything, "
        "and with more rows it might be."
    )
    return [
        tag("h2", "What was dropped or set aside, and why"),
        tag("p", caution),
        items("ul", entries),
    ]


def _stability(selector: Any, same: Any, task: Task) -> list[str]:
    heading = tag("h2", "Would other rows give the same choice?")
    stable = StabilitySelector(
        same, n_resamples=_RESAMPLES, random_state=0, verbose=selector.verbose
    )
    try:
        task.fit(stable)
    except ValueError as error:
        return [heading, tag("p", f"The search could not run on half of the rows. {error}")]
    steady, equivalents = set(stable.get_feature_names_out()), selector.equivalents_
    kept = [row["feature"] for row in by_importance(selector.explain()) if row["selected"]]
    shaky = [name for name in kept if steady.isdisjoint([name, *equivalents[name]])]
    verdict = f"The search ran again on {_RESAMPLES} random halves of the rows. "
    if kept:
        verdict += (
            f"Of the {len(kept)} chosen columns, {len(kept) - len(shaky)} came up in at least "
            f"{stable.threshold:.0%} of them. "
        )
    if shaky:
        verdict += f"Less sure: {', '.join(map(str, shaky))}. "
    verdict += (
        "Half of the rows show less than all of them, so a weak column is found less often here."
    )
    if any(equivalents.values()):
        verdict += " A column and its equivalents share one bar, which may bear any of their names."
    return [
        heading,
        tag("p", verdict),
        picture(StabilityDisplay.from_estimator(stable), "Frequencies"),
    ]


def _detail(selector: Any, ranker: Any, task: Task) -> list[str]:
    explanation = selector.explain()
    (heading, *rows), _ = as_cells(explanation, limit=None, has_terms=True)
    cells = [[*figures, as_flags(reason)] for *figures, reason in rows]
    path = AlphaPathDisplay.from_estimator(
        clone(ranker).set_params(fdr=None), task.X, task.y, groups=task.groups, alphas=_ALPHAS
    )
    method = f"mbselect {__version__} ran {ranker.n_tests_:,} tests: {explanation.plan}."
    terms = (tag("dt", term) + tag("dd", meaning) for term, meaning in _TERMS.items())
    return [
        tag("h2", "Statistical detail"),
        tag("p", method),
        tag("h3", "Terms"),
        "\n".join(["<dl>", *terms, "</dl>"]),
        tag("h3", "The blanket"),
        picture(
            BlanketDisplay.from_estimator(selector), "The selected columns", bbox_inches="tight"
        ),
        tag("h3", "The test that decided on each column"),
        table(heading, cells, selector.support_.sum()),
        tag("h3", "Does the choice depend on alpha?"),
        tag("p", "A blue cell is a column that is chosen at that alpha."),
        picture(path, "The selection by alpha"),
    ]
