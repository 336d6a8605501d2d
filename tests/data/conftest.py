import pytest

from tensorwood.data import sheet
from tensorwood.data.match import load_rows
from tests.support.tables import model_reading


@pytest.fixture
def load(tmp_path):
    """Rows from a file's text or bytes, by default for a model with the features a and b."""

    def load(content, model=None, **options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_rows(path, model or model_reading("a", "b"), **options)

    return load


@pytest.fixture
def small_blocks(monkeypatch):
    """Call it with about how many rows a block is to have."""

    def cut(rows):
        monkeypatch.setattr(sheet, "BLOCK_CELLS", 0)
        monkeypatch.setattr(sheet, "FEWEST_BLOCK_ROWS", rows)

    return cut
