import io
import itertools

import numpy as np
import pytest

from tensorwood.data.export import write_csv
from tensorwood.explanation import cells as analysis_cells
from tensorwood.explanation.cells import Part, cell_text, export_arrays, export_columns, margin_text
from tensorwood.explanation.forest import is_above, split_number, splits_on, usage
from tensorwood.explanation.matrices import MIXED, nonzero, picture, work_through
from tensorwood.explanation.row import (
    build_up,
    changed_trees,
    contributions,
    edited_features,
    explain,
    leading_output,
    typical_row,
)
from tensorwood.explanation.traffic import traffic
from tensorwood.model.evaluate import evaluate, path, reach
from tensorwood.model.forest import Aggregate, Rule
from tensorwood.model.head import Head, Labels, Link
from tensorwood.model.matrices import matrices
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.known import KINDS, loans, stump


@pytest.fixture(params=KINDS)
def forest(request):
    return random_forest(3, **KINDS[request.param])


def test_the_build_up_and_the_contributions_both_end_at_the_margin(forest):
    rows = edge_rows(forest, 20, infinities=False)
    for row, margins in zip(rows, evaluate(forest, rows).margins, strict=True):
        found = explain(forest, row)
        for output in range(forest.n_outputs):
            built = build_up(forest, found, output)
            if not len(built.trees):
                assert margins[output] == 0
                continue
            shares = contributions(forest, found, output)
            total = shares.sum() if forest.width > 1 else shares[forest.tree_output == output].sum()
            assert built.margins[-1] == pytest.approx(margins[output])
            assert total + forest.base[output] == pytest.approx(margins[output])


@pytest.mark.parametrize(
    ("aggregate", "running"),
    [(Aggregate.SUM, np.sum), (Aggregate.AVERAGE, np.mean), (Aggregate.MIN, np.min), (Aggregate.MAX, np.max)],
)
def test_each_point_of_the_build_up_is_the_forest_cut_short_there(aggregate, running):
    forest = random_forest(1, aggregate=aggregate)
    found = explain(forest, np.zeros(4))
    expected = [running(found.values[: tree + 1]) + forest.base[0] for tree in range(forest.n_trees)]
    assert build_up(forest, found, 0).margins == pytest.approx(expected)


def test_the_leading_output_is_the_predicted_class():
    forest = random_forest(2, outputs=3, head=Head((Link.SOFTMAX,), Labels(("c", "a", "b"))))
    for row in edge_rows(forest, 10):
        found = explain(forest, row)
        assert leading_output(forest, found) == found.margins.argmax()


def test_an_edit_names_its_features_and_the_trees_that_moved_most_first():
    forest = loans().ensembles[0].forest
    before, after = explain(forest, np.array([40e3, 0, np.nan])), explain(forest, np.array([90e3, 0, np.nan]))
    assert edited_features(before, after).tolist() == [True, False, False]
    assert changed_trees(before, after).tolist() == [0, 2]


def test_a_typical_row_is_made_of_ordinary_numbers(forest):
    row = typical_row(forest)
    assert row.shape == (forest.n_features,)
    assert (np.abs(row) < 1e30).all()


@pytest.mark.parametrize(
    ("threshold", "value"), [(37.5, 38), (0.123456, 0.123), (2015, 2015), (1e-35, 0), (np.inf, 0)]
)
def test_a_typical_value_is_a_round_one(threshold, value):
    assert typical_row(stump(threshold).forest).tolist() == [value]


def test_usage_and_splits_by_feature(forest):
    used = usage(forest)
    for feature in range(forest.n_features):
        splits = [node for node in range(forest.n_nodes) if forest.feature[node] == feature]
        assert splits_on(forest, feature).tolist() == splits
        assert (used.splits[feature], used.trees[feature]) == (len(splits), len(set(forest.tree[splits])))


def test_a_split_is_numbered_as_its_row_of_c_and_knows_whether_it_is_on_a_path(forest):
    row = edge_rows(forest, 1)[0]
    for tree in range(forest.n_trees):
        splits, visited = matrices(forest, tree).splits, path(forest, tree, row)
        assert [split_number(forest, split) for split in splits] == list(range(len(splits)))
        assert splits[is_above(forest, splits, visited[-1:])].tolist() == visited[:-1].tolist()


def test_traffic_and_histograms_agree_with_following_each_row(forest):
    rows = edge_rows(forest, 60)
    tree = int(forest.tree_leaves.argmax())
    paths, found = [path(forest, tree, row).tolist() for row in rows], traffic(forest, tree, rows)
    nodes = np.arange(*forest.tree_start[tree : tree + 2])
    through = {node: [at for at, visited in enumerate(paths) if node in visited] for node in nodes.tolist()}
    assert found.counts(nodes).tolist() == [len(each) for each in through.values()]
    for node, expected in through.items():
        assert found.reaching(node).tolist() == expected
        if not forest.is_leaf[node]:
            bars = found.histogram(node, bins=60, most_rows=100)
            missing_left = bars.missing * forest.missing_left[node]
            assert bars.left.sum() + missing_left == len(through[forest.left[node]])
            assert bars.left.sum() + bars.right.sum() + bars.missing == len(expected)
            if abs(forest.threshold[node]) < 1e30:
                assert not (bars.left * bars.right).any(), "No bar straddles the threshold"


@pytest.mark.parametrize("rule", [Rule.LE, Rule.LT, Rule.GE, Rule.GT])
@pytest.mark.parametrize("values", [[1, 2, 3], [2, 2, 2], [5, 6, 7], [-9, 0, 2], [-np.inf, 2, np.inf], []])
def test_the_threshold_is_an_inner_edge_of_the_histogram(rule, values):
    bars = traffic(stump(2, rule).forest, 0, np.array(values, float)[:, None]).histogram(0, 10, 100)
    assert 2 in bars.edges[1:-1]
    assert not (bars.left * bars.right).any()
    assert bars.left.sum() + bars.right.sum() == len(values)


def test_a_histogram_of_many_rows_says_that_it_is_a_sample_and_shrugs_off_an_outlier():
    values = np.append(np.linspace(0, 4, 999), 1e9)[:, None]
    found = traffic(stump(2).forest, 0, values)
    assert found.histogram(0, 10, 100).sampled
    whole = found.histogram(0, 10, 1000)
    assert not whole.sampled
    assert whole.edges[-1] < 6


def test_a_histogram_of_categories_keeps_the_commonest():
    rows = np.array([[0, code, 0] for code in (2, 2, 2, 0, 0, 1, np.nan)])
    bars = traffic(loans().ensembles[0].forest, 0, rows).histogram(1, bins=2, most_rows=100)
    assert (bars.categories.tolist(), bars.left.tolist(), bars.right.tolist()) == ([2, 0], [3, 2], [0, 0])
    assert (bars.others, bars.missing) == (1, 1)


def test_the_worked_tensors_give_the_evaluators_leaf_and_value(forest):
    for row, tree in itertools.product(edge_rows(forest, 5, infinities=False), range(forest.n_trees)):
        worked = work_through(forest, tree, row)
        assert np.array_equal(worked.P.astype(int) @ worked.matrices.C == worked.D, worked.E)
        assert worked.matrices.leaves[worked.leaf] == reach(forest, row[None])[0, tree]
        assert np.array_equal(worked.E @ worked.V, explain(forest, row).values[tree])


def test_the_picture_of_c_is_c_where_there_is_room_and_loses_no_cell_where_not():
    found = matrices(random_forest(0, trees=1, depth=8, stop=0.05), 0)
    C = found.C
    assert np.array_equal(picture(found, range(3, 40), range(10, 45), 500, 500), C[3:40, 10:45])
    small = picture(found, range(len(C)), range(C.shape[1]), 20, 30)
    rows, columns, values = nonzero(found)
    assert np.array_equal(C[rows, columns], values) and len(values) == np.count_nonzero(C)
    shown = small[rows * 20 // len(C), columns * 30 // C.shape[1]]
    assert ((shown == values) | (shown == MIXED)).all()
    assert (small == 0).mean() > 0.5


@pytest.mark.parametrize(
    ("part", "line", "leaf", "expected"),
    [
        (Part.P, 0, 0, "P is 1 (left) at split 0: income is 40,000, at most 52,000."),
        (Part.P, 2, 0, "The row never comes here"),
        (Part.C, 0, 1, "C is +1: the way to leaf 1 goes left at split 0 (income ≤ 52,000)."),
        (Part.C, 1, 1, "C is −1: the way to leaf 1 goes right at split 1 (region in {north, east})."),
        (Part.C, 1, 3, "C is 0: the way to leaf 3 does not pass split 1"),
        (Part.PRODUCT, 0, 1, "P·C is 0 for leaf 1, against D = 1: the row goes the other way at 1 of"),
        (Part.D, 0, 0, "D is 2 for leaf 0"),
        (Part.E, 0, 0, "E is 1 for leaf 0"),
        (Part.E, 0, 2, "E is 0 for leaf 2"),
        (Part.V, 0, 3, "V: leaf 3 gives 4."),
    ],
)
def test_each_cell_has_a_sentence(part, line, leaf, expected):
    ensemble, row = loans().ensembles[0], np.array([40e3, 0, 30])
    assert expected in cell_text(ensemble, work_through(ensemble.forest, 0, row), row, part, line, leaf)


def test_the_margin_in_words():
    assert margin_text(loans().ensembles[0], 0, 1.25) == "Base 0.5 + 3 trees = 1.25"


def csv_of(ensemble, tree, row):
    stream = io.StringIO()
    write_csv(stream, export_columns(ensemble, tree, work_through(ensemble.forest, tree, row), row))
    return stream.getvalue()


def test_the_csv_export_is_the_sheet():
    assert csv_of(loans().ensembles[0], 0, np.array([40e3, 0, 30])).splitlines() == [
        "matrix,line,value,P,leaf 0,leaf 1,leaf 2,leaf 3,E·V",
        "C,income ≤ 52000,40000.0,1,1,1,-1,-1,",
        'C,"region in {north, east}",0.0,1,1,-1,0,0,',
        "C,age ≤ 37.5,30.0,1,0,0,1,-1,",
        "P·C,,,,2,0,0,-2,",
        "D,,,,2,1,1,0,",
        "E,,,,1,0,0,0,",
        "V,score,,,-1.0,2.0,3.0,4.0,-1.0",
        "format version,1,,,,,,,",
    ]


def test_a_large_tree_is_exported_cell_by_cell(monkeypatch):
    monkeypatch.setattr(analysis_cells, "_MOST_DENSE_CELLS", 4)
    lines = csv_of(loans().ensembles[0], 0, np.array([40e3, 0, 30])).splitlines()
    assert lines[:2] == ["matrix,row,column,value", "C,0,0,1"]
    assert sum(line.startswith("C,") for line in lines) == 8
    assert {
        "split,2,0,age ≤ 37.5",
        "P,2,0,1",
        "D,0,1,1",
        "V,3,0,4.0",
        "E·V,0,0,-1.0",
        "format version,0,0,1",
    } < {*lines}


def test_the_exported_arrays_repeat_the_computation(forest):
    ensemble, row = model_of(forest).ensembles[0], edge_rows(forest, 1, infinities=False)[0]
    for tree in range(forest.n_trees):
        saved = export_arrays(ensemble, work_through(forest, tree, row), row)
        assert np.array_equal(
            (saved["P"].astype(int) @ saved["C"] == saved["D"]) @ saved["V"], saved["score"]
        )
        assert saved["format_version"] == 1
        assert "E·V" in csv_of(ensemble, tree, row)
