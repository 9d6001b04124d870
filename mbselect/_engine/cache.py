"""A cache that lets fits on the same rows share their encoding and their tests."""

import hashlib
import pickle
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from weakref import WeakValueDictionary

import joblib
import numpy as np

from .._checks import check_count
from .._data.reading.raw import RawTable
from .._data.reading.source import MemorySource, Source
from .._runtime.progress import warn
from .._runtime.workers import slices
from .._search.questions import Memo
from .._typing import Array
from ..ci._base import CITest
from ..exceptions import CacheWarning

_UNPICKLABLE = pickle.PicklingError, AttributeError, TypeError  # as pickle reports it


class _Store:
    def __init__(self) -> None:
        self.memos: OrderedDict[str, tuple[Memo, int]] = OrderedDict()
        self.lock = threading.Lock()


_stores: WeakValueDictionary[str, _Store] = WeakValueDictionary()
_last_received: list[_Store] = []  # keeps a worker process's store alive between its tasks


class FitCache:
    """Lets fits on the same data share their encoding and test results, as in a search over alpha.

    The default search then runs once for all values of ``alpha`` and ``fdr``.

    Entries are keyed by the content of the data and by the test, so they never answer for other
    data. Clones of a selector share the cache. Each worker process fills its own, and a pickle
    holds none of the entries. A fit that the cache cannot serve gives a `CacheWarning`.

    Parameters
    ----------
    max_bytes : int, default=2**29
        The entries that were used longest ago are dropped to stay within this size.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mbselect import FitCache, STMBSelector
    >>> X, y = load_iris(return_X_y=True)
    >>> cache = FitCache()
    >>> selectors = [STMBSelector(alpha, cache=cache).fit(X, y) for alpha in (0.01, 0.05)]
    >>> len(cache)
    1
    """

    def __init__(self, max_bytes: int = 2**29) -> None:
        check_count("max_bytes", max_bytes, 0)
        self.max_bytes = max_bytes
        self._name = uuid.uuid4().hex
        self._store = _stores[self._name] = _Store()

    def __len__(self) -> int:
        return len(self._store.memos)

    def __repr__(self) -> str:
        return f"FitCache(max_bytes={self.max_bytes})"

    def __sklearn_clone__(self) -> "FitCache":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"max_bytes": self.max_bytes, "name": self._name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.max_bytes, self._name = state["max_bytes"], state["name"]
        if (store := _stores.get(self._name)) is None:
            store = _stores[self._name] = _Store()
            _last_received[:] = [store]
        self._store = store


@contextmanager
def borrow(
    cache: FitCache | None, source: Source, test: CITest, choices: Any, build: Callable[[], Memo]
) -> Iterator[Memo]:
    """Lend one fit the memo for its data; while it is out, no other fit can see it."""
    key = None if cache is None else _key(source, test, choices)
    if cache is None or key is None:
        yield build()
        return
    assert isinstance(source, MemorySource)
    store = cache._store
    with store.lock:
        memo, _ = store.memos.pop(key, (None, 0))
    memo = memo or build()
    memo.test.table_.raw = source.raw
    yield memo
    # The caller may change its arrays, or want their memory back.
    memo.test.table_.raw = RawTable(source.labels, source.raw.n_rows)
    if (size := _size_within(memo, cache.max_bytes)) is not None:
        with store.lock:
            store.memos[key] = memo, size
            while sum(size for _, size in store.memos.values()) > cache.max_bytes:
                store.memos.popitem(last=False)


def _key(source: Source, test: CITest, choices: Any) -> str | None:
    if not isinstance(source, MemorySource):
        _say_unused("Dask input would have to be read to be recognised. Pass cache=None.")
        return None
    try:
        # A class that is defined again, as in a notebook, keeps its name but not its identity.
        settings = joblib.hash([id(type(test)), test.get_params(deep=False), choices])
    except _UNPICKLABLE:
        _say_unused(
            f"the parameters of {type(test).__name__} cannot be pickled, and so not compared. "
            "Define the functions among them at the top of a module."
        )
        return None
    return f"{settings} {_fingerprint(source)}"


def _size_within(memo: Memo, max_bytes: int) -> int | None:
    """Measure an entry by pickling it, with its arrays counted where they lie."""
    buffers: list[pickle.PickleBuffer] = []
    try:
        contents = vars(memo.test), memo.searches
        rest = pickle.dumps(contents, 5, buffer_callback=buffers.append)
    except _UNPICKLABLE:
        _say_unused("what the test prepares cannot be pickled, and so not measured.")
        return None
    size = len(rest) + memo.nbytes
    size += sum(memoryview(buffer).nbytes for buffer in buffers)
    if size > max_bytes > 0:
        _say_unused(f"this fit's entry takes {size:,} bytes. Raise max_bytes above that.")
    return size if size <= max_bytes else None


def _say_unused(reason: str) -> None:
    warn(f"The cache is not used: {reason}", CacheWarning)


def _fingerprint(source: MemorySource) -> str:
    """Hash the data. joblib's hash would do, but at MD5's speed it takes longer than most fits."""
    digest = import_module("xxhash").xxh3_128() if find_spec("xxhash") else hashlib.sha256()
    raw = source.raw
    arrays = [array for block in raw.blocks for array in (block.positions, block.values)]
    if raw.sparse is not None:
        arrays += [raw.sparse.data, raw.sparse.indices, raw.sparse.indptr]
    per_row = source.weights, source.groups, *(source.survival or ())
    arrays += [np.empty(0) if values is None else values for values in per_row]
    types = sorted(raw.categories), sorted(raw.dates), raw.unusable
    digest.update(repr((raw.labels, raw.n_rows, types)).encode())
    for array in arrays:
        digest.update(repr((array.dtype, array.shape, array.flags.f_contiguous)).encode())
        rows: Array = array.T if array.flags.f_contiguous else array
        for piece in slices(len(rows), 2**22 * len(rows) // max(1, rows.nbytes)):
            digest.update(np.ascontiguousarray(rows[piece]).data)
    return str(digest.hexdigest())
