"""How quickly reasons come, on one thread: a table against shap, and one row in the window.

python -m tests.benchmarks.reasons

Times are processor times, each the median of several runs that take turns. A repaint is timed from picking a
row until the waterfall has painted that row's reasons, through every thread of the process.
"""

import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.ensemble import RandomForestRegressor

import tensorwood

ROWS, COLUMNS, DEPTH = 10_000, 20, 6
TABLE_RATIO, REPAINT_MS = 0.5, 100
RUNS, PICKS = 3, 25


def table():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(ROWS, COLUMNS)).astype(np.float32)
    signal = np.sin(rows @ rng.normal(size=(COLUMNS, 8)) / 2).sum(axis=1) + rng.normal(size=ROWS) / 2
    rows[rng.random(rows.shape) < 0.02] = np.nan
    return rows, signal


def spent(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def against_shap(name, trained, rows):
    """Both sides start from the fitted model."""
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(spent(lambda: tensorwood.explain(trained, rows).values[:, :, 0]))
        theirs.append(spent(lambda: shap.TreeExplainer(trained).shap_values(rows, check_additivity=False)))
    mine, other = (np.median([seconds for seconds, _ in each]) for each in (ours, theirs))
    apart = np.abs(ours[0][1] - theirs[0][1]).max()
    print(f"{name:14} {mine:6.2f} s, shap {other:6.2f} s: {mine / other:.2f}. Values differ by {apart:.0e}")
    return mine / other <= TABLE_RATIO


def repaints(trained, rows):
    from PySide6.QtCore import QEvent, QEventLoop, QObject
    from PySide6.QtWidgets import QApplication

    from tensorwood_gui.state.navigation import Page
    from tensorwood_gui.state.settings import Settings
    from tensorwood_gui.theme import theme
    from tensorwood_gui.views.window import Windows
    from tests.support.window import User, leave

    class Watcher(QObject):
        painted = None

        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint:
                self.painted = view.waterfall
            return False

    application, watcher = QApplication([]), Watcher()
    theme.apply("light")
    with tempfile.TemporaryDirectory() as name:
        trained.save_model(model := Path(name, "model.ubj"))
        pd.DataFrame(rows).add_prefix("f").to_csv(data := Path(name, "rows.csv"), index=False)
        user = User((windows := Windows(Settings(Path(name, "settings.json")))).new([]))
        user.window.resize(1366, 700)
        user.drop(model, data)
        user.tab("Explain")
        user.type("Cut-off", "1")  # So that the search for what would change the score competes.
        document, view = user.document, user.window.pages.page(Page.EXPLAIN).reasons.waterfall
        view.viewport().installEventFilter(watcher)
        times = []
        for place in range(1, PICKS + 1):
            start, used = time.perf_counter(), time.process_time()
            document.inspection.pick(place)
            while not (document.explaining.row.current and watcher.painted is document.explaining.waterfall):
                application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
            times.append((time.process_time() - used, time.perf_counter() - start))
            user.wait()
        leave(windows)
    used, waited = np.array(times).T * 1000
    print(
        f"One row, 500 trees: {np.median(used):.0f} ms, at worst {used.max():.0f}.",
        f"By the clock: {np.median(waited):.0f} ms",
    )
    return np.median(used) <= REPAINT_MS


def main():
    rows, signal = table()

    def boosted(trees):
        return xgboost.XGBRegressor(n_estimators=trees, max_depth=DEPTH, learning_rate=0.05, n_jobs=1).fit(
            rows, signal
        )

    models = {
        "XGBoost": boosted(100),
        "LightGBM": lightgbm.LGBMRegressor(max_depth=DEPTH, num_leaves=2**DEPTH, n_jobs=1, verbose=-1),
        "scikit-learn": RandomForestRegressor(max_depth=DEPTH, max_features=0.3, random_state=0),
    }
    print(f"shap {shap.__version__}, XGBoost {xgboost.__version__}, LightGBM {lightgbm.__version__}")
    met = [against_shap(name, each.fit(rows, signal), rows) for name, each in models.items()]
    return 0 if all([*met, repaints(boosted(500), rows)]) else 1


if __name__ == "__main__":
    sys.exit(main())
