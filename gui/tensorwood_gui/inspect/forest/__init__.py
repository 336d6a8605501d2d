"""The model as a whole: its ensembles, trees, features and graph."""
