"""Reading the ONNX graph around the trees: its nodes, types, and what it makes of the raw columns."""
