"""The selected row: its values, its path in words, and its score."""
