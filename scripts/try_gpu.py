"""Check a GPU and time it within ten minutes. Installs nothing, and needs numpy, onnx and an onnxruntime.

Usage: python3 scripts/try_gpu.py [--device cuda|webgpu] [--output gpu-results.md]    (--help for more)
"""

import importlib
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    sys.path[:0] = [str(folder) for folder in (ROOT / "core", ROOT / "resources", ROOT)]
    sys.exit(importlib.import_module("tests.benchmarks.gpu").main())
