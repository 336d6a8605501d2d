"""The selected tree, drawn."""
