import os
import pickle
from dataclasses import replace

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.base.errors import Cancelled, ModelError, TensorwoodError
from tensorwood.conversion.estimate import estimate
from tensorwood.conversion.isolate import isolate, tables
from tensorwood.conversion.options import STRATEGIES, ConversionOptions
from tensorwood.graph import metadata
from tensorwood.model.evaluate import evaluate, leaf_values, reach
from tensorwood.model.features import Feature
from tensorwood.model.forest import Rule
from tensorwood.model.head import Head, Labels, Link
from tensorwood.model.matrices import matrices
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.onnx_graphs import if_graph
from tests.support.onnx_trees import alone, opened, stump
from tests.support.running import run_on_cpu


def test_conversion_is_deterministic_and_records_its_source(tmp_path):
    features = (Feature("âge"), Feature("region", ("north", "東")), Feature(), Feature("<b>"))
    model = replace(model_of(random_forest(0), features), sha256="abc", rounds=6)
    convert(model).save(tmp_path / "a.onnx")
    pickle.loads(pickle.dumps(convert(pickle.loads(pickle.dumps(model))))).save(tmp_path / "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    saved = onnx.load(tmp_path / "a.onnx")
    record = metadata.read(saved)
    assert (record.source_sha256, record.rounds, record.features) == ("abc", 6, features)
    assert (saved.ir_version, [(o.domain, o.version) for o in saved.opset_import]) == (8, [("", 17)])
    assert convert(model).size == (tmp_path / "a.onnx").stat().st_size


def test_the_source_is_never_overwritten(tmp_path):
    source = tmp_path / "model.onnx"
    source.write_bytes(b"original")
    link = os.link if os.name == "nt" else os.symlink  # Windows restricts symbolic links.
    link(source, tmp_path / "link.onnx")
    conversion = convert(replace(model_of(random_forest(0)), path=source))
    for name in ("model.onnx", "link.onnx"):
        with pytest.raises(TensorwoodError, match="another name"):
            conversion.save(tmp_path / name)
    assert source.read_bytes() == b"original"


def test_a_gemm_that_cannot_fit_is_refused_with_its_size():
    model = model_of(random_forest(0, trees=1, depth=15, stop=0, rules=[Rule.LE], awkward=[]))
    with pytest.raises(TensorwoodError, match=r"would take 4\.3 GB.*auto or traversal"):
        convert(model, strategy="gemm")
    assert [each.strategy for each in estimate(model, ConversionOptions()) if each.refusal] == ["gemm"]
    assert "without ranks" in convert(model, strategy="ranked").warnings[0]


def test_estimated_sizes_are_near_the_real_ones():
    model = model_of(random_forest(0, trees=200, depth=6, stop=0.05))
    for each in estimate(model, ConversionOptions()):
        assert each.file_bytes == pytest.approx(convert(model, strategy=each.strategy).size, rel=0.25)


@pytest.mark.parametrize(
    "options", [{"strategy": "fast"}, {"target": "tpu"}, {"input_type": "half"}, {"chunk_rows": 0}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(TensorwoodError, match=str(*options.values())):
        convert(model_of(random_forest(0)), **options)


def test_leaf_values_past_float32_are_refused():
    forest = random_forest(0)
    with pytest.raises(ModelError, match="float64"):
        convert(model_of(replace(forest, value=forest.value * 1e300)))


def test_a_widened_batch_is_warned_of_when_rows_may_affect_each_other():
    assert "1 row at a time" in convert(opened(if_graph(shape=(1, 2)))).warnings[-1]
    assert convert(opened(alone(stump(), shape=(1, 2)))).warnings == ()


def test_cancelling():
    def cancel(share, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        convert(model_of(random_forest(0)), progress=cancel)


def test_the_saved_gemm_holds_the_matrices_that_the_window_shows():
    forest = random_forest(1, trees=1)
    saved, shown = tables(convert(model_of(forest), strategy="gemm").graph, 0), matrices(forest, 0)
    np.testing.assert_array_equal(saved["group0_gemm.C"][0].T, shown.C)
    np.testing.assert_array_equal(saved["group0_gemm.D"].ravel(), shown.D)
    np.testing.assert_array_equal(saved["score.V"].ravel()[: len(shown.V)], shown.V.ravel())


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("vector", "chunk_rows"), [(False, None), (True, 16)])
def test_an_isolated_ensemble_gives_its_leaves_and_margins(strategy, vector, chunk_rows):
    forest = random_forest(
        2, trees=7, outputs=3, vector=vector, head=Head((Link.SOFTMAX,), Labels((4, 5, 6)))
    )
    graph = convert(model_of(forest), strategy=strategy, chunk_rows=chunk_rows).graph
    rows = edge_rows(forest, 50)
    outputs, reached = run_on_cpu(isolate(graph, 0, leaf_values=True), {"rows": rows}), reach(forest, rows)
    np.testing.assert_array_equal(outputs["leaf_ids"], forest.leaf_id[reached])
    np.testing.assert_array_equal(outputs["leaf_values"], leaf_values(forest, rows, reached))
    np.testing.assert_array_equal(outputs["labels"], evaluate(forest, rows).labels)
    np.testing.assert_array_equal(outputs["scores"], run_on_cpu(graph, {"features": rows})["probabilities"])
    assert isolate(graph, 1) is None


def test_tuning_keeps_the_fastest_of_what_it_measured(monkeypatch):
    monkeypatch.setattr("tensorwood.conversion.tune._SECONDS_EACH", 0.01)
    model = model_of(random_forest(0))
    tuned = convert(model, tune=True, device="cpu", batch=64, target="cpu")
    assert {name for name, _ in tuned.tuning} == {"auto", *STRATEGIES}
    fastest = min(tuned.tuning, key=lambda entry: entry[1])[0]
    assert tuned.graph == convert(model, strategy=fastest, target="cpu").graph
    portable = convert(model, tune=True, device="cpu", batch=64, target="cpu", portable=True)
    assert {name for name, _ in portable.tuning} == {"auto", *STRATEGIES} - {"sliced"}
