"""What the caller has said about the columns and the target, and whether it holds."""

from typing import Any

from ..reading.labels import positions_of
from ..reading.source import Source
from ..reading.targets import MULTI_OUTPUT, SURVIVAL
from ..tables.table import StoredTable
from .kinds import CONSTANT, EMPTY

TARGET_TYPES = ("auto", "binary", "multiclass", "continuous", SURVIVAL, MULTI_OUTPUT)


def declared_types(
    source: Source, categorical_features: Any, target: int | None, target_type: str
) -> dict[int, bool]:
    """Return, for each column whose type the caller has set, whether it is categorical."""
    if target_type not in TARGET_TYPES:
        raise ValueError(f"target_type must be one of {TARGET_TYPES}, not {target_type!r}.")
    declared: dict[int, bool] = {}
    if not (isinstance(categorical_features, str) and categorical_features == "auto"):
        features = source.features
        listed = positions_of(categorical_features, features, "categorical_features")
        declared = {at: False for at in range(len(features)) if at != target}
        declared.update(dict.fromkeys(listed, True))
    if target_type in (SURVIVAL, MULTI_OUTPUT) and source.target is None:
        raise ValueError(
            f"target_type={target_type!r} needs a separate y. Use MarkovBlanketSelector."
        )
    if target is not None and (source.survival or target_type not in ("auto", MULTI_OUTPUT)):
        declared[target] = target_type in ("binary", "multiclass")
    if source.survival and target_type not in ("auto", SURVIVAL):
        raise ValueError(
            f"y holds events and times, but target_type is {target_type!r}. Use 'auto', or pass "
            "one of its fields."
        )
    return declared


def check_target(table: StoredTable, target: int, target_type: str) -> None:
    """Raise if nothing can be learnt about the target, or it is not what the caller said."""
    schema, name = table.schema, f"The target {table.labels[target]!r}"
    problem = schema.set_aside.get(target)
    if schema.has_missing[target] or problem == EMPTY:
        raise ValueError(f"{name} has missing values (NaN). Drop those rows, or fill them in.")
    if problem == CONSTANT:
        rows = "only 1 sample" if table.n_rows == 1 else "only one class"
        raise ValueError(f"{name} has {rows}. Pass rows with at least two different values.")
    if problem:
        raise ValueError(
            f"{name} cannot be predicted: {problem}. Choose another column or group its values; "
            "if they are measurements, pass them as numbers with target_type='continuous'."
        )
    if target_type == "binary" and schema.levels[target] > 2:
        raise ValueError(
            f"{name} has {schema.levels[target]} classes, but target_type is 'binary'. "
            "Use 'multiclass' or 'auto'."
        )
    if target_type == "continuous" and target in schema.text:
        raise ValueError(
            f"{name} holds categories. Convert it to numbers, or use target_type='auto'."
        )
    if target in schema.infinite:
        raise ValueError(f"{name} has infinite values. Drop those rows, or replace the values.")


def type_of_target(table: StoredTable, target: int) -> str:
    """Name what the target was read as."""
    if table.survival:
        return SURVIVAL
    if table.is_continuous(target):
        return "continuous"
    return "binary" if table.levels[target] == 2 else "multiclass"
