"""How quickly the Inspect views answer, on the two largest benchmark forests with a million rows loaded.

python -m tests.benchmarks.inspecting [FOLDER]

An action is timed from the call until every view has repainted. A stall is the longest gap between two turns
of the event loop, from the action until its background work has ended.
"""

import argparse
import os
import sys
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tensorwood.formats.load import load
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.theme import theme
from tests.benchmarks.forests import rows_for
from tests.support.inspecting import Desk, rows_of

FORESTS = ("xgb_5000_trees", "random_forest")
REPAINT_MS, STALL_MS = 100, 200
REPEATS = 15


def timed(desk, action):
    """Milliseconds to the repaint, of processor time in that, and of the longest stall."""
    start, used = time.perf_counter(), time.thread_time()
    action()
    # A pyqtgraph view passes a change on through two queued events before it paints.
    for _ in range(3):
        QApplication.processEvents()
    last, used = time.perf_counter(), time.thread_time() - used
    gaps, quiet = [last - start], 0
    while quiet < 3:
        time.sleep(0.002)
        QApplication.processEvents()
        gaps.append(time.perf_counter() - last)
        last, quiet = last + gaps[-1], quiet + 1 if desk.jobs.idle else 0
    return gaps[0] * 1000, used * 1000, max(gaps) * 1000


def actions(desk, model, rows):
    """For each: its name, its calls, and whether it is held to the repaint target."""
    state, page, forest = desk.inspection, desk.page, model.ensembles[0].forest
    rng = np.random.default_rng(0)
    table, trees = page.row.rows, desk.panel.trees

    def each(call, count):
        return [lambda at=int(at): call(at) for at in rng.choice(count, REPEATS, replace=False)]

    def sort(listing, column):
        return lambda: listing.horizontalHeader().setSortIndicator(column, Qt.SortOrder.DescendingOrder)

    scroll = table.verticalScrollBar().setValue
    return [
        ("show the model", [lambda: state.set_model(model)], False),
        ("choose a tree, no data", each(state.select_tree, forest.n_trees), True),
        ("show the rows", [lambda: state.set_rows(rows)], False),
        ("choose a tree", each(state.select_tree, forest.n_trees), True),
        ("choose a row", each(state.select_row, len(rows)), True),
        ("edit a value", each(lambda feature: state.edit(feature, 1.5), forest.n_features), True),
        ("step along the path", [lambda: state.step(1)] * 6, True),
        ("scroll the rows", each(scroll, len(rows)), True),
        (
            "fit, then zoom the tree",
            [page.tree.view.fit, *[lambda: page.tree.view.zoom_by(1.6)] * REPEATS],
            True,
        ),
        ("zoom the matrices", [page.matrices.view.zoom_to_numbers, page.matrices.view.fit] * 3, True),
        ("sort the trees", [sort(trees, 2), sort(trees, 3)], False),
        ("sort the rows", [sort(table, 2)], False),
        (
            "rows at a node",
            [page.row.show_rows.trigger, lambda: state.step(-99), lambda: state.step(1)],
            False,
        ),
        ("list a feature's splits", [lambda: desk.panel.tabs.setCurrentWidget(desk.panel.features)], False),
        ("choose a row, all of that on", each(state.select_row, len(rows)), True),
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", default=Path(".cache/forests"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    application = QApplication([])
    theme.apply("light")
    missed = False
    for name in FORESTS:
        model, desk = load(arguments.folder / f"{name}.onnx"), Desk(Jobs())
        forest = model.ensembles[0].forest
        rows = rows_of(model, rows_for(name, arguments.rows))
        application.processEvents()
        print(f"\n{name}: {forest.n_trees:,} trees, {forest.n_nodes:,} nodes, {len(rows):,} rows")
        print(
            f"{'milliseconds':30}"
            + "".join(f"{title:>10}" for title in ("median", "worst", "worst CPU", "stall"))
        )
        for title, calls, repaints in actions(desk, model, rows):
            times = np.array([timed(desk, call) for call in calls])
            worst, _, stall = times.max(axis=0)
            missed |= (over := bool(stall > STALL_MS or (repaints and worst > REPAINT_MS)))
            figures = "".join(f"{figure:10.0f}" for figure in (np.median(times[:, 0]), *times.max(axis=0)))
            print(f"{title:30}{figures}{'  MISSED' * over}", flush=True)
        desk.jobs.close()
        desk.close()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
