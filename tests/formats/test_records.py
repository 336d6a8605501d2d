import collections
import datetime
import io
import os
import pickle

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special
import skops.io
from sklearn import ensemble, utils

import tensorwood
from tensorwood.base.errors import ConsentError, ModelError
from tensorwood.formats.pickles.read import as_saved, read_saved
from tensorwood.formats.pickles.records import GlobalName, Record

X = np.random.default_rng(0).normal(size=(50, 2))
ARRAYS = [
    np.arange(6, dtype=">i4").reshape(2, 3),
    np.asfortranarray(X),
    X[::2, 1],
    np.zeros((0, 8), np.uint32),
    np.array(2.5),
    np.array(["a", "größe"]),
    np.array([b"ab"]),
    np.array(["2020-02-29"], "M8[D]"),
    np.asfortranarray(np.array([["a", None], [1, 2.5]], object)),
    np.array([(1, 2.0)], np.dtype([("a", "u1"), ("b", "f8")], align=True)),
]
PLAIN = [None, True, -(2**70), 1.5, "ü", b"\xff\0", (), {1: [2, (3,)]}, {4}, slice(1, None), np.float32(0.1)]


def by_joblib(thing):
    joblib.dump(thing, stream := io.BytesIO())
    return stream.getvalue()


PICKLERS = [*(lambda thing, p=p: pickle.dumps(thing, p) for p in range(6)), by_joblib, cloudpickle.dumps]


class Holder:
    def __init__(self, **fields):
        vars(self).update(fields)


@pytest.mark.parametrize("dumps", [*PICKLERS, skops.io.dumps])
def test_values_come_back_as_they_were(dumps):
    saved = Holder(arrays=ARRAYS, again=ARRAYS[1], plain=PLAIN, log=np.log1p, link=scipy.special.expit)
    saved.kind, saved.bunch = np.dtype("f4"), utils.Bunch(a=1)
    saved.sparse = [scipy.sparse.csr_matrix(X), scipy.sparse.csc_array(X)]
    found = read_saved(dumps(saved))
    for ours, theirs in zip(found.sequence("arrays"), ARRAYS, strict=True):
        assert (ours.shape, ours.dtype.kind, ours.tolist()) == (
            theirs.shape,
            theirs.dtype.kind,
            theirs.tolist(),
        )
    assert found.get("plain") == PLAIN
    assert (found.function("log"), found.function("link")) == ("numpy.log1p", "scipy.special.expit")
    assert (found.get("kind"), found.get("bunch")) == (np.float32, {"a": 1})
    for matrix in (found.get("again"), *found.get("sparse")):
        np.testing.assert_array_equal(Record("", "", state={"m": matrix}).floats("m"), X)


@pytest.mark.parametrize("dumps", PICKLERS)
def test_pandas_and_other_collections_become_plain(dumps):
    day = datetime.datetime(2020, 1, 2, 3)
    columns = [pd.Index(["a", "b"]), pd.RangeIndex(2), pd.Series([3, 4]), pd.Categorical(["y", "x"])]
    columns += [pd.DatetimeIndex([day]), np.ma.array([1, 2], mask=[0, 1]), range(2)]
    others = [collections.OrderedDict(a=1), collections.defaultdict(list, a=1), day, day.date(), np.str_("a")]
    found = read_saved(dumps([columns, others]))
    assert [each.tolist() for each in found[0]] == [
        ["a", "b"],
        [0, 1],
        [3, 4],
        ["y", "x"],
        [day],
        [1, None],
        [0, 1],
    ]
    assert found[1] == others


def test_an_accessor_names_the_class_and_the_field():
    record = as_saved(Holder(mean_=np.ones(3), steps=[1], function=os.getcwd))
    assert isinstance(record.get("function"), GlobalName)
    for access, words in [
        (lambda: record.number("scale_"), "Holder.*scale_ is absent"),
        (lambda: record.floats("mean_", (2,)), r"mean_ has the shape \(3,\), not \(2,\)"),
        (lambda: record.integers("mean_"), "mean_ is an array of float64"),
        (lambda: record.records("steps"), "steps holds an int"),
        (lambda: record.text("function"), r"is the function \w+.getcwd"),
    ]:
        with pytest.raises(ModelError, match=words):
            access()


def test_a_cycle_or_a_blow_up_is_cut_off_and_the_rest_is_kept():
    holder, doubled = Holder(rate=0.5), [0]
    for _ in range(25):
        doubled = [doubled, doubled]
    holder.itself, holder.doubled = holder, doubled
    found = as_saved(holder)
    assert found.number("rate") == 0.5
    assert "contains itself" in found.record("itself").name
    assert "past the limit of 20,000,000" in repr(found.get("doubled"))


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("in_array", [False, True])
def test_a_planted_call_runs_only_with_consent(tmp_path, in_array):
    marker, path = tmp_path / "ran", tmp_path / "model.joblib"
    forest = ensemble.RandomForestRegressor(2, max_depth=2).fit(X, X[:, 0])
    forest.extra = np.array([MakesFolder(marker)]) if in_array else MakesFolder(marker)
    joblib.dump(forest, path, compress=3)
    model = tensorwood.load(path)
    conversion = tensorwood.convert(model)
    report = tensorwood.verify(model, conversion, device="cpu")
    assert report.equivalent
    assert "--trust-pickle" in " ".join(report.not_tested)
    with pytest.raises(ConsentError):
        tensorwood.predict(model, X, engine="library")
    trusted = tensorwood.load(path, trust_pickle=True)
    assert not marker.exists()
    np.testing.assert_array_equal(
        tensorwood.predict(trusted, X, engine="library")["prediction"][:, 0], forest.predict(X)
    )
    assert marker.exists()
