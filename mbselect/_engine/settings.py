"""What a caller can say about a search, checked before any data is read."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sklearn.utils import check_random_state

from .._checks import as_python, check_between, check_choice, check_count, check_jobs, check_verbose
from .._search import ALGORITHMS
from ..ci._names import make_test
from .cache import FitCache


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The parameters of `MarkovBlanketSelector`, which describes them."""

    algorithm: str = "auto"
    alpha: float | str = "auto"
    ci_test: Any = "auto"
    max_conditioning_size: int | None = 3
    categorical_features: Any = "auto"
    missing: str = "level"
    correction: str | None = "bonferroni"
    max_tests: int = 1_000_000
    n_jobs: int | None = None
    verbose: int = 0
    symmetry: str = "and"
    target_type: str = "auto"
    always_include: Any = None
    min_features_to_select: int = 0
    max_features: int | None = None
    feature_groups: Mapping[Hashable, Any] | None = None
    min_effect: float | str = 0.0
    interactions: bool | str = False
    fdr: float | None = None
    random_state: Any = 0
    leaks: str = "warn"
    cache: FitCache | None = None
    explains: bool = True  # False spares the work on reasons and leaks, and changes no choice

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "Settings":
        """Take the settings from among other named values, such as a function's arguments."""
        return cls(**{at.name: values[at.name] for at in fields(cls) if at.name in values})

    def __post_init__(self) -> None:
        vars(self).update({name: as_python(value) for name, value in vars(self).items()})
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        if not (isinstance(self.alpha, str) and self.alpha == "auto"):
            check_between("alpha", self.alpha, 0, 1)
        if self.fdr is not None:
            check_between("fdr", self.fdr, 0, 1)
            if self.alpha != "auto":
                raise ValueError(
                    f"alpha={self.alpha} and fdr={self.fdr} would both decide which columns to "
                    "keep. Leave alpha at its default, or pass fdr=None."
                )
        check_random_state(self.random_state)
        if not (isinstance(self.min_effect, str) and self.min_effect == "auto"):
            check_between("min_effect", self.min_effect, 0, math.inf, closed=True)
        make_test(self.ci_test)
        check_count("max_conditioning_size", self.max_conditioning_size, 0, optional=True)
        check_choice("leaks", self.leaks, ("warn", "drop"))
        check_choice("missing", self.missing, ("level", "omit"))
        check_choice("correction", self.correction, ("bonferroni", None))
        check_count("max_tests", self.max_tests, 1)
        check_jobs(self.n_jobs)
        check_verbose(self.verbose)
        check_choice("symmetry", self.symmetry, ("and", "or"))
        check_count("min_features_to_select", self.min_features_to_select, 0)
        check_count("max_features", self.max_features, 1, optional=True)
        if self.min_features_to_select > (self.max_features or math.inf):
            raise ValueError(
                f"min_features_to_select={self.min_features_to_select} is more than "
                f"max_features={self.max_features}. Lower the one, or raise the other."
            )
        if not isinstance(self.feature_groups, Mapping | None):
            raise TypeError(
                "feature_groups must map each group's name to its columns, as in "
                f"{{'colour': ['red', 'green']}}, not be a {type(self.feature_groups).__name__}."
            )
        check_choice("interactions", self.interactions, ("auto", False, True))
        if not isinstance(self.cache, FitCache | None):
            raise TypeError(f"cache must be a FitCache or None, not {self.cache!r}.")
