"""The select command."""

import json
import math
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from .. import __version__
from .._explanation import printable
from .._optional import require
from .._selectors.searches import MarkovBlanketSelector
from .reading.files import read_cells
from .reduced import Reduced
from .report import make_report
from .task import Task, read_task
from .terminal import verbosity
from .writing import check_destinations, replacing, table_writer

FORMAT_VERSION = 1  # keys may be added under this number, but none removed or changed in meaning


def run(arguments: Namespace, notes: list[str]) -> None:
    """Select a blanket, write the files that were asked for, and print the reasons."""
    output, report = arguments.output, arguments.report
    check_destinations(arguments.file, [path for path in (output, report) if path])
    write_table = table_writer(output) if output else None
    if report:
        require("matplotlib", "cli").use("agg")  # no window may open
    target = arguments.time if arguments.target is None else arguments.target
    sheet = read_cells(Namespace(**vars(arguments) | {"target": target})) if output else None
    task = read_task(arguments, sheet)
    # With no Pipeline to feed, an empty blanket needs no padding.
    selector = MarkovBlanketSelector(
        arguments.alpha,
        algorithm=arguments.algorithm,
        min_features_to_select=0,
        max_features=arguments.max_features,
        verbose=verbosity(),
    ).fit(task.X, task.y, groups=task.groups)

    page = make_report(selector, task, arguments.file.name, notes) if report else ""
    with ExitStack() as drafts:
        if write_table and sheet:
            reduced = Reduced.of(sheet, selector.transform(task.X).join(task.carried))
            write_table(reduced, drafts.enter_context(replacing(output)))
        if report:
            drafts.enter_context(replacing(report)).write_text(page, "utf-8", "backslashreplace")
    if arguments.json:
        print(json.dumps(_as_json(selector, task, notes), indent=2, allow_nan=False))
    else:
        counts = f"{selector.support_.sum()} of {task.X.shape[1]} columns"
        print(f"Selected {counts} for {printable(task.name)}, from {len(task.y):,} rows.\n")
        print(selector.explain())


def _as_json(selector: MarkovBlanketSelector, task: Task, notes: list[str]) -> dict[str, Any]:
    def finite(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {
        "format_version": FORMAT_VERSION,
        "mbselect_version": __version__,
        "target": task.name,
        "target_type": selector.target_type_,
        "n_rows": len(task.y),
        "algorithm": selector.algorithm,
        "alpha": selector.alpha,
        "n_tests": int(selector.n_tests_),
        "selected": selector.get_feature_names_out().tolist(),
        "equivalents": selector.equivalents_,
        "explanation": [
            {field: finite(value) for field, value in row.items()} for row in selector.explain()
        ],
        "notes": notes,
    }
