import bz2
import gzip
import io
import lzma
import pickle
import re
import tarfile

import joblib
import numpy as np
import onnx
import pytest
import skops.io
from sklearn import ensemble, linear_model, model_selection, pipeline, preprocessing

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.load import load, read
from tensorwood.formats.options import ModelOptions
from tensorwood.model.evaluate import evaluate
from tensorwood.runtime.references.library import LibraryPredictor
from tests.support.archives import tarred, zipped
from tests.support.boosters import saved, train_lightgbm, train_xgboost, training_data
from tests.support.onnx_graphs import loop_graph

X, SIGNAL = training_data()
X = np.nan_to_num(X)
FOREST = ensemble.RandomForestRegressor(2, max_depth=3, random_state=0).fit(X, SIGNAL)
OTHER = ensemble.ExtraTreesRegressor(2, max_depth=3, random_state=0).fit(X, SIGNAL)
SCALER = preprocessing.StandardScaler().fit(X)
PICKLE = pickle.dumps(FOREST)
MLFLOW = {
    "MLmodel": b"flavors:\n  sklearn: {}\n",
    "conda.yaml": b"name: a\n",
    "input_example.json": b'{"a": 1}',
}
RDS = b"X\n\0\0\0\3\0\4\3\1\0\3\5\0\0\0\0\5UTF-8\0\0\3\x13"


def assert_is(model, fitted=FOREST):
    np.testing.assert_allclose(
        evaluate(model.ensembles[0].forest, X).scores[:, 0], fitted.predict(X), atol=1e-5
    )


def written(folder, members):
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("dumps", [pickle.dumps, skops.io.dumps])
def test_a_bundle_opens_and_says_what_else_it_holds(dumps):
    model = read(dumps({"columns": ["a", "b"], "fit": {"model": FOREST, "cut": 0.4}}))
    assert_is(model)
    assert model.warnings == (
        "The model is “fit” / “model”. The file also holds “columns” (a list), “fit” / “cut” (a float), "
        "which Tensorwood does not use.",
    )


@pytest.mark.parametrize("step", [SCALER, pipeline.make_pipeline(SCALER), {"age": SCALER}])
def test_preprocessing_beside_the_model_is_the_first_warning(step):
    model = read(pickle.dumps((step, FOREST)))
    assert_is(model)
    assert re.search("NOT applied: item 0.*--preprocess", model.warnings[0])


def test_the_library_is_given_the_same_part_of_pickles_that_follow_each_other():
    content = pickle.dumps(SCALER) + pickle.dumps({"rate": 1, "model": FOREST})
    with LibraryPredictor(model := read(content, options=ModelOptions(trust_pickle=True))) as library:
        np.testing.assert_array_equal(library.predict({"features": X})["prediction"][:, 0], FOREST.predict(X))
    assert "StandardScaler" in model.warnings[0]


def test_a_search_beside_its_best_estimator_is_one_model():
    search = model_selection.GridSearchCV(FOREST, {"max_depth": [1, 2]}, cv=2).fit(X, SIGNAL)
    assert_is(read(pickle.dumps([search, search.best_estimator_])), search)


def test_two_models_are_refused_by_their_keys_with_a_line_that_works(tmp_path, monkeypatch):
    bundle = {"it's": [OTHER], "b": FOREST, "c": linear_model.Ridge()}
    with pytest.raises(
        ModelError, match=r"3 models: “it's” / item 0 .*“b” .*“c” \(a sklearn Ridge"
    ) as refusal:
        read(pickle.dumps(bundle))
    monkeypatch.chdir(tmp_path)
    exec(str(refusal.value).partition("as in ")[2], {"joblib": joblib, "bundle": bundle})
    assert_is(load("model.joblib"), OTHER)


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda content: tarred({"./xgboost-model": content, "./._xgboost-model": b"\0\5\x16\7"}),
        lambda content: tarred({"../../model": content}, ""),
        lambda content: zipped({"a/model": content, "a/rows.csv": b"a,b\n1,2\n", **MLFLOW}),
        lambda content: zipped({"model.tar.gz": tarred({"model": content})}),
    ],
)
def test_an_archive_gives_the_model_inside(pack):
    for content in (saved(train_xgboost()), saved(train_xgboost(), "ubj"), saved(train_lightgbm())):
        plain, packed = read(content), read(pack(content))
        assert (packed.content, packed.warnings) == (plain.content, ())
    assert_is(read(pack(PICKLE)))


def test_what_lies_beside_the_model_in_an_archive_is_named():
    members = {
        "model.joblib": gzip.compress(PICKLE),
        "scaler.pkl": pickle.dumps(SCALER),
        "code/inference.py": b"",
    }
    assert_is(model := read(tarred(members)))
    assert re.search("NOT applied: “scaler.pkl”", model.warnings[0])
    assert "“code/inference.py”" in model.warnings[1]


def test_an_mlflow_folder_opens_as_its_model_file(tmp_path):
    model = load(written(tmp_path, {**MLFLOW, "model.pkl": PICKLE, "data.zip": zipped({"old": PICKLE})}))
    assert_is(model)
    assert model.path == tmp_path / "model.pkl"


def test_onnx_external_data_is_read_from_a_folder_only(tmp_path):
    graph = loop_graph()
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(9), "spare"))
    onnx.save(
        graph, tmp_path / "model.onnx", save_as_external_data=True, location="weights", size_threshold=70
    )
    with pytest.raises(ModelError, match=r"“weights”.*unpack it"):
        read(zipped({path.name: path.read_bytes() for path in tmp_path.iterdir()}))
    assert load(written(tmp_path, MLFLOW)).ensembles


def test_a_link_in_a_tar_is_not_followed(tmp_path):
    link = tarfile.TarInfo("model.pkl")
    link.type, link.linkname = tarfile.SYMTYPE, str(written(tmp_path, {"outside": PICKLE}) / "outside")
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        archive.addfile(link)
    with pytest.raises(ModelError, match="no model inside"):
        read(stream.getvalue())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"a.pkl": PICKLE, "b.pkl": pickle.dumps(OTHER)}), "2 models inside: “a.pkl”, “b.pkl”"),
        (tarred({"a.txt": b"text", "b.json": b"{}"}), "no model inside, only “a.txt”, “b.json”"),
        (gzip.compress(b"a,b\n1,2\n"), "table of data"),
        (tarred({"model": PICKLE})[:-30], "cut off"),
        (tarred({"model": PICKLE}, "")[:1000], "cut off"),
        (
            zipped({"a": zipped({"b": zipped({"c": zipped({"d": zipped({"e": PICKLE})})})})}),
            "no model inside",
        ),
        (RDS, "saved by R"),
        (gzip.compress(RDS), "saved by R"),
        (lzma.compress(b"RDX3\n" + RDS), "saved by R"),
        (zipped({"model.ini": b"[info]\n", "trees/t00_000.bin": b"\0"}), "H2O MOJO"),
        (tarred({"sparkml/metadata/part-00000": b"{}"}), "Spark ML"),
        (b"7z\xbc\xaf\x27\x1c", "7z.*Unpack"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_other_containers_are_named(content, words):
    with pytest.raises(ModelError, match=words):
        read(content)


def test_other_folders_are_named(tmp_path):
    with pytest.raises(ModelError, match="Spark ML"):
        load(written(tmp_path / "spark", {"metadata/part-00000": b"{}"}))
    own = written(tmp_path / "own", {**MLFLOW, "python_model.pkl": b"", "artifacts/model.pkl": PICKLE})
    with pytest.raises(ModelError, match=r"code of its own.*artifacts folder"):
        load(own)
    assert_is(load(own / "artifacts/model.pkl"))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_the_limits_hold_for_all_members_together(monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.Limit("bytes once unpacked", 100_000))
    with pytest.raises(ModelError, match="once unpacked"):
        read(pack({f"{n}.gz": gzip.compress(bytes(40_000)) for n in range(3)}))
    with pytest.raises(ModelError, match="21 pickle and skops files"):
        read(pack({f"{n}.pkl": pickle.dumps(n) for n in range(21)}))
