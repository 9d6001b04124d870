"""Choose a model's terms: add the likely ones together, and eliminate those that do not pay."""

from collections.abc import Collection, Sequence

from .._typing import Ints
from .elimination import Unit, eliminate
from .levels import Bar, Levels
from .model import Model
from .offers import Offers
from .proposals import Proposals
from .stand_ins import StandIns, terms_of_sources
from .surfaces import LARGE_GAIN

# Candidates for each kept column. Among fewer, a source pays so little to enter that it does.
_SPARSE = 15


class Stepwise:
    """A search for the columns that a model needs besides the `fixed` ones.

    Without `finds_pairs`, a column enters only by itself; kept ones still get their joint terms.
    """

    def __init__(
        self,
        model: Model,
        candidates: Ints,
        fixed: Collection[int],
        levels: Levels,
        finds_pairs: bool,
    ) -> None:
        self.model, self.fixed, self._levels = model, set(fixed), levels
        self.proposals, self._finds_pairs = Proposals(model, candidates, levels), finds_pairs
        self._offers, self._cleared = Offers(model, levels), set[Unit]()
        self._traced: set[int] = set()

    def run(self, start: Sequence[int] = ()) -> None:
        """Search from some columns."""
        self.include(start)
        while True:
            while self._grow(is_near=True) or (self._finds_pairs and self._grow(is_near=False)):
                pass
            self.include()
            if not (self._expel() and self._grow(is_near=True)) and not self._try_sources():
                return

    def run_for_pairs(self) -> bool:
        """Search only if some new columns act together that no kept one gives a lead to."""
        self.model.include(sorted(self.fixed))
        if has_found := self._grow(is_near=False):
            self.run()
        return has_found

    def include(self, columns: Sequence[int] = ()) -> None:
        """Add the fixed columns and some others, and then drop whatever no longer pays."""
        self.model.include([*sorted(self.fixed), *columns])
        eliminate(self.model, self._levels, self.model.kept, self.fixed)
        self.model.state.settle()

    def _grow(self, is_near: bool) -> bool:
        """Try one round of proposals; tell whether the model changed enough for another."""
        model, proposals, screen = self.model, self.proposals, self.model.screen
        kept, deviance = model.kept, model.state.deviance
        proposed = proposals.near(screen, self._finds_pairs) if is_near else proposals.far(screen)
        if not (terms := self._offers.choose(screen, proposed)):
            return False
        model.deepen(terms)
        eliminate(model, self._levels, kept, self.fixed, [term.factors for term in terms])
        model.include(model.kept)
        if deviance - model.state.deviance > LARGE_GAIN * model.state.family.n_informative:
            self._offers.look_deeper()
            return True
        return not set(model.kept) <= set(kept)

    def _try_sources(self) -> bool:
        """Let the kept columns' sources compete with them; tell whether any has stayed.

        The target had no part in choosing them, so they need no more evidence than kept ones do.
        """
        model, kept = self.model, self.model.kept
        if not (
            self._finds_pairs and model.joint and len(kept) * _SPARSE <= self._levels.n_candidates
        ):
            return False
        untraced = [column for column in kept if column not in self.fixed | self._traced]
        self._traced.update(untraced)
        terms = [t for column in untraced for t in terms_of_sources(model, column, self.proposals)]
        model.deepen(terms)
        self.include([column for term in terms for column in term.factors])
        return not set(model.kept) <= set(kept)

    def _expel(self) -> bool:
        """Drop for good, weakest first, each column that adds nothing to its stand-in."""
        model, stand_ins, kept = self.model, StandIns(self.model), self.model.kept

        def bar(column: int) -> Bar:
            return self._levels.to_stay(column, model.joint, len(model.kept))

        margins = {
            column: bar(column).margin(model.state.look(terms))
            for column in reversed(kept)
            if column not in self.fixed and (terms := model.terms_with(column)) not in self._cleared
        }
        for column in sorted(margins, key=margins.__getitem__):
            if bar(column).margin(stand_ins.judge(column)) < 0:
                model.drop([column])
                self.proposals.close([column])
            else:
                self._cleared.add(model.terms_with(column))
        if has_dropped := model.kept != kept:
            model.state.settle()
        return has_dropped
