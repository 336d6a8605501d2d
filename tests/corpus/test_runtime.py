"""The library reference on files from other XGBoost versions, in the folder that TENSORWOOD_CORPUS names."""

import os
from pathlib import Path

import numpy as np
import pytest

from tensorwood.formats.load import load
from tensorwood.runtime.references.library import LibraryPredictor, LibraryUnavailable

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


@pytest.mark.parametrize("name", ["1.7.6_dart.ubj", "2.0.3_vec.ubj", "3.2.0_vec.json", "3.4.1_dart.json"])
def test_the_installed_xgboost_answers_as_the_writer_did_or_is_not_asked(name):
    folder = Path(CORPUS, "xgboost-versions")
    expected = np.load(folder / "expected.npz")
    try:
        with LibraryPredictor(load(folder / name), threads=1) as library:
            found = library.predict({"features": expected["rows"]})["prediction"]
    except LibraryUnavailable as error:
        assert name.startswith(("2.0", "3.4"))
        assert f"XGBoost {name.partition('_')[0]}" in str(error)
    else:
        np.testing.assert_allclose(found, expected[name].reshape(found.shape), rtol=1e-5, atol=1e-6)
