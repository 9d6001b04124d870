"""A reason for every column."""

import html
import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .._runtime.optional import require
from .._typing import Bools, Floats, Ints
from .result import ROLES, Result
from .spelling import listed
from .wording import Row, Wording

# With the value that each has where it does not apply.
FIELDS: Row = {
    "feature": None,
    "selected": False,
    "role": None,
    "given": (),
    "p_value": math.nan,
    "effect_size": math.nan,
    "n_rows": math.nan,
    "reason": "",
    "rank": None,
    "score": math.nan,
    "adds": math.nan,
    "partner": None,
    "targets": (),
    "probability": math.nan,
    "effect": math.nan,
    "acts_with": (),
}
_MOST_PRINTED = 60
_VERDICTS = {"direct": "kept, direct", "spouse": "kept, with others"}


class Explanation:
    """One row for each input column, saying why it was kept or dropped.

    Iterate over it, or index it by position, to get rows as dictionaries with these keys.

    - ``feature``, ``selected``
    - ``role``: "direct", "spouse", "forced", "undecided", "padding", "unstable" or None
    - ``given``: the conditioning set of the deciding test. For a dropped column that is the test
      that parted it from the target; for a member, the rest of the blanket or, where the rows are
      too few for that, the set of the weakest test that it passed.
    - ``p_value``, ``effect_size`` (in bits) and ``n_rows`` of that test; NaN if there was none
    - ``reason``, in plain words
    - ``rank`` and ``score``: the column's ``ranking_`` and ``scores_``
    - ``adds``: the same effect net of chance; NaN for a member that has too few rows
    - ``partner``: for a spouse, the member beside which it tells most
    - ``targets``: those for which the column is kept
    - ``probability``: the column's ``probabilities_``, or NaN. Where columns that are much alike
      share theirs, the reason gives the probability that one of them is in the blanket.
    - ``effect``: the fitted change in the target when a kept column goes from its lower to its
      upper quartile, or from its commonest level to the one that differs most, and the other kept
      columns stay as they are. It is in the target's units, for classes a change of probability,
      and for survival a hazard ratio. It is an association, and NaN for a dropped column.
    - ``acts_with``: the kept columns with which this one has an interaction
    - ``varies``, only after a fit with ``environments``: the p-value of the test that the column
      acts alike in all of them; NaN for one that only names them, or ranks too low to be tested

    It is printed in the order of the ranking.

    Attributes
    ----------
    target : label
        The target's name.
    plan : str or None
        The search, the test, the score and the closing steps that ran, and any joint effects that
        the table was too wide to search for; None if fitted by the first release.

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
        self._rows = [FIELDS | row for row in rows]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"plan": None} | state)
        self._rows = [FIELDS | row for row in self._rows]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(row) for row in self._rows)

    def __getitem__(self, position: int) -> dict[str, Any]:
        return dict(self._rows[position])

    def to_dict(self) -> dict[str, list[Any]]:
        """Return each field's values, in the order of the input columns."""
        fields = [*FIELDS, *["varies"] * any("varies" in row for row in self._rows)]
        return {field: [row[field] for row in self._rows] for field in fields}

    def to_pandas(self) -> Any:
        """Return the rows as a pandas frame."""
        pandas = require("pandas", "cli")
        fields = self.to_dict()
        optional = {name: pandas.Series(fields[name], dtype=object) for name in ("role", "partner")}
        return pandas.DataFrame(fields | optional)

    def __repr__(self) -> str:
        cells, footer = as_cells(self)
        cells = [[printable(cell) for cell in row] for row in cells]
        widths = [max(len(row[k]) for row in cells) for k in range(len(cells[0]) - 1)]
        styles = [f"{'<' if k < 2 else '>'}{width}" for k, width in enumerate(widths)]
        lines = ["  ".join([*map(format, row, styles), row[-1]]) for row in cells]
        return "\n".join([*lines, *self._unsearched, footer]).rstrip()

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
        table = f"{opening}<thead>{line('th', heading)}</thead><tbody>{body}</tbody></table>"
        return table + "".join(f"<p>{html.escape(note)}</p>" for note in self._unsearched) + footer

    @property
    def _unsearched(self) -> list[str]:
        """What the plan says, after its steps, that the table was too wide for."""
        return (self.plan or "").split("; ")[1:]


def by_importance(explanation: Explanation) -> list[Row]:
    """Return the selected rows and then the others, each in the order of the ranking."""
    return sorted(explanation, key=lambda row: (not row["selected"], row["rank"] or 0))


def as_cells(
    explanation: Explanation, limit: int | None = _MOST_PRINTED, has_terms: bool = False
) -> tuple[list[list[str]], str]:
    """Return a heading and rows as text, the most important first, and a line on what is cut.

    With `has_terms`, they are for a reader who is told what roles and bits are.
    """
    rows = by_importance(explanation)
    shown = rows if limit is None else rows[: max(limit, sum(row["selected"] for row in rows))]
    is_weighed = not all(math.isnan(row["probability"]) for row in rows)
    figures = {"probability": ("probability", ".2f")} if is_weighed else {}
    bits = "adds" if rows and rows[0]["rank"] else "effect_size"
    figures |= {"p-value": ("p_value", ".2g")} | ({"bits": (bits, ".3f")} if has_terms else {})
    figures |= {"rows": ("n_rows", ".0f")}
    cells = [["feature", "role" if has_terms else "verdict", *figures, "reason"]]
    for row in shown:
        role = row["role"] or ("kept" if row["selected"] else "dropped")
        role = role if has_terms else _VERDICTS.get(role, role)
        numbers = (_written(row[field], style) for field, style in figures.values())
        cells.append([str(row["feature"]), role, *numbers, row["reason"]])
    cut = len(rows) - len(shown)
    return cells, f"... and {cut} more dropped columns; to_pandas() has them all" if cut else ""


def _written(number: float, style: str) -> str:
    if style.endswith("g") and number < 1e-300:
        return "<1e-300"
    return "" if math.isnan(number) else format(number, style)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def explain(
    result: Result,
    labels: list[Hashable],
    support: Bools,
    ranking: Ints | None,
    scores: Floats | None,
    is_plain: bool,
) -> Explanation:
    """Put a selector's stored result into words. `support` may be other than the search's."""
    wordings = [Wording(result, own, labels, support, is_plain) for own in result.targets]
    roles, rows, by_cost = result.role, [], result.cost is not None
    for column, label in enumerate(labels):
        role, is_kept = ROLES[roles[column]], bool(support[column])
        placing = {}
        if ranking is not None and scores is not None:
            placing = {"rank": int(ranking[column]), "score": float(scores[column])}
        verdict = _overruled(role, support, column, placing.get("rank"), by_cost)
        row = _joint_row(wordings, column, verdict) | placing
        targets = tuple(own.target for own in wordings if own.role(column) not in (None, "padding"))
        if role is not None and not is_kept:
            role, targets = None, ()
        elif role is None and is_kept:
            role = "padding"
        row |= {"feature": label, "selected": is_kept, "role": role, "targets": targets}
        if result.varies is not None and result.unstable is not None:
            row["varies"] = float(result.varies[column])
            if why := result.unstable[column]:
                row |= {"role": "unstable", "reason": f"would not hold elsewhere: {why}"}
        rows.append(row)
    names = [own.target for own in wordings]
    target = names[0] if len(names) == 1 else listed([str(name) for name in names])
    return Explanation(target, rows, plan=result.targets[0].plan)


def _overruled(role: str | None, support: Bools, column: int, rank: Any, by_cost: bool) -> str:
    """Give the reason where a size or a cost has decided, and not the search."""
    if not support[column]:
        if role is None:
            return ""
        found = "is in the blanket" if role in ("direct", "spouse") else "was not ruled out"
        if by_cost:
            return f"{found}, but a cheaper set of columns scores about as well"
        return f"{found}, but ranks {rank}, past the {support.sum()} that are kept"
    if role is None or (role == "padding" and by_cost):
        why = "it is in the cheapest set that scores well enough"
        why = why if by_cost else "the model scored better with more"
        return f"not in the blanket; kept because {why}"
    return "not in the blanket; kept only to reach min_features_to_select" * (role == "padding")


def _joint_row(wordings: list[Wording], column: int, verdict: str) -> Row:
    """Speak of the targets that need a column or, if none does, of the one that comes closest."""
    if len(wordings) == 1:
        return wordings[0].row(column, verdict)
    needing = [own for own in wordings if own.role(column)]
    rows = [own.row(column, verdict) for own in needing or wordings]
    strongest = rows[int(np.nan_to_num([row["p_value"] for row in rows], nan=1).argmin())]
    strongest["probability"] = float(np.max([own.probability(column) for own in wordings]))
    reasons = list(dict.fromkeys(row["reason"] for row in rows))
    if needing or verdict or len(reasons) == 1:
        return strongest | {"reason": "; ".join(reasons)}
    return strongest | {"reason": f"no target needs it; at the closest: {strongest['reason']}"}
