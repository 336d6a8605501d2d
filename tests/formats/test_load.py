import gzip
import hashlib
import io
import json
import os
import pickle
import random
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
import xgboost

from tensorwood.base.errors import Cancelled, ModelError
from tensorwood.formats.load import is_table, load, read
from tensorwood.model.evaluate import evaluate
from tensorwood.model.model import Format
from tests.support.boosters import (
    category_frame,
    document_of,
    encoded,
    saved,
    train_lightgbm,
    train_xgboost,
    training_data,
)

COLUMNS = {"größe": None, "town": ["York", "Bath", "Ely"]}
LEGACY = b"\0" * 132 + b"".join(struct.pack("<q", len(name)) + name for name in (b"reg:linear", b"gbtree"))


@pytest.fixture(scope="module")
def files():
    frame, signal = category_frame(COLUMNS)
    booster = xgboost.train({"max_depth": 2}, xgboost.DMatrix(frame, signal, enable_categorical=True), 2)
    return {
        "json": json.dumps(document_of(booster), indent=1, ensure_ascii=False).encode(),
        "ubj": saved(booster, "ubj"),
        "lightgbm": saved(train_lightgbm(data=(frame, signal))),
    }


def zipped(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, "text")
    return stream.getvalue()


def test_the_content_decides_and_not_the_name(files, tmp_path):
    path = tmp_path / "modèle.csv"
    for kind, content in files.items():
        path.write_bytes(content)
        model = load(str(path))
        assert model.format is (Format.LIGHTGBM if kind == "lightgbm" else Format.XGBOOST)
        assert (model.path, model.sha256) == (path, hashlib.sha256(content).hexdigest())
        assert pickle.loads(pickle.dumps(model)).content == content
        assert not is_table(path)


@pytest.mark.parametrize("kind", ["json", "lightgbm"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_text_model_saved_again_by_an_editor_is_the_same_model(files, kind, encoding, line_end):
    clean, again = read(files[kind]), read(files[kind].decode().replace("\n", line_end).encode(encoding))
    assert (again.content, again.inputs, again.warnings) == (clean.content, clean.inputs, ())
    rows = training_data()[0][:, 2:]
    np.testing.assert_array_equal(
        *(evaluate(each.ensembles[0].forest, rows).scores for each in (clean, again))
    )


@pytest.mark.parametrize("kind", ["json", "ubj", "lightgbm"])
def test_a_cut_off_file_is_refused_with_the_line_that_saves_it(files, kind):
    content = files[kind].rstrip()
    lengths = [
        *random.Random(0).sample(range(30, len(content)), 300),
        *range(len(content) - 45, len(content)),
    ]
    for length in lengths:
        part = content[:length]
        # Between its optional last sections, a LightGBM file looks like one that never had them.
        tail = part.partition(b"end of trees")
        if tail[1] and (b"parameters:" not in part and part.endswith((b"\n", tail[1]))):
            continue
        if part.rstrip().endswith(b"end of parameters"):
            continue
        with pytest.raises(ModelError, match=r"cut off.*save_model\("):
            read(part)


def dump(kind):
    stream = io.StringIO()
    train_xgboost().dump_model(stream, dump_format=kind)
    return stream.getvalue().encode()


def with_objective(name):
    document = document_of(train_xgboost())
    document["learner"]["objective"]["name"] = name
    return encoded(document)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: b"binf" + b"\0\0\0\x3f" + LEGACY, "XGBoost file is cut off"),
        (lambda: b"\x08\x01\0\x3f" + LEGACY, "XGBoost file is cut off"),
        (lambda: b"\x80\x04\0\x3f" + LEGACY, "XGBoost file is cut off"),
        (lambda: dump("json"), "XGBoost dump.*save_model"),
        (lambda: dump("text"), "XGBoost dump.*save_model"),
        (lambda: json.dumps(train_xgboost().get_dump()).encode(), "XGBoost dump"),
        (lambda: json.dumps(train_lightgbm().dump_model()).encode(), "LightGBM dump.*save_model"),
        (lambda: train_xgboost().save_config().encode(), "save_config.*save_model"),
        (lambda: saved(train_xgboost(booster="gblinear", verbosity=0), "ubj"), "gblinear.*save_model"),
        (lambda: saved(train_xgboost(rounds=0)), "no trees"),
        (lambda: with_objective("reg:focal"), "objective 'reg:focal'.*save_model"),
        (lambda: b'{"learning_rate": 0.1}', "not a model.*save_model"),
        (lambda: b'{"learner": {"a": 1,, "b": "0123456789"}}', "line 1, column 21"),
        (lambda: b"[" * 100_000, "nests"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (lambda: b"\n\n<!DOCTYPE html><html>a,b\nc,d", "web page"),
        (lambda: b'<?xml version="1.0"?>\n<PMML version="4.4">', "PMML"),
        (lambda: zipped("schema.json")[:-10], "cut off"),
        (lambda: b"\x89PNG\r\n\x1a\n\0\0,\n,\n", "not a model that Tensorwood knows"),
        (lambda: b" \n", "not a model that Tensorwood knows"),
    ],
)
def test_a_file_that_holds_no_usable_model_is_named_for_what_it_is(make, words):
    with pytest.raises(ModelError, match=words):
        read(make())


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_csv(path),
        lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
        lambda frame, path: frame.to_csv(path, sep="\t", header=False, index=False),
        lambda frame, path: frame["größe"].to_csv(path, index=False),
        lambda frame, path: path.write_text("Report for May\n\n[id],[age]\n1,2\n"),
        lambda frame, path: path.write_text("[id],[age]\n1,2\n"),
        lambda frame, path: pd.DataFrame(np.ones((2, 5000))).to_csv(path),
        lambda frame, path: frame.to_excel(path, engine="openpyxl"),
        lambda frame, path: path.write_bytes(b"PAR1\x15\x04"),
        lambda frame, path: np.save(path, np.ones((2, 2))),
    ],
)
def test_data_dropped_as_a_model_is_sent_to_the_right_place(write, tmp_path):
    write(category_frame(COLUMNS)[0], tmp_path / "rows")
    (path,) = tmp_path.iterdir()
    assert is_table(path)
    with pytest.raises(ModelError, match="table of data"):
        load(path)


def test_a_pickle_is_not_run_without_consent(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (pickle.dumps(Trap()), pickle.dumps(Trap(), 0), gzip.compress(pickle.dumps(Trap()))):
        with pytest.raises(ModelError, match="mkdir"):
            read(content)
    assert not (tmp_path / "ran").exists()


def test_paths_that_are_not_model_files(tmp_path):
    (tmp_path / "empty").touch()
    causes = {"empty": "is empty", "": "is a folder", "absent": "Cannot open", "a\0b": "Cannot open"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        causes["pipe"] = "is a pipe"
    for name, cause in causes.items():
        assert not is_table(tmp_path / name)
        with pytest.raises(ModelError, match=cause):
            load(tmp_path / name)


def test_loading_can_be_cancelled(files, tmp_path):
    def cancel(share, step):
        raise Cancelled

    (tmp_path / "model").write_bytes(files["ubj"])
    with pytest.raises(Cancelled):
        load(tmp_path / "model", progress=cancel)
