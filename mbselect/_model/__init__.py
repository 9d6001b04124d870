"""A fitted model of one column: its terms, its family, and the search that chooses the terms."""
