"""Reports of progress: always to the log, and with `verbose` to a bar where tqdm is installed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

logger = logging.getLogger("mbselect")


@contextmanager
def progress(
    description: str, unit: str, total: int | None, verbose: int
) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount of work done."""
    logger.info("%s: started", description)
    if verbose and find_spec("tqdm"):
        from tqdm.auto import tqdm

        with tqdm(desc=description, total=total, unit=f" {unit}") as bar:
            yield bar.update
    else:
        yield lambda _: None
    logger.info("%s: finished", description)
