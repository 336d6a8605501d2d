"""What each table of a converted graph is for, in words. docs/encodings.md tells the whole method."""

import re

_STAGES = {
    "decide": "Decide: each split becomes “column > cut”.",
    "rank": "Rank: a value becomes the number of its column's cuts that it exceeds.",
    "planes": "Planes: each test becomes a line of bits, one for each row, set where the row passes.",
    "gemm": "GEMM: P·C equals D at the one leaf that a row reaches.",
    "lookup": "Lookup: the answers to a tree's tests are the bits of its slot.",
    "traversal": "Walk: each step looks up the row's node, and moves to a child.",
    "ranked": "Ranked walk: each step adds the row's rank to its node, which gives the child.",
    "sliced": "Sliced: AND with a test's plane sends many rows one way at once. Their turns make the slot.",
    "score": "Score: each tree's slot picks a leaf value, and those are added up.",
    "head": "Head: margins become scores and a label.",
}
_TABLES = {
    "V": "This is the leaf value at each slot.",
    "same_slot": "This renumbers the slots of the route for small batches.",
    "test_plane": "This is the plane that each place in each tree asks, level by level.",
    "onward": "These are the planes of rows that meet another split.",
    "leaf_plane": "This is the plane of the rows in each leaf.",
    "set_plane": "These are the planes that add up to each set of categories.",
    "cuts_before": "This is the rank at the start of each cell of a grid over the column.",
    "cut": "These are the cuts.",
    "middle": "These are the cuts of one step of a binary search.",
    "node": "This packs each node's column, child and cut into one number.",
    "node_column": "This is each node's column.",
    "node_cut": "This is each node's cut.",
    "node_child": "This is each node's first child.",
}


def table_note(name: str) -> str:
    """For a name such as `group0_sliced.test_plane_2`."""
    stage, _, table = name.partition(".")
    few = "For small batches only." if stage.startswith("few_") else ""
    notes = few, _STAGES.get(stage.rpartition("_")[2]), _TABLES.get(re.sub(r"_\d+$", "", table))
    return " ".join(filter(None, notes))
