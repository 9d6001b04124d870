"""How a wrapper's metadata reaches its parts: by scikit-learn's routing, or by the usual names."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._data.reading.frames import take_rows
from .._typing import Ints
from .resampling import indexable

Params = Mapping[str, Any]


def is_routing() -> bool:
    """Tell whether metadata routing is switched on."""
    return bool(get_config()["enable_metadata_routing"])


def router_of(wrapper: Any, **parts: tuple[Any, str]) -> MetadataRouter:
    """Describe a wrapper whose ``fit`` calls one method of each part."""
    router = MetadataRouter(owner=type(wrapper).__name__)
    for name, (part, method) in parts.items():
        mapping = MethodMapping().add(caller="fit", callee=method)
        # A Pipeline calls fit_transform, whose route scikit-learn 1.6 does not infer from fit's.
        router.add(
            method_mapping=mapping.add(caller="fit_transform", callee=method), **{name: part}
        )
    return router


def present(**metadata: Any) -> dict[str, Any]:
    """Leave out the metadata that is None."""
    return {name: value for name, value in metadata.items() if value is not None}


def on_rows(params: Params, rows: Ints, n_rows: int) -> dict[str, Any]:
    """Cut the metadata that has an entry for each row, and pass on the rest."""
    arrays = {name: indexable(value) for name, value in params.items()}
    cut = {
        name: take_rows(value, rows)
        for name, value in arrays.items()
        if np.shape(value)[:1] == (n_rows,)
    }
    return {**params, **cut}


def metadata_for(selector: Any, sample_weight: Any, groups: Any) -> dict[str, Any]:
    """Return the arguments for a selector's ``fit``. One that tests nothing needs no groups."""
    takes_groups = has_fit_parameter(selector, "groups") or splits_by_group(selector)
    params = {"groups": groups} if groups is not None and takes_groups else {}
    return params | weights_for(selector, sample_weight)


def weights_for(estimator: Any, sample_weight: Any, required: bool = True) -> dict[str, Any]:
    """Return the weights, if any, under the name by which ``fit`` takes them without routing."""
    if sample_weight is None:
        return {}
    prefix, receiver = _receiver(estimator)
    if has_fit_parameter(receiver, "sample_weight") or _takes_keywords(receiver):
        return {f"{prefix}sample_weight": sample_weight}
    if required:
        raise ValueError(
            f"{type(receiver).__name__} takes no sample_weight. Leave it out, or use another."
        )
    return {}


def _receiver(estimator: Any) -> tuple[str, Any]:
    """Follow weights through Pipelines and wrappers: return their name's prefix, and their end."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        prefix, receiver = _receiver(last)
        return f"{name}__{prefix}", receiver
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    passes_on = _takes_keywords(estimator) and not has_fit_parameter(estimator, "sample_weight")
    return _receiver(inner) if passes_on and hasattr(inner, "fit") else ("", estimator)


def _takes_keywords(estimator: Any) -> bool:
    fit = getattr(estimator, "fit", None)
    parameters = inspect.signature(fit).parameters.values() if fit else ()
    return any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)


def splits_by_group(estimator: Any) -> bool:
    """Tell whether an estimator has folds of its own that need groups, as a search may."""
    return bool(
        get_routing_for_object(getattr(estimator, "cv", None)).consumes("split", ["groups"])
    )
