"""The sentences about effects and leaks, for reasons, warnings and the report alike."""

import math
from collections.abc import Hashable, Sequence

from .._data.reading.targets import SURVIVAL
from .._regression.invariance import Variation
from .effects import Effect
from .leaks import VALUES, Leak
from .spelling import figure, listed


def size_of(effect: Effect, target_type: str) -> float:
    """Return an effect as it is reported: a difference, or for survival a ratio of hazards."""
    return _ratio(effect.change) if target_type == SURVIVAL else effect.change


def effect_words(effect: Effect, target: Hashable, target_type: str) -> str:
    """Say which way the target goes with a column, and how far."""

    def amount(change: float) -> str:
        if target_type == SURVIVAL:
            return f"{figure(_ratio(change))} times as high"
        size = figure(abs(change)) if effect.of_class is None else _points(abs(change))
        return f"{size} {'higher' if change > 0 else 'lower'}"

    subject = "the rate of events" if target_type == SURVIVAL else str(target)
    if effect.of_class is not None:
        subject = f"the chance of {target} being {effect.of_class}"
        if effect.of_class.casefold() == str(target).casefold():
            subject = f"the chance of the outcome {effect.of_class!r}"
    start, end = effect.start, effect.end
    words = f"{subject} does not clearly differ between {start} and {end}"
    if effect.is_clear:
        than = "as" if target_type == SURVIVAL else "than"
        words = f"{subject} is {amount(effect.change)} at {end} {than} at {start}"
    if effect.odd_end is not None:
        words += f", but is {amount(effect.odd_change)} at {effect.odd_end}"
    return words


def _ratio(log_ratio: float) -> float:
    return math.exp(min(log_ratio, 700))


def _points(probability: float) -> str:
    number = figure(100 * probability, 2)
    return f"{number} percentage point{'s' * (number != '1')}"


def leak_words(leak: Leak) -> str:
    """Say how a column gives the target away, without a subject."""
    if leak.sign != VALUES:
        others = "no other row" if not leak.misses else "hardly any other row"
        sign = f"is {leak.sign} for {leak.covered:.0%} of one class of {leak.outcome}"
        return f"{sign}, and for {others}"
    if leak.is_exact:
        outcome = leak.outcome if leak.outcome.startswith("the ") else "the target"
        return f"determines {outcome} by itself"
    own, others = (f"{100 * (1 - misses):.3g}%" for misses in (leak.misses, leak.others_miss))
    if leak.is_number:
        others = others if leak.others_miss < 1 else "none"
        words = f"by itself accounts for {own} of how {leak.outcome} varies"
        return f"{words}, and all other columns together for {others}"
    words = f"by itself gives {leak.outcome} in {own} of the rows"
    return f"{words}, and all other columns together in {others}"


def without_words(n_leaks: int, kept: Sequence[Hashable] | None) -> str:
    """Say what is selected without the suspected columns, if that is known."""
    if kept is None:
        return ""
    selection = f"the selection is {listed(kept)}" if kept else "no column is selected"
    return f"without {'it' if n_leaks == 1 else 'the suspected columns'}, {selection}"


def leak_warning(label: Hashable, leak: Leak, without: str, advice: str) -> str:
    """Ask the caller to check a column."""
    ending = f" {without[0].upper()}{without[1:]}." if without else ""
    return (
        f"Column {label!r} {leak_words(leak)}. Check this: it is leakage if the column would not "
        f"be known when predicting. {advice}{ending}"
    )


ONLY_THE_ENVIRONMENT = "it only tells which environment a row is from"


def variation_words(variation: Variation, target: Hashable, has_sign: bool) -> str:
    """Say why a column would not hold in a new environment."""
    if variation.is_between:
        return ONLY_THE_ENVIRONMENT
    if variation.own <= variation.benefit:
        return (
            f"it seems to follow {target} by a link that shifts, since with it the fit differs "
            "between environments"
        )
    n_raising, n_lowering = variation.n_raising, variation.n_lowering
    if has_sign and n_raising and n_lowering:
        where = f"{n_raising} environment{'s' * (n_raising > 1)}"
        return f"it raises {target} in {where} and lowers it in {n_lowering}"
    return f"its effect on {target} differs between environments by more than its own size"
