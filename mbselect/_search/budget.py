"""The limit on a search's work."""


class Budget:
    """Counts tests against ``max_tests``."""

    def __init__(self, max_tests: int) -> None:
        self._left = max_tests
        self.exhausted = False

    def spend(self, n_tests: int) -> bool:
        """Charge tests, and tell whether the budget allows them."""
        self._left -= n_tests
        self.exhausted = self._left < 0
        return not self.exhausted
