"""What a selection costs a model."""
