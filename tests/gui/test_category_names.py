"""A CatBoost model's categories get their names from the loaded table."""

from pathlib import Path

import pytest

from tensorwood.graph import metadata
from tensorwood_gui.flows.converting import Converting

SAMPLES = Path(__file__).parents[2] / "packaging/samples"


def test_a_table_names_the_categories_for_the_views_and_the_conversion(user):
    def cities():
        return user.document.inspection.selection.ensemble.features[1].categories

    user.drop(SAMPLES / "people.cbm")
    assert all(name.startswith("#") for name in cities())
    user.drop(SAMPLES / "people.csv")
    assert "Zürich" in cities()
    user.click("Convert")
    assert user.workspace.checked.report.equivalent
    assert metadata.read(user.workspace.converted.conversion.graph).features[1].categories == cities()


def listed_cities(user):
    return metadata.read(user.workspace.converted.conversion.graph).features[1].categories


@pytest.mark.parametrize("saved", [False, True])
def test_a_table_that_comes_after_the_conversion_names_them_too(saved, user, tmp_path, monkeypatch):
    monkeypatch.setattr(Converting, "_check", lambda _: None)  # Each would start CatBoost.
    user.drop(SAMPLES / "people.cbm")
    user.click("Convert")
    assert "categories unnamed: load a table" in user.words()
    if saved:
        user.workspace.set_saved(user.workspace.converted, tmp_path / "people.onnx")
    user.drop(SAMPLES / "people.csv")
    if saved:
        assert not user.workspace.unsaved and "Zürich" not in listed_cities(user)
        user.click("Convert again")
    assert "Zürich" in listed_cities(user) and "unnamed" not in user.words()


def test_raw_columns_wait_for_the_names(user):
    user.workspace.set_options(inputs="columns")
    user.drop(SAMPLES / "people.cbm")
    user.click("Convert")
    assert user.workspace.converted is None and "The categories need their names" in user.words()
    user.drop(SAMPLES / "people.csv")
    assert "city" in [each.name for each in user.workspace.converted.conversion.graph.graph.input]
    assert user.workspace.checked.report.equivalent and "need their names" not in user.words()
