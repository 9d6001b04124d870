"""Everything that keeps stored pickles opening, whichever release wrote them.

Format 4 names no private module. Public classes and the parts of a fitted test's table are made by
``mbselect.new_instance``, from names that never change, and a selector holds a `Result`'s arrays.
Formats 1 to 3 name the modules that a table's parts lived in, and those of what a test worked out
from it; their selectors hold a dict of mixed evidence.

A state is recognised by its keys. Before renaming a stored attribute, add its migration here, and
a stored example to ``tests/release``.
"""

import copyreg
import inspect
import sys
from collections.abc import Collection, Iterable
from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import numpy as np

State = dict[str, Any]
FORMAT = 4

# The parts of a table, by the names that they are stored under. A move changes only the path.
_TABLE_PARTS = {
    "block": "mbselect._data.reading.raw:Block",
    "coding": "mbselect._data.tables.schema:Coding",
    "packed table": "mbselect._data.tables.packed:PackedTable",
    "raw table": "mbselect._data.reading.raw:RawTable",
    "schema": "mbselect._data.tables.schema:Schema",
    "sparse table": "mbselect._data.tables.sparse:SparseTable",
    "survival": "mbselect._data.reading.targets:Survival",
    "undecided values": "mbselect._data.reading.frames:Undecided",
}


def pickle_by_public_name(module: str, names: Iterable[str]) -> None:
    """Have instances pickled under names that will outlive any private layout.

    Setting ``__module__`` would do that too, but it hides a class's source from `inspect`.
    """
    for name in names:
        if isinstance(public := getattr(sys.modules[module], name), type):
            copyreg.pickle(public, partial(_reduce, f"{module}:{name}"))


def pickle_table_parts() -> None:
    """Do the same for the parts of a table."""
    for name, path in _TABLE_PARTS.items():
        copyreg.pickle(resolve_name(path), partial(_reduce, name))


def _reduce(public_name: str, instance: Any) -> tuple[Any, ...]:
    _, (_, *arguments), *contents = instance.__reduce_ex__(2)
    return new_instance, (public_name, *arguments), *contents


def new_instance(public_name: str, *arguments: Any) -> Any:
    """Make the empty instance that a pickle goes on to fill."""
    public = resolve_name(_TABLE_PARTS.get(public_name, public_name))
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
    if "_evidence" in state:
        state = _renamed(state, _evidence="_result")
        state["_result"] = state["_result"] | {"stands_for": _stands_for(state)}
    if "_sklearn_output_config" in state:  # where formats 1 and 2 had the choice of `set_output`
        defaults["_output"] = state["_sklearn_output_config"].get("transform")
    if "frequencies_" in state:
        defaults |= {"_counted_for": {}, "_target": "y"}
    return defaults | state


def _stands_for(state: State) -> dict[int, int]:
    """Return each equivalent's kept column, which format 1 had only by their labels."""
    if "stands_for" in state["_result"]:
        return dict(state["_result"]["stands_for"])
    position = {x: at for at, x in enumerate(state["_labels"] or range(state["n_features_in_"]))}
    return {position[x]: position[kept] for kept, own in state["equivalents_"].items() for x in own}


def upgrade_result(stored: State) -> State:
    """Restate a stored result in today's format. Up to format 3 it was a dict of mixed evidence."""
    if stored.get("format", 0) > FORMAT:
        raise ValueError(
            "This selector was stored by a later version of mbselect. Upgrade to open it."
        )
    if "format" in stored:
        return dict(stored)
    return stored | {"targets": list(map(_as_arrays, stored.get("by_target", [stored])))}


def _as_arrays(old: State) -> State:
    width, groups, added = len(old["parted"]), old.get("groups", {}), old.get("added", {})

    def spread(values: dict[int, Any], blank: Any = None) -> Any:
        return np.array(
            [values.get(x, blank) for x in range(width)], object if blank is None else None
        )

    def pairs(lists: dict[int, Any]) -> Any:
        return np.array([(x, z) for x, own in lists.items() for z in own], np.int64).reshape(-1, 2)

    def records(names: str, rows: dict[int, Any]) -> State:
        fields = zip(
            ("column", *names.split()),
            zip(*((x, *own) for x, own in rows.items()), strict=True),
            strict=False,
        )
        return {name: np.fromiter(values, object) for name, values in fields}

    sets = {x: own for own in old.get("rivalries", ()) for x in own[0]}
    sizes, partners = old.get("effects") or ({}, {})
    effects = {
        x: (*own[:5], *(own[5] or (np.nan, None)), tuple(partners.get(x, ())))
        for x, own in sizes.items()
    }
    joint = [(*(*own, -1)[:3], depth) for own, depth in old.get("joint_terms", {}).items()]
    unknown = np.full(width, np.nan)
    n_independent, unit = old.get("n_independent", (np.nan, "rows"))
    defaults: State = dict.fromkeys(("plan", "fdr", "cut", "target", "role", "stopped_early"))
    defaults |= dict.fromkeys(("log_p", "effect_size", "n_rows", "parted", "lacked_power"))
    defaults |= {"most_bits": np.inf, "target_type": "auto", "negligible": np.zeros(width, bool)}
    defaults |= {"log_level": unknown, "net_effect": unknown}
    return {name: old.get(name, default) for name, default in defaults.items()} | {
        "n_independent": n_independent,
        "independent_unit": unit,
        "node": np.arange(width)
        + spread({x: node - x for node, own in groups.items() for x in own[1]}, 0),
        "probability": unknown if old.get("probability") is None else old["probability"],
        "fell_short": np.isin(np.arange(width), old.get("short_of_alpha", ())),
        "is_measured": np.isin(np.arange(width), list(added)),
        "adds": spread({x: own[0] for x, own in added.items()}, np.nan),
        "partner": spread({x: own[1] for x, own in added.items() if own[1] is not None}, -1),
        "tells_alone": spread({x: own[2] for x, own in added.items()}, True),
        "stands_for": spread(old["stands_for"], -1),
        "credible_set": spread({x: own[0][0] for x, own in sets.items()}, -1),
        "credible_probability": spread({x: own[1] for x, own in sets.items()}, np.nan),
        "note": spread(old["notes"]),
        "set_aside": spread(old["set_aside"]),
        "group_name": spread({x: own[0] for x, own in groups.items()}),
        "given": np.column_stack([old["given_owner"], old["given_member"]]),
        "leading": pairs(old.get("leading", {})),
        "acts_with": pairs(old.get("acts_with", {})),
        "interactions": np.array(joint, np.int64).reshape(-1, 4),
        "leaks": records("sign outcome is_number misses covered others_miss", old.get("leaks", {})),
        "effects": records(
            "change is_clear start end of_class odd_change odd_end partners", effects
        ),
    }


def restore_test(test: Any, state: State, derived: Collection[str]) -> None:
    """Fill in a test, and work out again whatever is `derived` from its table."""
    stale = {name for name, value in state.items() if isinstance(value, _Derived)}
    stale |= {*derived, "_checked"}
    vars(test).update({name: value for name, value in state.items() if name not in stale})
    if "table_" in state and (derived or not stale.isdisjoint(state)):
        test.prepare(test.table_)


class _Derived:
    """Stands for something that can be worked out again from the table."""

    def __new__(cls, *fields: Any) -> "_Derived":  # a named tuple is pickled by its fields
        return super().__new__(cls)


def _renamed(state: State, **new_names: str) -> State:
    return {new_names.get(name, name): value for name, value in state.items()}


def upgrade_coding(state: State) -> State:
    """Up to format 3, a continuous column had a scale."""
    state = _renamed(state, has_holes="has_missing")
    return {"is_continuous": state.pop("scale", None) is not None} | state


def upgrade_schema(state: State) -> State:
    """Format 1 knew only whether the last column was the target."""
    state = _renamed(state, hole_code="missing_code")
    target = len(state["labels"]) - 1 if state.pop("appended_target", False) else None
    later: State = {"infinite": set(), "unordered": set(), "dates": set(), "whole": {}}
    return later | {"separate_target": target} | state


def upgrade_table(state: State) -> State:
    """Up to format 3, every column had its codes, and some attributes had other names."""
    state = _renamed(state, _schema="schema", _is_whole="has_whole_counts", _first="first_planes")
    state = _renamed(state, _planes="planes", _height="n_stored", _raw="raw")
    n_stored = state["raw"].n_rows if "raw" in state else state["n_rows"]
    return {"n_stored": n_stored, "unbinned": np.zeros(len(state["labels"]), bool)} | state


# The modules that earlier formats name: where their classes are now, or None if those are derived.
_OLD_MODULES = {
    ("_data", "packed schema sparse"): "_data.tables.{}",
    ("_data", "kinds"): "_data.tables.schema",
    ("_data", "raw"): "_data.reading.raw",
    ("_data", "scale terms tables.scale"): None,
    ("_stats", "design gram groups hazards regression terms"): None,
    ("_io", "pairing partitioned_text partitions raw source targets"): "_data.reading.{}",
    ("_io", "measures"): "_data.reading.text",
    ("_io", "reading"): "_data.reading.frames",
    ("_table", "packed partitioned queries schema sparse table"): "_data.tables.{}",
    ("_table", "scale"): None,
    ("_model", "additive additive.absorption additive.bases additive.design additive.gram"): None,
    ("_model", "additive.regression codes families grouped_residuals groups"): None,
    ("ci", "_censored _grouped"): None,
}


def _forward(module: str | None, name: str) -> Any:
    if name.startswith("__"):  # tools that walk through sys.modules must not import Dask
        raise AttributeError(name)
    return resolve_name(f"mbselect.{module}:{name}") if module else _Derived


def _register_old_modules() -> None:
    for package in ("_io", "_model", "_table"):
        sys.modules[f"mbselect.{package}"] = ModuleType(f"mbselect.{package}")
    for (package, names), home in _OLD_MODULES.items():
        for name in names.split():
            path = f"mbselect.{package}.{name}"
            sys.modules[path] = ModuleType(path)
            vars(sys.modules[path])["__getattr__"] = partial(_forward, home and home.format(name))


_register_old_modules()
