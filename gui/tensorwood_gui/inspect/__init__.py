"""The Inspect tab and the model panel: views of one selection of ensemble, tree, node and row."""
