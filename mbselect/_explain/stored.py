"""Read the evidence that a selector stores: plain arrays and text, which outlive any layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.reading.source import Source
from .._typing import Bools
from .adjusted import Kinds
from .effects import PendingEffects

ROLES = (None, "direct", "spouse", "forced", "padding", "undecided")  # stored by place; append


def by_target(evidence: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the evidence about each target. That about the only one is the whole."""
    each: list[dict[str, Any]] = evidence.get("by_target", [evidence])
    return each


def kinds_of(evidence: dict[str, Any], is_categorical: Bools) -> list[Kinds]:
    """Return what a model of each target starts from."""
    each = by_target(evidence)
    return [Kinds(is_categorical, own["target_type"], own["joint_terms"]) for own in each]


def with_effects(
    evidence: dict[str, Any], sources: Sequence[Source], support: Bools, is_categorical: Bools
) -> dict[str, Any]:
    """Return the evidence with the effects of some kept columns on each target."""
    kept, kinds = np.flatnonzero(support).tolist(), kinds_of(evidence, is_categorical)
    kept = [column for column in kept if column not in evidence["set_aside"]]
    each = [
        own | {"effects": PendingEffects(source, kept, kind)}
        for own, source, kind in zip(by_target(evidence), sources, kinds, strict=True)
    ]
    return evidence | {"by_target": each} if "by_target" in evidence else each[0]


def settled(evidence: dict[str, Any]) -> dict[str, Any]:
    """Return the evidence with its effects measured, so that it holds no rows."""
    if "by_target" in evidence:
        return evidence | {"by_target": list(map(settled, evidence["by_target"]))}
    return evidence | {"effects": evidence["effects"] and tuple(evidence["effects"])}
