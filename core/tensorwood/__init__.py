"""Tensorwood: convert tree ensembles to plain ONNX tensor graphs, and prove that both agree."""

import os

# onnxruntime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
