"""Whether the true blanket is found."""
