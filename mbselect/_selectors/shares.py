"""Divide the metadata of the cross-validated selector's ``fit`` among its parts.

With routing, a part gets what it requests. One that has requested nothing gets what it would
without routing: the weights, or the groups.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._evaluation.resampling import metadata_for, splits_by_group, weights_for
from .._evaluation.routing import Metadata, Part, is_routing, requested, routed

WEIGHTS = "sample_weight"


class Shares(NamedTuple):
    """What each part gets."""

    selector: Metadata
    splitter: Metadata
    estimator: Metadata
    scorer: Metadata


def share(
    wrapper: Any, parts: Mapping[str, Part], given: Mapping[str, Any], declines_weights: bool
) -> Shares:
    """Divide the metadata. Weights that the wrapper declines go only where they are requested."""
    given = _present(**given)
    weights, groups = None if declines_weights else given.get(WEIGHTS), given.get("groups")
    selector, splitter, estimator, scorer = (parts[name] for name in Shares._fields)
    return Shares(
        _for_selector(wrapper, selector.callee, given, weights),
        requested(wrapper, splitter, given, "groups") or Metadata({"groups": groups}),
        requested(wrapper, estimator, given, WEIGHTS)
        or _for_estimator(estimator.callee, weights, groups),
        requested(wrapper, scorer, given, WEIGHTS) or Metadata(_present(sample_weight=weights)),
    )


def _for_selector(wrapper: Any, selector: Any, given: Mapping[str, Any], weights: Any) -> Metadata:
    if not is_routing():
        return Metadata(metadata_for(selector, weights, given.get("groups")))
    # It requests groups by default, which says nothing of the weights.
    requests = selector.get_metadata_routing()
    if requests.fit.requests.get(WEIGHTS, False) is None:
        requests.fit.add_request(param=WEIGHTS, alias=weights is not None)
    return routed(wrapper, Part(requests, "fit"), given)


def _for_estimator(estimator: Any, weights: Any, groups: Any) -> Metadata:
    if estimator is None:
        return Metadata(_present(sample_weight=weights))
    # With routing, an estimator that takes no weights has no way to decline them.
    params = weights_for(estimator, weights, required=not is_routing())
    return Metadata(params | _present(groups=groups if splits_by_group(estimator) else None))


def _present(**metadata: Any) -> dict[str, Any]:
    return {name: value for name, value in metadata.items() if value is not None}
