"""Advice for the command line: the library's remedies as flags, and a note on case numbers."""

import re
from typing import Any

from .._regression.coding import LEVELS
from .._selectors.blanket import result_of

# Whole phrases, so that a user's column called "groups" or "alpha" keeps its name.
AS_FLAGS = {
    "pass groups, to settle": "pass --group, to settle",
    "pass groups with one label": "pass --group with a column that has one label",
    "Pass groups, with a label for": "Pass --group with a column that names",
    "ass groups: the subject": "ass --group with a column that names the subject",
    "Pass finer groups": "Give --group a finer column",
    ", and groups if a subject": ", and --group if a subject",
    "make them a column in always_include": "name their column in --always-include",
    "pass them as environments": "name it in --environment",
    "Pass environments, such as": "Pass --environment with a column of",
    "environments has": "--environment has",
    "leave environments out": "leave --environment out",
    "set leaks to 'drop'": "pass --leaks drop",
    "always_include names": "--always-include names",
    "more than max_features=": "more than --max-features ",
    "it is in always_include": "it is named in --always-include",
    "always_include would keep it": "--always-include would keep it",
    "Raise alpha": "Raise --alpha",
    "budget of max_tests=": "test budget of ",
    "Raise max_tests or, with a published search, lower max_conditioning_size or alpha.": (
        "Leave some columns out with --ignore or, with another --algorithm, lower --alpha."
    ),
    " Raise max_tests to have them.": "",
    "stopped at max_tests": "stopped at its budget",
    "to_pandas() has them all": "--json has them all",
    "pass them as numbers with target_type='continuous'": "write them as plain numbers",
    "to use it as a number, set categorical_features to a list that leaves it out": (
        "pass --group with a column of spans of it"
    ),
    "or encode it, as with sklearn.preprocessing.TargetEncoder; if the rows are repeats, drop it": (
        "or name it in --ignore; if the rows are repeats of one subject, name it in --group"
    ),
    "sorted by the target, drop it": "sorted by the target, name it in --ignore",
    "of its own; otherwise drop it": "of its own; otherwise name it in --ignore",
}
_PHRASE = re.compile("|".join(map(re.escape, AS_FLAGS)))

# Distinct values. Fewer may well be a rating or a region; a category seldom has the second number.
_FEWEST_CASES, _MANY_LEVELS = 20, 100
_MOST_RUNS = 1.1  # for each value, where the rows of a case stand together


def as_flags(text: str) -> str:
    """Restate each remedy that names a parameter of the library."""
    return _PHRASE.sub(lambda phrase: AS_FLAGS[phrase[0]], text)


def case_number_notes(selector: Any, X: Any) -> list[str]:
    """Ask about each selected column that could number the cases, or their subjects."""
    factors, notes = result_of(selector).targets[0].factors, []
    for at in selector.get_support(indices=True).tolist():
        values = X.iloc[:, at].dropna()
        is_number = values.dtype.kind in "iuf"
        if values.dtype.kind in "Mm" or (is_number and (values % 1).any()):
            continue
        n_values, n_runs = values.nunique(), values.ne(values.shift()).sum()
        is_label = not is_number or LEVELS in factors.get(at, ())
        stand_together = n_runs <= min(_MOST_RUNS * n_values, len(values) / 2)
        is_key = n_values >= _FEWEST_CASES and (n_values == len(values) or stand_together)
        if is_key or (is_label and n_values >= _MANY_LEVELS):
            notes.append(
                f"The selected column {X.columns[at]!r} has {n_values:,} different values. If it "
                "is a case number, name it in --ignore; if it stands for a subject with several "
                "rows, name it in --group."
            )
    return notes
