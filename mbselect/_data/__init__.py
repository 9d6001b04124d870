"""Column typing, encoding and counting: the only package that knows frames and sparse matrices."""
