"""From evidence to a set: by alpha or a false discovery rate, by size, and by cost."""
