"""Scripts that measure mbselect, in a package for each question.

Run one from the repository, as in ``python -m benchmarks.prediction.feast``; its ``--help`` gives
the method. `data`, `peers`, `common` and `report` hold what the scripts share.
"""
