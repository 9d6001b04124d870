"""Additive regressions among any columns, from the Gram matrix of their own terms."""
