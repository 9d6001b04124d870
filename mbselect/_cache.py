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

from ._checks import check_count
from ._data.raw import RawTable
from ._data.source import Source
from ._discovery.memo import Memo
from ._typing import Array
from ._workers import slices


class _Store:
    def __init__(self) -> None:
        self.memos: OrderedDict[str, tuple[Memo, int]] = OrderedDict()
        self.lock = threading.Lock()


_stores: WeakValueDictionary[str, _Store] = WeakValueDictionary()
_last_received: list[_Store] = []  # keeps a worker process's store alive between its tasks


class FitCache:
    """Lets fits on the same data share their encoding and test results, as in a search over alpha.

    Entries are keyed by the content of the data and by the test, so they never answer for other
    data. Clones of a selector share the cache. Each worker process fills its own, and a pickle
    holds none of the entries.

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
    def _borrow(self, source: Source, settings: Any, build: Callable[[], Memo]) -> Iterator[Memo]:
        """Lend one fit the memo for this data; while it is out, no other fit can see it."""
        try:
            key, store = _fingerprint(source, settings), self._store
        except (pickle.PicklingError, AttributeError, TypeError):
            key, store = "", _Store()  # a test that cannot be described shares nothing
        with store.lock:
            memo, _ = store.memos.pop(key, (None, 0))
        memo = memo or build()
        table = memo.test.table_
        table._use_raw(source.raw)
        yield memo
        # The caller may change its arrays, or want their memory back.
        table._use_raw(RawTable(table.labels, source.raw.n_rows))
        with store.lock:
            store.memos[key] = memo, _size_of(memo, set())
            while sum(size for _, size in store.memos.values()) > self.max_bytes:
                store.memos.popitem(last=False)


def _fingerprint(source: Source, settings: Any) -> str:
    digest = import_module("xxhash").xxh3_128() if find_spec("xxhash") else hashlib.sha256()
    raw = source.raw
    arrays = [array for block in raw.blocks for array in (block.positions, block.values)]
    if raw.sparse is not None:
        arrays += [raw.sparse.data, raw.sparse.indices, raw.sparse.indptr]
    if source.weights is not None:
        arrays.append(source.weights)
    digest.update(repr((raw.labels, raw.n_rows, sorted(raw.categories), raw.unusable)).encode())
    # A class that is defined again, as in a notebook, keeps its name but not its identity.
    digest.update(joblib.hash([(id(type(part)), part) for part in settings]).encode())
    for array in arrays:
        digest.update(repr((array.dtype, array.shape, array.flags.f_contiguous)).encode())
        rows: Array = array.T if array.flags.f_contiguous else array
        for piece in slices(len(rows), 2**22 * len(rows) // max(1, rows.nbytes)):
            digest.update(np.ascontiguousarray(rows[piece]).data)
    return str(digest.hexdigest())


def _size_of(thing: Any, seen: set[int]) -> int:
    """Add up the arrays that can be reached from an object."""
    if id(thing) in seen:
        return 0
    seen.add(id(thing))
    if isinstance(thing, np.ndarray):
        return thing.nbytes
    if isinstance(thing, dict):
        thing = list(thing.values())
    if isinstance(thing, list | tuple | set):
        return sum(64 + _size_of(part, seen) for part in thing if not isinstance(part, int | str))
    return _size_of(vars(thing), seen) if hasattr(thing, "__dict__") else 0
