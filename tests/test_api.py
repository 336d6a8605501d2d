import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tensorwood
from tensorwood.graph import files
from tests.support.commands import ENERGY, LOANS, RENTS

RELEASED = {
    "load": "(path, *, all_trees=False, trust_pickle=False, progress=None)",
    "inspect": "(model)",
    "convert": "(model, output=None, *, strategy='auto', target='gpu', portable=False, input_type='float32', "
    "chunk_rows=None, leaf_ids=False, tune=False, device='auto', batch=2048, progress=None)",
    "verify": "(model, converted, data=None, *, device='auto', reference_column=None, cutoff=None, "
    "exhaustive=False, progress=None)",
    "predict": "(model, data, *, engine='auto', device='cpu', progress=None)",
    "bench": "(model, data=None, *, device='auto', batches=(1, 10, 100, 1000, 10000, 100000), "
    "strategies=None, threads=None, seconds=0.5, progress=None)",
    "devices": "()",
    "export_xgboost": "(model, output)",
    "ModelBuilder": "(n_features, n_outputs=1, *, base=0.0, feature_names=())",
}
READING = "encoding=None, separator=None, keep_empty_rows=False"
LOADING = "category_columns=(), preprocess=None, trees_only=False, offset=None, missing=None"
ADDED = {
    "load": LOADING,
    "convert": f"inputs='features', data=None, {READING}",
    "verify": f"write_test_data=None, outputs_from=None, {READING}",
    "predict": READING,
    "bench": f"inputs='features', {READING}",
}
"""Keywords since the first release. They stand before `progress`."""
RELEASED["convert"] = RELEASED["convert"].replace("'float32'", "'auto'")  # Which is float32 for `features`.
SIGNATURES = {
    name: signature.replace("progress=", f"{ADDED[name]}, progress=") if name in ADDED else signature
    for name, signature in RELEASED.items()
}
SIGNATURES["explain"] = f"(model, data, *, background=None, {READING}, progress=None)"
SIGNATURES["compare"] = (
    f"(old, new, data=None, cutoff=0.5, *, interest=None, old_columns=(), new_columns=(), {READING}, "
    "progress=None)"
)
SIGNATURES["Predictor"] = "(model, *, columns=None, device='cpu', threads=None)"
RESULTS = {"Reasons", "ModelComparison", "Model", "Summary", "Conversion", "Report", "Benchmark", "Device"}
ERRORS = {"TensorwoodError", "ModelError", "ConsentError", "DataError", "DeviceError"}


def test_the_public_names_and_signatures_that_programs_rely_on():
    assert set(tensorwood.__all__) == {*SIGNATURES, *RESULTS, *ERRORS, "__version__"}
    for name, expected in SIGNATURES.items():
        parameters = inspect.signature(getattr(tensorwood, name)).parameters.values()
        assert (
            str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters])) == expected
        )
    assert all(inspect.isclass(getattr(tensorwood, name)) for name in RESULTS)
    assert all(issubclass(getattr(tensorwood, name), tensorwood.TensorwoodError) for name in ERRORS)


def test_importing_everything_loads_no_window_runtime_or_model_library():
    script = "from tensorwood import *; import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    heavy = {"PySide6", "onnxruntime", "duckdb", "xgboost", "lightgbm", "catboost", "sklearn", "pandas"}
    assert "onnx" in loaded.split()
    assert not heavy & set(loaded.split())


def test_the_main_job_from_loaded_objects_and_a_data_frame(tmp_path):
    model, frame, shares = tensorwood.load(RENTS.model), pd.read_csv(RENTS.data), []
    assert tensorwood.inspect(model).library == "LightGBM"
    conversion = tensorwood.convert(model, tmp_path / "rents.onnx", strategy="gemm")
    frame["mine"] = tensorwood.predict(model, frame)["prediction"][:, 0]
    report = tensorwood.verify(
        model,
        conversion,
        frame,
        device="cpu",
        reference_column="mine",
        progress=lambda at, _: shares.append(at),
    )
    assert report.equivalent, report.verdict
    assert report.checks[0].rows == len(frame)
    assert 0 <= min(shares) < max(shares) <= 1
    for converted in (conversion, str(tmp_path / "rents.onnx")):
        np.testing.assert_allclose(
            tensorwood.predict(converted, RENTS.data)["prediction"][:, 0], frame["mine"], 1e-5
        )


def test_a_conversion_too_large_for_one_file_predicts_without_being_saved(monkeypatch):
    conversion = tensorwood.convert(RENTS.model, strategy="gemm")
    expected = tensorwood.predict(conversion, RENTS.data)["prediction"]
    monkeypatch.setattr(files, "ONE_FILE_BYTES", 10_000)
    assert conversion.size > files.ONE_FILE_BYTES
    np.testing.assert_array_equal(tensorwood.predict(conversion, RENTS.data)["prediction"], expected)


def test_data_may_be_an_array_a_list_or_columns_in_any_order():
    model = tensorwood.load(ENERGY.model)
    frame = pd.read_csv(ENERGY.data)[list(tensorwood.inspect(model).inputs[0].features)][:5]
    expected = tensorwood.predict(model, ENERGY.data)["prediction"][:5]
    for data in (frame.to_numpy(), frame.to_numpy().tolist(), frame[frame.columns[::-1]].to_dict("list")):
        np.testing.assert_array_equal(tensorwood.predict(model, data)["prediction"], expected)


def test_a_built_model_works_with_every_verb(tmp_path):
    builder = tensorwood.ModelBuilder(n_features=1)
    left, _ = builder.expand(builder.add_tree(), feature=0, threshold=1, default_left=True)
    builder.set_leaf(left, 5)
    model = builder.build()
    tensorwood.export_xgboost(model, tmp_path / "built.json")
    for each in (model, tmp_path / "built.json"):
        assert tensorwood.predict(each, [[0], [1], [np.nan]])["prediction"].tolist() == [[5], [0], [5]]
    report = tensorwood.verify(model, tensorwood.convert(model), device="cpu")
    assert (report.equivalent, report.independent) == (True, False)
    assert tensorwood.inspect(model).path is None


def test_mistakes_raise_errors_that_say_what_to_do():
    with pytest.raises(tensorwood.TensorwoodError, match=r"not a dict.*save_model"):
        tensorwood.convert({})
    with pytest.raises(tensorwood.TensorwoodError, match="being read"):
        tensorwood.convert(LOANS.model, LOANS.model)
    with pytest.raises(tensorwood.DataError):
        tensorwood.predict(ENERGY.model, np.zeros((3, 2)))
    with pytest.raises(tensorwood.DeviceError, match="Choose from auto"):
        tensorwood.bench(LOANS.model, device="gpu")
