"""ONNX files: the three tree operators, as onnxruntime runs them, and the graph around them."""
