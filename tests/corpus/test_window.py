"""The main job in the window, on public models: open, convert, verify and save.

The slowest few run only with TENSORWOOD_WHOLE_CORPUS=1.
"""

import hashlib
import os
from pathlib import Path

import onnx
import pytest

from tests.gui.conftest import nothing_leaks, user, windows, workers  # noqa: F401

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")
PATTERNS = ("cb*", "lgbm*", "onnx*", "refuse*", "xgb*")
SLOW = () if os.environ.get("TENSORWOOD_WHOLE_CORPUS") else ("airline", "bosch", "scaler_batch1", "testdata")
MODELS = (
    [path.name for each in PATTERNS for path in sorted(Path(CORPUS, "models").glob(each))] if CORPUS else []
)


@pytest.mark.parametrize("name", [name for name in MODELS if not any(word in name for word in SLOW)])
def test_open_convert_verify_save(user, name, tmp_path):  # noqa: F811
    user.drop(Path(CORPUS, "models", name))
    notice = user.document.notices.current
    if "dump" in name or "gblinear" in name or "text_feature" in name:
        assert user.workspace.model is None
        assert not notice.unexpected
        assert "save_model" in user.words()
        return
    assert (notice and notice.headline) == ("This model may need an offset" if "poisson" in name else None)
    assert user.document.inspection.selection is not None
    user.click("Convert")
    assert user.document.notices.current in (None, notice)
    report = user.workspace.checked.report
    assert report.equivalent, report.verdict
    assert report.verdict in user.words()
    user.tab("Verify")
    assert report.verdict in user.words()
    user.click("Save")
    user.name_file(tmp_path / "out.onnx")
    assert not user.workspace.unsaved
    assert hashlib.sha256((tmp_path / "out.onnx").read_bytes()).hexdigest() == report.converted.sha256
    assert not any("TreeEnsemble" in node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node)
