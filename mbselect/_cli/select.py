"""The select command."""

import json
import math
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from .. import __version__
from .._engine.cache import FitCache
from .._explain.explanation import printable
from .._runtime.optional import require
from .._selectors.blanket import MarkovBlanketSelector, ranker_of, result_of
from .._selectors.cross_validated import MarkovBlanketSelectorCV
from .advice import as_flags, case_number_notes
from .costs import read_costs
from .held_out import Check, on_latest_rows
from .reading.files import read_cells
from .reading.layout import find_name
from .reduced import Reduced
from .report import make_report
from .summary import cost_words, equivalents_of, not_dropped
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
    earlier = task.on(np.flatnonzero(~task.latest.rows)) if task.latest else task
    selector = earlier.fit(_selector(arguments, task))
    notes += case_number_notes(selector, earlier.X)
    ranker, check = ranker_of(selector), None
    if task.latest:
        check = on_latest_rows(selector.support_, not_dropped(selector), task, ranker.target_type_)
    page = make_report(selector, earlier, arguments.file.name, notes, check) if report else ""
    with ExitStack() as drafts:
        if write_table and sheet:
            reduced = Reduced.of(sheet, selector.transform(task.X).join(task.carried))
            write_table(reduced, drafts.enter_context(replacing(output)))
        if report:
            drafts.enter_context(replacing(report)).write_text(page, "utf-8", "backslashreplace")
    if arguments.json:
        print(json.dumps(_as_json(selector, earlier, check, notes), indent=2, allow_nan=False))
        return
    counts = f"{selector.support_.sum()} of {task.X.shape[1]} columns"
    print(f"Selected {counts} for {printable(task.name)}, from {len(earlier.y):,} rows.")
    for sentence in filter(None, [cost_words(selector), check]):
        print(printable(str(sentence)))
    print(as_flags(f"\n{selector.explain()}"))


def _selector(flags: Namespace, task: Task) -> Any:
    names = task.X.columns.tolist()
    try:
        forced = [find_name(names, name) for name in flags.always_include or ()]
    except ValueError as error:
        raise ValueError(f"--always-include must name a candidate column. {error}") from None
    selector = MarkovBlanketSelector(
        flags.alpha,
        fdr=flags.fdr,
        algorithm=flags.algorithm,
        always_include=forced or None,
        leaks=flags.leaks,
        min_features_to_select=0,  # with no Pipeline to feed, an empty blanket needs no padding
        max_features=flags.max_features,
        cache=FitCache() if flags.report else None,  # which tries other alphas on the same rows
        verbose=verbosity(),
    )
    if flags.costs is None:
        return selector
    costs = read_costs(flags, names, [*task.carried, *flags.ignore])
    # A file is often in some order, which folds of consecutive rows would follow.
    folds = 5 if task.groups is not None else KFold(5, shuffle=True, random_state=0)
    ranker = selector.set_params(verbose=0, cache=None)
    return MarkovBlanketSelectorCV(selector=ranker, cv=folds, costs=costs, verbose=verbosity())


def _as_json(selector: Any, task: Task, check: Check | None, notes: list[str]) -> dict[str, Any]:
    def finite(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    ranker, result = ranker_of(selector), result_of(selector)
    selected = selector.get_feature_names_out().tolist()
    held_out = check and {
        "by": check.latest_by,
        "n_rows": check.n_rows,
        "score": finite(check.chosen),
        "score_of_all": finite(check.every),
    }
    return {
        "format_version": FORMAT_VERSION,
        "mbselect_version": __version__,
        "target": task.name,
        "target_type": ranker.target_type_,
        "n_rows": len(task.y),
        "algorithm": ranker.algorithm,
        "alpha": ranker.alpha,
        "fdr": ranker.fdr,
        "n_tests": int(ranker.n_tests_),
        "selected": selected,
        "equivalents": equivalents_of(selector),
        "leaks": task.X.columns[sorted(result.targets[0].leaks.get("column", ()))].tolist(),
        "cost": result.cost,
        "held_out": held_out,
        "explanation": [
            {field: finite(value) for field, value in row.items()} for row in selector.explain()
        ],
        "notes": notes,
    }
