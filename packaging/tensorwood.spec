# The PyInstaller spec for every platform. packaging/build.py runs it in an environment made for the bundle.
# ruff: noqa: F821 (PyInstaller provides SPECPATH, workpath and the build classes)

import importlib.util
import os
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_delvewheel_libs_directory,
    collect_dynamic_libs,
    collect_submodules,
)

sys.path.insert(0, SPECPATH)
import notices
from icon import write_icon
from product import NOTICES, PACKAGING, VERSION

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
work = Path(workpath)

# Whole packages, because modules are imported lazily and named by pickles and skops files.
WHOLE = ["tensorwood", "tensorwood_gui", "tensorwood_resources", "onnxruntime_ep_webgpu"]
WHOLE += ["lightgbm", "numpy.core", "sklearn", "skops.io", "skops.io.old", "xgboost"]
NEVER_RUN = re.compile(r"\.(tests|testing|conftest|dask|spark|_build_utils)\b")
UNUSED_MODULES = ["curses", "readline", "setuptools", "tkinter", "PySide6.QtNetwork", "pyqtgraph.examples"]
# Optional imports, ours or a library's. Each is large, and no part of the programs needs one.
UNUSED_MODULES += ["numba", "polars", "pyarrow", "pyspark", "shap"]
UNUSED_FILES = re.compile(
    r"Qt/?(translations|plugins/(egldeviceintegrations|generic|networkinformation|tls))/"
    r"|q(eglfs|gtk3|linuxfb|minimalegl|pdf|tvirtualkeyboardplugin|vkkhrdisplay|vnc)\.\w+$"
    r"|Qt6?(EglF|Network|Pdf|Qml|Quick|VirtualKeyboard)"
    r"|^sklearn/.*(/tests/|\.(pyx|pxd|pxi|tp|c|cpp|h|build)$)"
    r"|providers_tensorrt"
    r"|^lib(cublas|cuda|cudnn|cufft|curand|nv)"  # Second copies, from a CUDA toolkit on the build machine.
)
# On Linux every other system library is the user's own: a graphics driver fails beside an older libstdc++ or
# libxcb. These few are missing from some desktops, or have another name there.
CARRIED = ["libbz2.*", "libgomp.*"]
CARRIED += [f"libxcb-{part}.*" for part in ("cursor", "icccm", "image", "keysyms", "render-util", "util")]

modules = [name for top in WHOLE for name in collect_submodules(top, lambda name: not NEVER_RUN.search(name))]
datas = [*collect_data_files("tensorwood"), *collect_data_files("tensorwood_resources")]
datas += [file for top in ("lightgbm", "xgboost") for file in collect_data_files(top, includes=["VERSION*"])]
binaries = [*collect_dynamic_libs("onnxruntime_ep_webgpu"), *collect_dynamic_libs("xgboost")]
# On Windows onnx's C++ library has the name of NumPy's, so PyInstaller would leave it out.
datas, binaries = collect_delvewheel_libs_directory("onnx", datas=datas, binaries=binaries)
if importlib.util.find_spec("nvidia"):
    # onnxruntime looks for these at their place in site-packages.
    binaries += collect_dynamic_libs("nvidia", search_patterns=["*.dll", "lib*.so*"])

analysis = Analysis(
    [str(PACKAGING / "launcher.py")],
    hiddenimports=modules,
    datas=datas,
    binaries=binaries,
    excludes=UNUSED_MODULES,
    noarchive=True,  # One copy of the modules, for both programs.
)
if sys.platform == "linux":
    analysis.exclude_system_libraries(CARRIED)
files = [
    entry
    for entry in analysis.binaries + analysis.datas
    if not UNUSED_FILES.search(Path(entry[0]).as_posix())
]

(work / NOTICES).write_text(notices.gather(files), encoding="utf-8")
# Reports and diagnostics name each library's version.
for distribution in notices.distributions(files):
    files += [
        (str(file), str(file.locate()), "DATA") for file in distribution.files if file.name == "METADATA"
    ]
files.append((NOTICES, str(work / NOTICES), "DATA"))
suffix = {"win32": "ico", "darwin": "icns"}.get(sys.platform)
icon = str(write_icon(work / f"tensorwood.{suffix}")) if suffix else None

archive = PYZ(analysis.pure)
programs = [
    # UTF-8 mode, so that names in any script can be printed to a pipe on Windows.
    EXE(
        archive,
        analysis.scripts,
        [("X utf8", None, "OPTION")],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=icon,
        upx=False,
    )
    for name, console in (("tensorwood", True), ("tensorwood-gui", False))
]
folder = COLLECT(*programs, files, name="tensorwood", upx=False)

if sys.platform == "darwin":
    documents = {
        "CFBundleTypeName": "Tree ensemble model",
        "CFBundleTypeRole": "Viewer",
        "CFBundleTypeExtensions": ["onnx", "ubj", "cbm", "skops", "json", "txt", "model"],
        "LSHandlerRank": "Alternate",
    }
    BUNDLE(
        folder,
        name="Tensorwood.app",
        icon=icon,
        version=VERSION,
        bundle_identifier="tensorwood.Tensorwood",
        info_plist={
            "CFBundleExecutable": "tensorwood-gui",
            "CFBundleDocumentTypes": [documents],
            "LSBackgroundOnly": False,
            "LSMinimumSystemVersion": "14.0",
            "NSHighResolutionCapable": True,
        },
    )
