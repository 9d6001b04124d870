"""The estimators: thin shells that validate, call a search and store the result."""
