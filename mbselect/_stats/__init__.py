"""Statistics of a table: contingency tables, regressions and tail probabilities."""
