"""ONNX graphs: find the ensembles, lift opsets, splice, lower, save."""
