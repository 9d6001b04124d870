"""One fit, from its settings to its selection."""
