"""How large a file the command line takes."""

# Reading takes several times a file's size in memory, and some 30 bytes for each short cell. These
# keep it within a laptop's memory; benchmarks.speed.reading measures it.
MOST_BYTES = 500_000_000
MOST_CELLS = 100_000_000
LIMITS = f"up to {MOST_BYTES // 10**6} MB unpacked and {MOST_CELLS // 10**6} million cells"


def check_size(n_bytes: int = 0, n_cells: int = 0) -> None:
    """Refuse a file beyond the limits."""
    if n_bytes > MOST_BYTES or n_cells > MOST_CELLS:
        raise ValueError(
            f"The file is too large: the command line reads {LIMITS}. In Python, open it with Dask "
            "(dask.dataframe.read_csv or read_parquet) and pass that to a selector."
        )
