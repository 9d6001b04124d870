"""A reason for every column."""

import html
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ._migrations import upgrade_explanation
from ._optional import require

ROLES = (None, "direct", "spouse", "forced", "padding", "undecided")  # stored by place; append
FIELDS = ("feature", "selected", "role", "given", "p_value", "effect_size", "n_rows", "reason")
_MOST_PRINTED = 60
_MOST_NAMED = 4
_LOG_SUGGESTIVE = math.log(0.05)  # below it, "tells nothing" would contradict the p-value


class Explanation:
    """One row for each input column, saying why it was kept or dropped.

    Iterate over it, or index it by position, to get rows as dictionaries with these keys.

    - ``feature``, ``selected``
    - ``role``: "direct", "spouse", "forced", "undecided", "padding" or None
    - ``given``: the conditioning set of the deciding test. For a dropped column that is the test
      that parted it from the target; for a kept one, the weakest that it passed.
    - ``p_value``, ``effect_size`` (in bits) and ``n_rows`` of that test; NaN if there was none
    - ``reason``, in plain words

    Attributes
    ----------
    target : label
        The target's name.
    plan : str or None
        The search, the test, the score and the closing steps that ran; None if fitted by 0.1.0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mbselect import STMBSelector
    >>> explanation = STMBSelector().fit(*load_iris(return_X_y=True)).explain()
    >>> explanation.to_dict()["role"][3]
    'direct'
    """

    def __init__(
        self, target: Hashable, rows: list[dict[str, Any]], *, plan: str | None = None
    ) -> None:
        self.target, self.plan = target, plan
        self._rows = rows

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_explanation(state))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(row) for row in self._rows)

    def __getitem__(self, position: int) -> dict[str, Any]:
        return dict(self._rows[position])

    def to_dict(self) -> dict[str, list[Any]]:
        """Return each field's values, in the order of the input columns."""
        return {field: [row[field] for row in self._rows] for field in FIELDS}

    def to_pandas(self) -> Any:
        """Return the rows as a pandas frame."""
        pandas = require("pandas", "cli")
        fields = self.to_dict()
        return pandas.DataFrame(fields | {"role": pandas.Series(fields["role"], dtype=object)})

    def __repr__(self) -> str:
        cells, footer = as_cells(self)
        cells = [[printable(cell) for cell in row] for row in cells]
        widths = [max(len(row[k]) for row in cells) for k in range(5)]
        lines = [
            "  ".join([*(f"{row[k]:{'<' if k < 2 else '>'}{widths[k]}}" for k in range(5)), row[5]])
            for row in cells
        ]
        return "\n".join([*lines, footer]).rstrip()

    def _repr_html_(self) -> str:
        (heading, *rows), footer = as_cells(self)

        def line(tag: str, cells: list[str]) -> str:
            style = 'style="text-align:left"'
            return (
                "<tr>"
                + "".join(f"<{tag} {style}>{html.escape(cell)}</{tag}>" for cell in cells)
                + "</tr>"
            )

        body = "".join(line("td", row) for row in rows)
        # These classes keep a notebook from reading dollar signs in names as mathematics.
        opening = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}<thead>{line('th', heading)}</thead><tbody>{body}</tbody></table>{footer}"


def as_cells(
    explanation: Explanation, limit: int | None = _MOST_PRINTED
) -> tuple[list[list[str]], str]:
    """Return a heading and rows as text, selected columns first, and a line on what is cut."""
    rows = sorted(explanation, key=lambda row: not row["selected"])
    shown = rows if limit is None else rows[: max(limit, sum(row["selected"] for row in rows))]
    cells = [["feature", "role", "p-value", "bits", "rows", "reason"]]
    for row in shown:
        numbers = zip(
            (row["p_value"], row["effect_size"], row["n_rows"]),
            (".2g", ".3f", ".0f"),
            strict=True,
        )
        figures = ["" if math.isnan(value) else format(value, style) for value, style in numbers]
        figures[0] = "<1e-300" if row["p_value"] < 1e-300 else figures[0]
        cells.append([str(row["feature"]), row["role"] or "dropped", *figures, row["reason"]])
    cut = len(rows) - len(shown)
    return cells, f"... and {cut} more dropped columns; to_pandas() has them all" if cut else ""


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def explain(
    evidence: dict[str, Any],
    labels: list[Hashable],
    equivalents: dict[Hashable, tuple[Hashable, ...]],
) -> Explanation:
    """Put a selector's stored evidence into words."""
    given = defaultdict(list)
    for owner, member in sorted(
        zip(evidence["given_owner"].tolist(), evidence["given_member"].tolist(), strict=True)
    ):
        given[owner].append(labels[member])
    stands_for = {other: kept for kept, others in equivalents.items() for other in others}
    rows = []
    for column, label in enumerate(labels):
        role = ROLES[evidence["role"][column]]
        reason = _reason(evidence, column, role, given[column])
        if label in stands_for:
            reason += f"; it is equivalent to {_names([stands_for[label]])}"
        figures = (
            math.exp(evidence["log_p"][column]),
            abs(float(evidence["effect_size"][column])),
            float(evidence["n_rows"][column]),
        )
        rows.append(
            dict(
                zip(
                    FIELDS,
                    (label, role is not None, role, tuple(given[column]), *figures, reason),
                    strict=True,
                )
            )
        )
    return Explanation(evidence["target"], rows, plan=evidence["plan"])


def _reason(evidence: dict[str, Any], column: int, role: str | None, given: list[Hashable]) -> str:
    target, lacked_power = evidence["target"], evidence["lacked_power"][column]
    known = f"{_names(given)} {'is' if len(given) == 1 else 'are'} known" if given else ""
    if role == "forced":
        return "kept because it is in always_include"
    if role == "padding":
        return "not in the blanket; kept only to reach min_features_to_select"
    if role == "undecided":
        return (
            f"is related to {target}, and there are too few rows to tell whether it adds to the "
            "other selected columns"
        )
    if column in evidence["set_aside"]:
        return f"set aside: {evidence['set_aside'][column]}"
    if role is None and evidence["parted"][column]:
        if lacked_power:
            return f"too little data to tell whether it says anything about {target}" + (
                known and f" once {known}"
            )
        if evidence["negligible"][column] and evidence["log_p"][column] < _LOG_SUGGESTIVE:
            return f"tells less than min_effect about {target}" + (known and f" once {known}")
        return (
            f"tells nothing more about {target} once {known}"
            if given
            else f"appears independent of {target}"
        )
    if column in evidence["notes"]:
        return str(evidence["notes"][column])
    if role is None:
        return f"is related to {target}, but only through the selected columns"
    reason = f"tells about {target}" + (
        known and f" {'once' if role == 'spouse' else 'even when'} {known}"
    )
    if evidence["stopped_early"]:
        return f"{reason}; the search stopped at max_tests before it could rule it out"
    return (
        f"{reason}; there is too little data to tell whether other columns explain that"
        if lacked_power
        else reason
    )


def _names(labels: Sequence[Hashable]) -> str:
    names = [label if isinstance(label, str) else f"column {label}" for label in labels]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} other columns"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
