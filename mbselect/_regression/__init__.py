"""The regression engine: a working-set method for a penalised likelihood, with terms in blocks.

Read it in this order.

=================  ================================================================================
`coding`           each cell as a bin and a standard value
`basis`            each column's orthonormal terms, and the blocks that they form
`design`           a table's coded parts, and sums over them
`families`         the likelihood of each kind of target
`penalty`          what blocks and columns cost
`sweeps`           a Gram matrix on which blocks are added and dropped
`level_sums`       the products of a factor's many terms, from sums over its levels
`model`            a fit, by iteratively reweighted least squares, and its sandwich variance
`screens`          score statistics in bulk, which choose the working set
`selection`        the loop of screening, stepwise search and refitting
`inference`        inclusion probabilities, the ranking and p-values, all from the last matrix
`predictive_gain`  what each other column would bring to a user's model
`invariance`       which columns make the fit differ between environments
`score_tests`      tests of columns beside a fitted model, for the default test
`subsets`          many small additive regressions, for the published searches and for graphs
=================  ================================================================================

Only `design` reads rows, and only through sums, so dense, sparse and partitioned tables share one
path. The working-set idea is that of Massias, Gramfort and Salmon (2018).
"""
