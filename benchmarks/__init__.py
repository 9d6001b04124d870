"""Scripts that measure mbselect. Run each from the repository: ``python -m benchmarks.NAME``."""
