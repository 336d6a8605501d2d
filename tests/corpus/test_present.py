"""The other tests here skip without the corpus, which CI must not take for a pass."""

import os
from pathlib import Path

from tests.support.needs import lacking


def test_the_corpus_is_there():
    if not (corpus := os.environ.get("TENSORWOOD_CORPUS")):
        lacking("TENSORWOOD_CORPUS is not set")
    assert any(Path(corpus, "models").iterdir())
