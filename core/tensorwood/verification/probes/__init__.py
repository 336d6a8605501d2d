"""Stage 1: rows made from the model, which reach every leaf and bring each split its edge values."""
