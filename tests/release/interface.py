"""The public signatures and the command line, as a user's program meets them."""

import inspect
import io
import json
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pandas as pd

from tests.release.samples import NAMES, TARGET, clear_groups, clear_sample, clear_table

# What follows "mbselect select FILE --target outcome --json".
SELECTIONS = {
    "default": [],
    "stmb": ["--algorithm", "stmb", "--alpha", "0.001"],
    "reading": [
        *("--encoding", "utf-8", "--separator", ",", "--decimal", "point", "--dates", "day-first"),
        *("--missing", "?", "--text", "spouse", "--ignore", "noise"),
        *("--skip-row", "2", "--skip-row", "3"),
    ],
}
# For the flags that the second release added: a kind of table, and what follows "FILE --json".
ADDED_SELECTIONS = {
    "group": ("grouped", ["--target", "y", "--group", "patient"]),
    "survival": ("survival", ["--time", "time", "--event", "event"]),
    "max-features": ("ranked", ["--target", "y", "--max-features", "2"]),
}
THIRD_SELECTIONS = {
    "leaks": ("leak", ["--target", "y", "--leaks", "drop"]),
    "entry": ("entry-survival", ["--time", "exit", "--event", "event", "--entry", "entry"]),
}


def parameters_of(function):
    """Return each parameter's name, kind and default, which is None if it has none."""
    return [
        [name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for name, each in inspect.signature(function).parameters.items()
    ]


def run_command(*arguments):
    """Run ``python -m mbselect`` in this process; return its status, output and messages."""
    with (
        patch.object(sys, "argv", ["mbselect", *map(str, arguments)]),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as messages,
    ):
        status = 0
        try:
            runpy.run_module("mbselect", run_name="__main__")
        except SystemExit as stop:
            status = stop.code
    return status, output.getvalue(), messages.getvalue()


def _as_one_frame(kind):
    X, y, _ = clear_sample(kind)
    targets = {field: y[field] for field in y.dtype.names} if y.dtype.names else {"y": y}
    frame, groups = pd.DataFrame(X, columns=NAMES[:TARGET]), clear_groups(kind, len(y))
    return (frame if groups is None else frame.assign(patient=groups)).assign(**targets)


def select_as_json(name, folder):
    path = folder / "table.csv"
    if name in SELECTIONS:
        table, flags = clear_table("frame", 2000), ["--target", "outcome", *SELECTIONS[name]]
    else:
        kind, flags = (ADDED_SELECTIONS | THIRD_SELECTIONS)[name]
        table, flags = _as_one_frame(kind), [*flags, "--alpha", "0.001"]
    table.to_csv(path, index=False)
    status, output, messages = run_command("select", path, "--json", *flags)
    assert status == 0, messages
    return json.loads(output)
