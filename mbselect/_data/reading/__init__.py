"""From frames, arrays, sparse matrices and Dask collections to raw columns."""
