"""What a fit tells its caller: warnings, and progress to the log or to a bar."""

import inspect
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any

logger = logging.getLogger("mbselect")
_shown: ContextVar[tuple[str, Any, int] | None] = ContextVar("shown", default=None)

Warned = tuple[str, type[Warning]]
_held: ContextVar[list[Warned] | None] = ContextVar("held", default=None)


@contextmanager
def progress(
    description: str, unit: str, total: int | None, verbose: int
) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount of work done."""
    logger.info("%s: started", description)
    with ExitStack() as stack:
        bar = None
        if verbose and find_spec("tqdm"):
            from tqdm.auto import tqdm

            bar = stack.enter_context(tqdm(desc=description, total=total, unit=f" {unit}"))
        if total is None:  # work of unknown length is shown step by step
            stack.callback(_shown.reset, _shown.set((description, bar, verbose)))
        yield (lambda _: None) if bar is None else bar.update
    logger.info("%s: finished", description)


def tracked(
    jobs: Iterable[Any], description: str, unit: str, total: int, verbose: int
) -> Iterator[Any]:
    """Yield jobs, and count each one as joblib takes it."""
    with progress(description, unit, total, verbose) as report:
        for job in jobs:
            yield job
            report(1)


def announce(step: str) -> None:
    """Say what a single fit is doing now: in the log, and with `verbose` on standard error."""
    if (shown := _shown.get()) is not None:
        description, bar, verbose = shown
        logger.info("%s: %s", description, step)
        if bar is not None:
            bar.set_postfix_str(step)
        elif verbose:
            print(f"{description}: {step}", file=sys.stderr)


@contextmanager
def holding_warnings() -> Iterator[list[Warned]]:
    """Yield a list that takes the arguments of `warn`, for a fit that may be thrown away."""
    token = _held.set(held := list[Warned]())
    try:
        try:
            yield held
        finally:
            _held.reset(token)
    except Exception:  # which a warning may help to explain
        release(held)
        raise


def release(held: Iterable[Warned]) -> None:
    """Give the warnings that were held."""
    for message, category in held:
        warn(message, category)


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the first line outside this package, however deep the call."""
    if (held := _held.get()) is not None:
        held.append((message, category))
        return
    frame, level = inspect.currentframe(), 1
    inside = logger.name, "contextlib"  # which enters this package's context managers
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in inside:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
