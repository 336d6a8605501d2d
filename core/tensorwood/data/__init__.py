"""Tables, and their rows matched to a model."""
