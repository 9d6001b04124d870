"""Everything that keeps stored pickles opening, whichever release wrote them.

Format 1 is that of 0.1.0. It names public classes by their public paths, and the insides of a
fitted test by six modules of ``mbselect._data``. Format 2 names public classes through
``mbselect.new_instance``, and so a selector's pickle names no private module; a fitted test's
holds its table, by modules of ``mbselect._io`` and ``mbselect._table``, and its regressions, by
those of ``mbselect._stats``. Format 3 leaves the regressions out.

A state is recognised by its keys. Before renaming a stored attribute or moving a class that a
fitted test holds, add its migration here, and a stored example to ``tests/release``.
"""

import copyreg
import inspect
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

State = dict[str, Any]


def pickle_by_public_name(module: str, names: Iterable[str]) -> None:
    """Have instances pickled under names that will outlive any private layout.

    Setting ``__module__`` would do that too, but it hides a class's source from `inspect`.
    """
    for name in names:
        if isinstance(public := getattr(sys.modules[module], name), type):
            copyreg.pickle(public, partial(_reduce, f"{module}:{name}"))


def _reduce(public_name: str, instance: Any) -> tuple[Any, ...]:
    _, (_, *arguments), *contents = instance.__reduce_ex__(2)
    return new_instance, (public_name, *arguments), *contents


def new_instance(public_name: str, *arguments: Any) -> Any:
    """Make the empty instance that a pickle goes on to fill."""
    public = resolve_name(public_name)
    return public.__new__(public, *arguments)


new_instance.__module__ = "mbselect"


def upgrade_selector(selector: type, state: State) -> State:
    """Give a selector the parameters that it lacks, at their defaults, and what fits now store."""
    defaults = {
        name: parameter.default
        for ancestor in reversed(selector.__mro__)
        if "__init__" in vars(ancestor) and ancestor is not object
        for name, parameter in inspect.signature(vars(ancestor)["__init__"]).parameters.items()
        if parameter.default is not parameter.empty
    }
    if "_evidence" in state and "added" not in state["_evidence"]:
        evidence = state["_evidence"]
        unknown = np.full(len(evidence["parted"]), np.nan, np.float32)
        labels = state["_labels"] or range(state["n_features_in_"])
        position = {label: at for at, label in enumerate(labels)}
        added = {
            "plan": None,
            "negligible": np.zeros_like(evidence["parted"]),
            "log_level": unknown,
            "net_effect": unknown,
            "added": {},
            "leading": {},
            "groups": {},
            "stands_for": {
                position[other]: position[kept]
                for kept, others in state["equivalents_"].items()
                for other in others
            },
        }
        state = state | {"_evidence": added | evidence}
    if "_evidence" in state:
        state = state | {"_evidence": _completed(state["_evidence"])}
    if "_sklearn_output_config" in state:  # where formats 1 and 2 had the choice of `set_output`
        defaults["_output"] = state["_sklearn_output_config"].get("transform")
    if "frequencies_" in state:
        defaults |= {"_counted_for": {}, "_target": "y"}
    return defaults | state


def _completed(evidence: State) -> State:
    """Record that formats 1 and 2 had no joint terms, probabilities, effects or audit."""
    if "by_target" in evidence:
        evidence = evidence | {"by_target": list(map(_completed, evidence["by_target"]))}
    lacking: State = {"acts_with": {}, "rivalries": [], "short_of_alpha": []}
    lacking |= {"joint_terms": {}, "leaks": {}, "dropped_leaks": [], "most_bits": np.inf}
    unknown = "probability", "fdr", "cut", "effects", "without_leaks", "seen_rows", "cost"
    return lacking | dict.fromkeys(unknown) | evidence


def upgrade_explanation(state: State) -> State:
    """Format 1 kept no plan. Reasons without effects speak of bits, so those are still printed."""
    is_early = any("effect" not in row for row in state["_rows"])
    return {"plan": None, "_has_terms": is_early} | state


def restore_test(test: Any, state: State, derived: Collection[str]) -> None:
    """Fill in a test, and work out again whatever is `derived` from its table."""
    stale = {name for name, value in state.items() if isinstance(value, _Derived)}
    stale |= {*derived, "_checked"}
    vars(test).update({name: value for name, value in state.items() if name not in stale})
    if "table_" in state and (derived or not stale.isdisjoint(state)):
        test.prepare(test.table_)


# The classes that have moved.


class _Derived:
    """Stands for something that can be worked out again from the table."""

    def __new__(cls, *fields: Any) -> "_Derived":  # a named tuple is pickled by its fields
        return super().__new__(cls)


def _renamed(state: State, **new_names: str) -> State:
    return {new_names.get(name, name): value for name, value in state.items()}


def _upgrade_schema(state: State) -> State:
    state = _renamed(state, hole_code="missing_code")
    is_appended = state.pop("appended_target")
    target = len(state["labels"]) - 1 if is_appended else None
    return state | {
        "separate_target": target,
        "infinite": set(),
        "unordered": set(),
    }


def _upgrade_scale(state: State) -> State:
    del state["codes"]
    # Only whether the kurtosis passed 20 was kept.
    return {"kurtosis": 21.0 if state.pop("heavy_tailed") else 3.0, "sentinels": ()} | state


def _upgrade_table(state: State) -> State:
    state = _renamed(
        state,
        _schema="schema",
        _is_whole="has_whole_counts",
        _first="first_planes",
        _planes="planes",
        _height="n_stored",
    )
    del state["_threads"]
    return {"n_stored": state["_raw"].n_rows if "_raw" in state else state["n_rows"]} | state


class _Moved(NamedTuple):
    """Where a class is now, and how its state has changed."""

    path: str
    upgrade: Callable[[State], State] = dict


_DERIVED = _Moved("_migrations:_Derived")
_FORMAT_1: dict[str, dict[str, _Moved]] = {
    "kinds": {
        "Coding": _Moved("_data.tables.schema:Coding", partial(_renamed, has_holes="has_missing"))
    },
    "packed": {"PackedTable": _Moved("_data.tables.packed:PackedTable", _upgrade_table)},
    "raw": {
        "Block": _Moved("_data.reading.raw:Block"),
        "RawTable": _Moved("_data.reading.raw:RawTable"),
    },
    "scale": {"Scale": _Moved("_data.tables.scale:Scale", _upgrade_scale)},
    "schema": {"Schema": _Moved("_data.tables.schema:Schema", _upgrade_schema)},
    "sparse": {"SparseTable": _Moved("_data.tables.sparse:SparseTable", _upgrade_table)},
    "terms": dict.fromkeys(["Expansion", "Regressions"], _DERIVED),
}
_FORMAT_2: dict[str, dict[str, _Moved]] = {
    "design": {"Design": _DERIVED},
    "gram": {"Gram": _DERIVED},
    "groups": dict.fromkeys(["DesignEffects", "Groups"], _DERIVED),
    "hazards": {"RiskSets": _DERIVED},
    "regression": {"Regressions": _DERIVED},
    "terms": dict.fromkeys(["Basis", "Terms"], _DERIVED),
}
# The packages that have only moved since format 2, with their modules that held a table's parts.
_RELOCATED = {
    "_io": ("_data.reading", "measures pairing partitioned_text partitions raw source targets"),
    "_table": ("_data.tables", "packed partitioned queries scale schema sparse table"),
}


def _stand_in(contents: dict[str, _Moved], name: str) -> type:
    """Make a class whose instances turn into today's as they are loaded."""
    if name not in contents:
        raise AttributeError(name)
    current = resolve_name(f"mbselect.{contents[name].path}")

    def become_current(instance: Any, state: State) -> None:
        vars(instance).update(contents[name].upgrade(state))
        instance.__class__ = current

    return type(name, (current,), {"__setstate__": become_current})


def _forward(module: str, name: str) -> Any:
    if name.startswith("__"):  # tools that walk through sys.modules must not import Dask
        raise AttributeError(name)
    return resolve_name(f"mbselect.{module}:{name}")


def _register(old: str, look_up: Callable[[str], Any] | None = None) -> None:
    module = sys.modules[f"mbselect.{old}"] = ModuleType(f"mbselect.{old}")
    vars(module).update({"__getattr__": look_up} if look_up else {})


def _register_old_modules() -> None:
    for package, modules in (("_data", _FORMAT_1), ("_stats", _FORMAT_2)):
        for name, contents in modules.items():
            _register(f"{package}.{name}", partial(_stand_in, contents))
    for package, (home, names) in _RELOCATED.items():
        _register(package)
        for name in names.split():
            _register(f"{package}.{name}", partial(_forward, f"{home}.{name}"))
    _register("_io.reading", partial(_forward, "_data.reading.frames"))


_register_old_modules()
