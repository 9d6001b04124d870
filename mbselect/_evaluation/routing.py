"""Hand a wrapper's metadata to its parts, as they request it under scikit-learn's routing."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sklearn import config_context, get_config
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)

from .._typing import Ints
from .resampling import on_rows


class Part(NamedTuple):
    """Something that a wrapper's ``fit`` calls, and the name of the method."""

    callee: Any
    method: str


class Metadata(NamedTuple):
    """The arguments for one part, and whether they are named for routing or for a plain call."""

    params: Mapping[str, Any]
    is_routed: bool = False

    def on(self, rows: Ints, n_rows: int) -> "Metadata":
        """Keep only some rows."""
        return Metadata(on_rows(self.params, rows, n_rows), self.is_routed)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call a function with these arguments after its own."""
        with config_context(enable_metadata_routing=self.is_routed):
            return function(*args, **self.params)


def is_routing() -> bool:
    """Tell whether metadata routing is switched on."""
    return bool(get_config()["enable_metadata_routing"])


def router_of(wrapper: Any, **parts: Part) -> MetadataRouter:
    """Describe a wrapper whose ``fit`` passes on what its parts request."""
    router = MetadataRouter(owner=type(wrapper).__name__)
    for name, part in parts.items():
        mapping = MethodMapping().add(caller="fit", callee=part.method)
        # A Pipeline calls fit_transform, whose route scikit-learn 1.6 does not infer from fit's.
        mapping.add(caller="fit_transform", callee=part.method)
        router.add(method_mapping=mapping, **{name: _requests_of(part)})
    return router


def routed(wrapper: Any, part: Part, given: Mapping[str, Any]) -> Metadata:
    """Return what a part requests. Metadata that it takes, but has left undecided, is an error."""
    routes = router_of(wrapper, part=part).route_params(caller="fit", params=given)
    return Metadata(dict(routes.part[part.method]), is_routed=True)


def requested(wrapper: Any, part: Part, given: Mapping[str, Any], usual: str) -> Metadata | None:
    """Do the same, but return None for a part that is to be served as if routing were off.

    Such a part asks for nothing that was given, and has not decided on the metadata `usual`.
    """
    if not is_routing():
        return None
    requests = _requests_of(part)
    others = {name: given[name] for name in given.keys() - {"sample_weight", "groups"}}
    asks = routed(wrapper, part, others).params or requests.consumes(
        part.method, {*given} - {usual}
    )
    decided = _has_decided(requests, part.method, usual)
    return routed(wrapper, part, given) if asks or decided else None


def _requests_of(part: Part) -> Any:
    try:
        return get_routing_for_object(part.callee)
    except NotImplementedError:  # as from AdaBoost, which still takes weights in a plain call
        return get_routing_for_object(None)


def _has_decided(requests: Any, method: str, name: str) -> bool:
    """Tell whether some metadata is requested or declined, by an object or by any within it."""
    if isinstance(requests, MetadataRequest):
        return getattr(requests, method).requests.get(name) is not None
    routes = dict(iter(requests))
    # One that takes the metadata itself speaks for those within: RidgeCV's scorer always asks.
    if (own := routes.get("$self_request")) and name in getattr(own.router, method).requests:
        return _has_decided(own.router, method, name)
    return any(
        _has_decided(route.router, callee, name)
        for route in routes.values()
        for caller, callee in route.mapping
        if caller in (method, method.removesuffix("_transform"))
    )
