"""The limit on a fit's work."""

# The tests of one batch share their work, so a pass over any number of columns is charged no more
# than this. Otherwise the default budget would allow a wide table only a few passes.
_MOST_FOR_A_BATCH = 4096


class Budget:
    """Counts tests against ``max_tests``."""

    def __init__(self, max_tests: int) -> None:
        self._left = max_tests

    @property
    def exhausted(self) -> bool:
        """Whether more has been spent than was allowed."""
        return self._left < 0

    def allows(self, n_tests: int) -> bool:
        """Tell whether so many more tests fit; if not, the search ends here."""
        self._left = self._left if n_tests <= self._left else -1
        return not self.exhausted

    def spend(self, n_tests: int) -> None:
        """Charge a batch."""
        self._left -= min(n_tests, _MOST_FOR_A_BATCH)
