"""Whether the p-values and the probabilities hold."""
