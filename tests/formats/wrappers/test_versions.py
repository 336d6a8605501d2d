"""Wrappers whose arithmetic has changed since scikit-learn 1.2.2 and LightGBM 3.3.5 saved them."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import tensorwood
from tensorwood.runtime.references.unfolded import UnfoldedModel

FOLDER = Path(__file__).with_name("sklearn_1.2.2")


@pytest.mark.parametrize("name", sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.pkl.gz")))
def test_it_follows_the_version_that_saved_it(name):
    model, expected = tensorwood.load(FOLDER / f"{name}.pkl.gz"), np.load(FOLDER / "expected.npz")
    with ExitStack() as held:
        reference = UnfoldedModel(model, held, lambda *_: None).outputs({"features": expected["rows"]})
    for found in (tensorwood.predict(tensorwood.convert(model), expected["rows"]), reference):
        assert found["label"].tolist() == expected[f"{name}.label"].tolist()
        # Where no member voted, the library divided 0 by 0.
        wanted = np.nan_to_num(expected[f"{name}.probabilities"])
        np.testing.assert_allclose(found["probabilities"], wanted, atol=1e-6)
