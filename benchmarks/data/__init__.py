"""Real tables, published networks, and generators whose true blankets are known."""
