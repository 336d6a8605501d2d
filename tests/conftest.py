import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
