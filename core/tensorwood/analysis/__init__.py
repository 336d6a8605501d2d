"""How a whole model answers in raw columns: its score, and what that score does when a column changes."""
