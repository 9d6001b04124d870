"""Write a script's results as CSV and Markdown."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd


def markdown(table: pd.DataFrame, formats: str | Mapping[str, str] = ".3f") -> str:
    """Lay out a frame with its index. `formats` applies to floats, in all columns or by column."""

    def cell(column: str, value: object) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return format(value, formats if isinstance(formats, str) else formats.get(column, "g"))
        return str(value).replace("|", r"\|")

    table = table.reset_index()
    rows = [[cell("", column) for column in table.columns], ["---"] * table.shape[1]]
    rows += [list(map(cell, table.columns, row)) for row in table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def spread(
    records: pd.DataFrame, rows: str | list[str], columns: str, value: str, how: str = "mean"
) -> pd.DataFrame:
    """Tabulate a summary of `value`, with rows and columns in the order that they first appear."""
    table = records.pivot_table(value, rows, columns, how, sort=False, dropna=False)
    order = records.set_index(rows).index.unique()
    return table.reindex(index=order, columns=records[columns].unique()).rename_axis(columns=None)


def plus_minus(centres: pd.DataFrame, spreads: pd.DataFrame, style: str) -> pd.DataFrame:
    """Write each figure with its uncertainty, where it has one."""
    margins = spreads.map(lambda margin: "" if pd.isna(margin) else f" ± {margin:{style}}")
    return centres.map(lambda centre: format(centre, style)) + margins


def mean_and_deviation(
    records: pd.DataFrame, rows: list[str], columns: str, value: str, style: str
) -> pd.DataFrame:
    """Tabulate the mean of `value` with its standard deviation."""
    means, deviations = (spread(records, rows, columns, value, how) for how in ("mean", "std"))
    return plus_minus(means, deviations, style)


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    """Append the mean of each column that has no gap."""
    label = "mean" if table.index.nlevels == 1 else ("mean", *[""] * (table.index.nlevels - 1))
    mean = table.mean(skipna=False).to_frame().T
    mean.index = pd.Index([label]).set_names(table.index.names)
    return pd.concat([table, mean])


def write(output: Path, name: str, records: pd.DataFrame, sections: Mapping[str, str]) -> None:
    """Save NAME.csv and NAME.md, and print the Markdown."""
    output.mkdir(parents=True, exist_ok=True)
    text = "\n".join(f"## {title}\n\n{body}\n" for title, body in sections.items())
    records.to_csv(output / f"{name}.csv", index=False)
    (output / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
