"""Random pipelines against their library, which gets the frame while we get the file that pandas writes."""

import os

import numpy as np
import pandas as pd
import pytest

import tensorwood
from tensorwood.conversion.options import STRATEGIES
from tensorwood.model.forest import Rule
from tests.support import pipelines
from tests.support.pipelines import is_refused, opened, ours, scores
from tests.support.verifying import libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")

STRANGERS = [
    ("region", "atlantis"),
    ("region", np.nan),
    ("plan", "gold"),
    ("plan", np.nan),
    ("grade", 7.0),
    ("grade", np.nan),
    ("age", np.nan),
    ("visits", np.nan),
]


def on_thresholds(model, frame, short):
    """Training rows with one number moved onto a folded threshold, or just beside it."""
    forest, rng, parts = model.ensembles[0].forest, np.random.default_rng(0), []
    for at, column in enumerate(model.columns):
        if column.feature.name in pipelines.NUMBERS:
            splits = forest.feature == at
            ends = [forest.sets[each] for each in forest.set_id[splits & (forest.rule >= Rule.IN)]]
            cuts = np.unique(np.concatenate([forest.threshold[splits], *ends]))
            cuts = cuts[np.abs(cuts) < 1e9]
            if short:
                cuts = cuts[(cuts == 0) | (np.abs(cuts) > 1e-30)]
                values = [float(f"{cut * (1 + shift):.5e}") for cut in cuts for shift in (-5e-6, 0, 5e-6)]
            else:
                values = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
            values = np.repeat(values, 4)
            parts.append(
                frame.iloc[rng.integers(len(frame), size=len(values))].assign(**{column.feature.name: values})
            )
    return pd.concat(parts)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TENSORWOOD_PIPELINES", 10))))
def test_a_random_pipeline_scores_as_in_its_library(seed, tmp_path):
    pipeline, train = pipelines.random_pipeline(seed)
    model = opened(pipeline, tmp_path)
    assert model.host is None
    narrow = tensorwood.convert(model)
    narrow.save(tmp_path / "narrow.onnx")
    narrow = tensorwood.load(tmp_path / "narrow.onnx")

    rows = [train]
    for name, value in STRANGERS:
        strange = train[:20].assign(**{name: value})
        if not is_refused(pipeline, pd.concat([train[:20], strange])):
            rows.append(strange)
        elif isinstance(value, str) or value == value:
            for each in (model, narrow):
                with pytest.raises(tensorwood.DataError, match="not a category"):
                    ours(each, strange, tmp_path)

    short, long = (pd.concat([*rows, on_thresholds(model, train, each)]) for each in (True, False))
    close = {"rtol": 1e-5, "atol": 1e-5}
    wide = tensorwood.convert(model, input_type="float64", strategy=STRATEGIES[seed % len(STRATEGIES)])
    for each in (model, wide):
        np.testing.assert_allclose(ours(each, long, tmp_path), scores(pipeline, long), **close)
    expected = scores(pipeline, short)
    for each in (narrow, *(tensorwood.convert(model, strategy=strategy) for strategy in STRATEGIES)):
        np.testing.assert_allclose(ours(each, short, tmp_path), expected, **close)

    trusted = seed % 2 == 0
    short.to_csv(tmp_path / "rows.csv", index=False)
    converted = wide if seed % 3 == 0 else tmp_path / "narrow.onnx"
    report = tensorwood.verify(
        opened(pipeline, tmp_path, trust_pickle=trusted), converted, tmp_path / "rows.csv"
    )
    assert report.equivalent, report.verdict
    assert report.independent == trusted, report.not_tested
