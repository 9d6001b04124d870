"""Score sets of columns by a model on held-out rows."""
