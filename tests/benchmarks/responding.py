"""Curves, suggestions and monotonicity, in CPU time: `python -m tests.benchmarks.responding`."""

import json
import pickle
import time

import numpy as np
from xgboost import XGBClassifier

from tensorwood.analysis.changes import changes
from tensorwood.analysis.curves import row_curve, table_curve
from tensorwood.analysis.monotone import monotonicities
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.score import score_of
from tensorwood.formats import saved
from tests.support.responses import smallest_change, stepped_case


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 10)).round(3)
    target = rows[:, 0] + rows[:, 1] * rows[:, 2] + np.sin(2 * rows[:, 3]) + rng.logistic(size=len(rows)) > 0
    library = XGBClassifier(
        n_estimators=500, max_depth=6, learning_rate=0.03, monotone_constraints=(1,), n_jobs=1
    )
    model = saved.read(pickle.dumps(library.fit(rows, target)))
    table = rows[:2000]
    responder = Responder(model, score_of(model), {"features": table})
    curve, ours = timed(lambda: table_curve(responder, 3))
    values = [curve.value(step) for step in range(len(curve.scores))]
    tried = (np.where(np.arange(10) == 3, value, table) for value in values)
    means, theirs = timed(
        lambda: [library.predict_proba(each)[:, 1].mean(dtype=np.float64) for each in tried]
    )
    print(
        f"Curve of {len(values)} steps over {len(table):,} rows: {ours:.2f} s, {ours / theirs:.2f} of "
        f"XGBoost's time at each step, and within {np.abs(curve.scores - means).max():.0e} of it"
    )
    row = responder.table[:1]
    print(f"One row's curve: {timed(lambda: row_curve(responder, row, 4))[1]:.3f} s")
    print(f"What would change it: {timed(lambda: changes(responder, row))[1]:.2f} s")
    found, seconds = timed(lambda: monotonicities(responder))
    print(f"Monotonicity: {seconds:.2f} s,", json.dumps([each.trend.value for each in found]))
    sizes = []
    for seed in range(300):
        *_, small = case = stepped_case(seed, 4)
        best = changes(small, small.table[:1])
        sizes.append(
            (*smallest_change(*case, best), min((each.distance for each in best.singles), default=np.inf))
        )
    ours, least, single = np.array(sizes).T
    several = least < single - 1e-12
    print(
        f"In {several.sum()} of {len(sizes)} small forests the smallest change is to several columns. It was "
        f"found in {(ours <= least + 1e-12)[several].sum()} of those, "
        f"and no change in {np.isinf(ours[several]).sum()}"
    )


if __name__ == "__main__":
    main()
