"""Turn comparisons of selectors into records, and records into tables."""

from collections.abc import Iterable

import pandas as pd

from mbselect._comparison import Score

from ..report import markdown, plus_minus, spread, with_mean


def score_records(scores: Iterable[Score], **labels: str) -> list[dict[str, object]]:
    """Describe each score as a row of the CSV file, with errors in per cent."""
    return [
        labels
        | {
            "selector": score.selector,
            "model": score.model,
            "splits": len(score.errors),
            "error": 100 * score.error,
            "standard_error": 100 * score.standard_error,
            "columns": score.n_columns,
            "share_kept": 100 * score.supports.mean(),
            "tests": score.n_tests,
            "seconds": score.seconds,
            "empty": score.n_empty,
            "stopped": score.n_stopped,
        }
        for score in scores
    ]


def error_table(records: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each selector's error and its standard error by table, and then their mean."""
    errors = with_mean(spread(records, "table", "selector", "error"))
    spreads = spread(records, "table", "selector", "standard_error")
    spreads.loc["mean"] = (spreads**2).sum(skipna=False) ** 0.5 / len(spreads)
    return plus_minus(errors, spreads, ".2f")


def columns_table(records: pd.DataFrame) -> str:
    """Tabulate the columns kept, their mean, and the mean of each table's share."""
    table = with_mean(spread(records, "table", "selector", "columns"))
    table.loc["mean share, %"] = spread(records, "table", "selector", "share_kept").mean()
    return markdown(table, ".1f")


def failure_notes(records: pd.DataFrame) -> str:
    """Say where a selector found nothing, and where its search reached the budget of tests."""
    notes = []
    for field, heading in {"empty": "Found nothing", "stopped": "Stopped at max_tests"}.items():
        cases = [
            f"{row['selector']} on {row['table']}, {row[field]} of {row['splits']} splits"
            for _, row in records.drop_duplicates(["selector", "table"]).iterrows()
            if row[field]
        ]
        notes.append(f"{heading}: {'; '.join(cases) or 'never'}.")
    return "\n".join(notes)
