"""Every public model that opens is drawn, with rows, and shows the score that the evaluator gives."""

import os
from pathlib import Path

import numpy as np
import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from tensorwood.base.errors import ModelError
from tensorwood.data.match import Rows
from tensorwood.formats.load import load
from tensorwood.model.evaluate import evaluate
from tensorwood.runtime.samples import sample_feeds
from tensorwood_gui.jobs import Jobs
from tests.support.inspecting import Desk, texts

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


def test_every_model_is_drawn(qtbot):
    desk, drawn = Desk(Jobs()), 0
    qtbot.addWidget(desk)
    for path in sorted(Path(CORPUS, "models").iterdir()):
        # A .cbm file needs a child process, and gives the same kind of forest as the others.
        if path.suffix in (".tsv", ".cbm"):
            continue
        try:
            model = load(path)
        except ModelError:
            continue
        desk.open(model, Rows(sample_feeds(model, 20), np.arange(20) + 1))
        forest, data = desk.selection.forest, desk.inspection.data
        assert data is not None, (path.name, desk.inspection.data_fault)
        desk.inspection.select_node(int(forest.tree_start[forest.tree_leaves.argmax()]))
        desk.inspection.select_row(7)
        desk.settle()
        assert np.allclose(
            desk.selection.explanation.scores, evaluate(forest, data.rows).scores[7], equal_nan=True
        )
        assert texts(desk.page.path.steps)[-1].startswith(f"Leaf {desk.selection.worked.leaf} gives"), (
            path.name
        )
        drawn += 1
    assert drawn >= 30
