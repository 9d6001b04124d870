"""Whether the two papers' experiments can be repeated."""
