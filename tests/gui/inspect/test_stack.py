import pytest

from tests.support.inspecting import rows_of, texts
from tests.support.wrappers import ROWS, case, opened


def test_the_top_of_a_stack_shows_its_members_scores_for_a_typed_row(desk):
    stack = case("stack under trees")
    model = opened(stack)
    desk.open(model, rows_of(model, ROWS.to_numpy()))
    desk.inspection.select_ensemble(2)
    desk.settle()
    desk.page.row.values._editor._commit(0, "1.5")
    desk.settle()
    values = desk.page.row.values
    assert texts(values)[4] == "m0: probability of high"
    shown = [float(text) for text in texts(values, "Value")[4:]]
    assert shown == pytest.approx(stack.transform(ROWS[:1].assign(age=1.5))[0, :6], rel=1e-4)
