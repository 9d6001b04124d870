"""Checks of parameters, with messages that say what is allowed."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np


def as_python(value: Any) -> Any:
    """Unwrap a NumPy scalar, as a grid from an array gives; a narrow one would overflow in sums."""
    return value.item() if isinstance(value, np.generic) else value


def check_count(name: str, value: Any, least: int, *, optional: bool = False) -> None:
    """Require a whole number from `least` up, or None if it is `optional`."""
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        or_none = " or None" if optional else ""
        raise ValueError(f"{name} must be a whole number from {least} up{or_none}, not {value!r}.")


def check_between(name: str, value: Any, low: float, high: float, *, closed: bool = False) -> None:
    """Require a number between `low` and `high`, which are themselves allowed if `closed`."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not (low <= value <= high if closed else low < value < high):
        bounds = f"from {low} to {high}" if closed else f"above {low} and below {high}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of `choices`."""
    value = as_python(value)
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_jobs(n_jobs: Any) -> None:
    """Require a number of jobs that joblib understands."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")


def check_verbose(verbose: Any) -> None:
    """Require a boolean or a count."""
    if not isinstance(verbose, bool | np.bool_):
        check_count("verbose", verbose, 0)
