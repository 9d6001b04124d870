"""What the scripts share: the data folder, scores against a known blanket, and the command line."""

import argparse
import math
import os
import sys
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Members = Mapping[Hashable, Collection[Hashable]]  # each column's blanket


class MissingData(SystemExit):
    """A script's data is not there. Left uncaught, it ends the script with its message."""


def data_folder() -> Path | None:
    """Return the folder that MBSELECT_DATA names, if it is set."""
    folder = os.environ.get("MBSELECT_DATA")
    return Path(folder) if folder else None


def data_file(relative: str, where_published: str) -> Path:
    """Return a file under MBSELECT_DATA, or say that it is needed and where to get it."""
    folder = data_folder()
    if folder is not None and (folder / relative).is_file():
        return folder / relative
    problem = "MBSELECT_DATA is not set" if folder is None else f"{folder} has no {relative}"
    raise MissingData(
        f"{problem}. Set MBSELECT_DATA to a folder that holds {relative}. {where_published}"
    )


def precision_recall(
    found: Collection[Hashable], true: Collection[Hashable]
) -> tuple[float, float]:
    """Score a blanket. An empty answer has precision 0, unless the true blanket is empty too."""
    hits = len(set(found) & set(true))
    return hits / len(found) if found else float(not true), hits / len(true) if true else 1.0


def distance(found: Collection[Hashable], true: Collection[Hashable]) -> float:
    """Return the distance from perfect precision and recall: 0 at best, and at worst 1.41."""
    precision, recall = precision_recall(found, true)
    return math.hypot(1 - precision, 1 - recall)


def mean_distance(found: Members, true: Members) -> float:
    """Average the distance over every column as the target."""
    return sum(distance(found[column], true[column]) for column in true) / len(true)


def f1(found: Collection[Hashable], true: Collection[Hashable]) -> float:
    """Return the harmonic mean of precision and recall."""
    precision, recall = precision_recall(found, true)
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


def positive(text: str) -> int:
    """Read a command-line count."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def seed_range(text: str) -> range:
    """Read one seed, or a range such as 0-3 that includes both ends."""
    ends = text.split("-")
    if len(ends) > 2 or not all(map(str.isdecimal, ends)) or int(ends[0]) > int(ends[-1]):
        raise argparse.ArgumentTypeError(f"expected a seed or a range such as 0-3, not {text!r}")
    return range(int(ends[0]), int(ends[-1]) + 1)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Start a script's command line, with its method as the help."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--output", type=Path, default=Path("results"), help="folder to write to (default: results)"
    )
    return parser


def add_subset(parser: argparse.ArgumentParser, flag: str, choices: Collection[str]) -> None:
    """Add an option that narrows a run to some of `choices`."""
    parser.add_argument(
        flag, nargs="+", choices=list(choices), default=list(choices), help="default: all"
    )


def with_progress(items: Sequence[Item]) -> Iterator[Item]:
    """Yield each item after naming it on standard error."""
    for number, item in enumerate(items, 1):
        name = " ".join(map(str, item)) if isinstance(item, tuple) else item
        print(f"[{number}/{len(items)}] {name}", file=sys.stderr, flush=True)
        yield item
