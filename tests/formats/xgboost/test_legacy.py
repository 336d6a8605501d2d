"""Binary files and pickles written by XGBoost 0.90 and 1.1.1. Each .npz holds what that version predicts."""

from pathlib import Path

import numpy as np
import pytest

import tensorwood
from tensorwood.formats.load import read

FOLDER = Path(__file__).parent / "legacy"
FILES = sorted(path for path in FOLDER.iterdir() if path.suffix != ".npz")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_it_predicts_what_the_version_that_wrote_it_does(path):
    saved = np.load(FOLDER / f"{path.name.split('_')[0]}.npz")
    expected = saved[path.name].reshape(len(saved["rows"]), -1)
    conversion = tensorwood.convert(path)
    for model in (path, conversion):
        *_, scores = tensorwood.predict(model, saved["rows"]).values()
        np.testing.assert_allclose(scores[:, -expected.shape[1] :], expected, rtol=1e-6)
    report = tensorwood.verify(path, conversion, device="cpu")
    assert report.equivalent
    assert report.reference.startswith("XGBoost")
    assert any("transcription" in note for note in report.not_tested)


def test_a_cut_off_file_is_refused():
    content = (FOLDER / "1.1.1_poisson.model").read_bytes()
    for end in range(200, len(content), 97):
        with pytest.raises(tensorwood.ModelError, match="cut off"):
            read(content[:end])
