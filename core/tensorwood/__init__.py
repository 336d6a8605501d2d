"""Tensorwood: convert tree ensembles to plain ONNX tensor graphs, and prove that both agree.

The names in `__all__` are the whole public interface. Every submodule is internal.
"""

import importlib
import logging
import os
from typing import TYPE_CHECKING

from tensorwood.base.errors import ConsentError, DataError, DeviceError, ModelError, TensorwoodError
from tensorwood.base.version import VERSION

# onnxruntime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
logging.getLogger(__name__).addHandler(logging.NullHandler())

__version__ = VERSION
__all__ = [
    "Benchmark",
    "ConsentError",
    "Conversion",
    "DataError",
    "Device",
    "DeviceError",
    "Model",
    "ModelBuilder",
    "ModelComparison",
    "ModelError",
    "Predictor",
    "Reasons",
    "Report",
    "Summary",
    "TensorwoodError",
    "__version__",
    "bench",
    "compare",
    "convert",
    "devices",
    "explain",
    "export_xgboost",
    "inspect",
    "load",
    "predict",
    "verify",
]

if TYPE_CHECKING:
    from tensorwood.analysis.reasons import Reasons
    from tensorwood.api.comparing import compare
    from tensorwood.api.converting import convert
    from tensorwood.api.explaining import explain
    from tensorwood.api.models import export_xgboost, inspect, load
    from tensorwood.api.predicting import predict
    from tensorwood.api.serving import Predictor
    from tensorwood.api.timing import bench, devices
    from tensorwood.api.verifying import verify
    from tensorwood.comparison.result import ModelComparison
    from tensorwood.conversion.build import Conversion
    from tensorwood.model.builder import ModelBuilder
    from tensorwood.model.model import Model
    from tensorwood.model.summary import Summary
    from tensorwood.runtime.devices import Device
    from tensorwood.speed.result import Benchmark
    from tensorwood.verification.report.record import Report
else:
    _HOMES = {
        "analysis.reasons": ("Reasons",),
        "api.comparing": ("compare",),
        "api.converting": ("convert",),
        "api.explaining": ("explain",),
        "api.models": ("export_xgboost", "inspect", "load"),
        "api.predicting": ("predict",),
        "api.serving": ("Predictor",),
        "api.timing": ("bench", "devices"),
        "api.verifying": ("verify",),
        "comparison.result": ("ModelComparison",),
        "conversion.build": ("Conversion",),
        "model.builder": ("ModelBuilder",),
        "model.model": ("Model",),
        "model.summary": ("Summary",),
        "runtime.devices": ("Device",),
        "speed.result": ("Benchmark",),
        "verification.report.record": ("Report",),
    }

    def __getattr__(name):
        # On first use, so that child processes and the command line do not pay for NumPy and ONNX.
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"tensorwood.{module}"), name)
        raise AttributeError(f"module 'tensorwood' has no attribute {name!r}")

    def __dir__():
        return __all__
