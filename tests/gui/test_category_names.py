"""A CatBoost model's categories get their names from the loaded table."""

from pathlib import Path

from tensorwood.graph import metadata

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
