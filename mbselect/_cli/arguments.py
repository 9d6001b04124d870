"""The commands and their flags."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .. import __version__
from .._search import ALGORITHMS
from . import compare, demo, select
from .reading.limits import LIMITS
from .terminal import say

_BAD_USAGE = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say("error", f"{message}. See {self.prog} --help.")
        self.exit(_BAD_USAGE)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Read the command line, or exit with what is wrong with it."""
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if arguments.run is select.run:
        named = [flag is not None for flag in (arguments.target, arguments.time, arguments.event)]
        if named not in ([True, False, False], [False, True, True]):
            parser.error("select needs either --target, or both --time and --event")
        if arguments.entry is not None and arguments.time is None:
            parser.error("--entry needs --time and --event, in place of --target")
        if arguments.environment is not None and (arguments.time or arguments.costs):
            parser.error("--environment needs --target, and cannot be used with --costs")
        if arguments.fdr is not None and (arguments.alpha, arguments.algorithm) != ("auto", "auto"):
            parser.error("--fdr takes the place of --alpha, and needs the default --algorithm")
    return arguments


def make_parser() -> argparse.ArgumentParser:
    """Describe the command line. Each command sets ``run``."""
    parser = _Parser("mbselect", description="Find the columns that tell about a target.")
    parser.add_argument("--version", action="version", version=f"mbselect {__version__}")
    commands = parser.add_subparsers(required=True, metavar="{select,compare,demo}")

    def command(name: str, run: Callable[..., None], summary: str) -> argparse.ArgumentParser:
        # An abbreviation that works today could become ambiguous with a later flag.
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    selecting = command("select", select.run, "Select a target's Markov blanket, and say why.")
    _add_table(selecting, needs_target=False)
    flag = selecting.add_argument
    flag("--time", metavar="COL", help="in place of --target: the time to an event or to censoring")
    flag("--event", metavar="COL", help="with --time: 1, true or yes where the event was seen")
    flag("--entry", metavar="COL", help="with --time: the time after which the row is at risk")
    flag("--max-features", type=_count, metavar="N", help="keep at most the first N in rank")
    flag("--alpha", type=_alpha, default="auto", metavar="A", help="higher keeps more columns")
    flag("--fdr", type=_rate, metavar="Q", help="in place of --alpha: the share of false picks")
    flag("--always-include", action="append", metavar="COL", help="keep this column; repeatable")
    flag("--leaks", choices=("warn", "drop"), default="warn", help="what to do about a likely leak")
    flag("--costs", type=Path, metavar="FILE", help="names and costs: keep the cheapest good set")
    flag("--environment", metavar="COL", help="sites or periods: keep what holds in a new one")
    flag("--hold-out-by", metavar="COL", help="times: choose without the latest rows, and score")
    names = ", ".join(ALGORITHMS)
    flag("--algorithm", choices=ALGORITHMS, default="auto", metavar="NAME", help=f"one of {names}")
    flag("--json", action="store_true", help="print the result as JSON")
    flag("--output", type=Path, metavar="REDUCED", help="write the selected columns and the target")
    flag("--report", type=Path, metavar="PAGE.html", help="write a page with reasons and pictures")

    comparing = command("compare", compare.run, "Compare STMB, IPCMB, JMI and all columns.")
    _add_table(comparing, needs_target=True)
    flag = comparing.add_argument
    flag("--splits", type=int, default=10, metavar="N", help="random 50/50 splits (default: 10)")
    flag("--model", choices=compare.MODELS, help="what predicts from the columns (default: knn)")
    flag("--metric", metavar="NAME", help="a scikit-learn scorer, such as roc_auc or r2")

    command("demo", demo.run, "Compare the selectors, and recover a known blanket, offline.")
    return parser


def _add_table(parser: argparse.ArgumentParser, needs_target: bool) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help=f"CSV, TSV, gzip, Parquet or xlsx; {LIMITS}"
    )
    parser.add_argument(
        "--target", required=needs_target, metavar="COL", help="the column to predict"
    )
    parser.add_argument("--group", metavar="COL", help="rows with the same value belong together")
    flag = parser.add_argument_group(
        "reading the file", "Seldom needed: a message names the flag when a file is ambiguous."
    ).add_argument
    flag("--encoding", metavar="NAME", help="such as cp1252 or shift_jis")
    flag("--separator", type=_separator, metavar="CHAR", help="one character, or 'tab'")
    flag("--decimal", choices=("point", "comma"), help="the decimal mark")
    flag("--dates", choices=("day-first", "month-first"), help="the order in 01/02/2024")
    flag("--sheet", metavar="NAME", help="the sheet of a workbook")
    for name, kind, value, meaning in (
        ("--missing", str, "TEXT", "another way of writing a missing value"),
        ("--text", str, "COL", "read this column as categories, exactly as written"),
        ("--ignore", str, "COL", "leave this column out"),
        ("--skip-row", int, "N", "leave this row out, counting the file's first as 1"),
    ):
        flag(
            name,
            type=kind,
            action="append",
            default=[],
            metavar=value,
            help=f"{meaning}; repeatable",
        )


def _alpha(text: str) -> float | str:
    return text if text == "auto" else _rate(text)


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"use a number between 0 and 1, such as 0.05, not {text!r}")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"use a whole number from 1 up, not {text!r}")
    return int(text)


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"use one character or 'tab', not {text!r}")
    return separator
