"""CatBoost's categorical features, against the real library on raw frames."""

import json
import pickle
from dataclasses import replace

import catboost
import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import numpy_helper
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

import tensorwood
from tensorwood.base.errors import ModelError
from tensorwood.conversion.options import STRATEGIES
from tensorwood.data.match import match
from tensorwood.data.table import table_of
from tensorwood.formats.catboost import cbm
from tensorwood.formats.catboost.keys import KeySolver, keys_of
from tensorwood.formats.catboost.saved import Combination
from tensorwood.formats.load import read
from tensorwood.formats.options import ModelOptions
from tensorwood.graph import metadata
from tensorwood.model.cityhash import bytes_with_hash, category_hash
from tensorwood.model.phrases import split_text
from tensorwood.runtime.devices import choose
from tensorwood.runtime.session import Session
from tests.support.catboosts import (
    CATEGORIES,
    QUIET,
    cbm_of,
    json_of,
    people,
    read_fitted,
    scores_of,
    trained,
)
from tests.support.cuda import KERNELS
from tests.support.gpu import webgpu
from tests.support.running import run_on_cpu

ROWS = people(400, seed=1, unseen=True)[0]


def scores(model, data=ROWS, **options):
    outputs = tensorwood.predict(model, data, **options)
    return outputs.get("probabilities", outputs.get("prediction"))


def assert_same(model, fitted, rows=ROWS, strategies=("auto",)):
    wanted = scores_of(fitted, rows)
    np.testing.assert_allclose(scores(model, rows), wanted, rtol=1e-9, atol=1e-12)
    for strategy in strategies:
        converted = tensorwood.convert(model, strategy=strategy, input_type="float64")
        np.testing.assert_allclose(scores(converted, rows), wanted, rtol=1e-9, atol=1e-12, err_msg=strategy)


@pytest.fixture(scope="module")
def fitted():
    return trained(iterations=30, depth=6, model_size_reg=0)


def test_the_hash_is_catboosts_at_every_length():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice([*letters], n)) for n in range(200) for letters in ("abc XY9", "aé東😀")]
    pool = catboost.Pool(pd.DataFrame({"text": texts}), rng.random(len(texts)), cat_features=["text"])
    document = json.loads(json_of(catboost.CatBoostRegressor(1, **QUIET).fit(pool), pool=pool))
    wanted = {each["value"]: each["hash"] for each in document["features_info"]["cat_features_hash"]}
    assert wanted == {text: category_hash(text) % 2**32 for text in texts}


def test_made_up_bytes_are_the_same_category_to_catboost(fitted):
    disguised = ROWS.assign(city=[bytes_with_hash(category_hash(city)) for city in ROWS["city"]])
    np.testing.assert_array_equal(scores_of(fitted, disguised), scores_of(fitted, ROWS))


COUNTERS = [
    ["Borders", "Counter"],
    ["Buckets:Prior=0.3"],
    ["BinarizedTargetMeanValue:CtrBorderCount=50"],
    ["Borders:TargetBorderCount=3", "Borders:TargetBorderCount=2:Prior=-1:Prior=2"],
    ["Buckets:TargetBorderCount=2", "BinarizedTargetMeanValue:TargetBorderCount=4", "Counter:Prior=5"],
]
LOSSES = ["Logloss", "RMSE", "MultiClass", "MultiRMSE", "Poisson", "RMSEWithUncertainty"]


@pytest.mark.parametrize("seed", range(8))
def test_random_models_match_the_library_and_verify(seed, tmp_path):
    rng = np.random.default_rng(seed)
    loss, counters = LOSSES[seed % 6], COUNTERS[seed % 5]
    if loss in ("Logloss", "MultiClass"):
        counters = list({each.split(":Target")[0]: None for each in counters})
    fitted = trained(
        loss,
        *people(int(rng.choice([150, 600])), seed),
        simple_ctr=counters,
        combinations_ctr=counters,
        max_ctr_complexity=[4, 2, 3, 1][seed % 4],
        one_hot_max_size=int(rng.choice([0, 2, 5])),
        grow_policy={3: "Depthwise", 7: "Lossguide"}.get(seed, "SymmetricTree"),
        nan_mode=rng.choice(["Min", "Max"]).item(),
        depth=int(rng.integers(3, 7)),
        model_size_reg=0,
        iterations=10,
    )
    model = read_fitted(fitted)
    assert_same(model, fitted, strategies=STRATEGIES)
    ROWS.to_csv(table := tmp_path / "rows.csv", index=False)
    conversion = tensorwood.convert(model, portable=bool(seed % 2), chunk_rows=[None, None, 64][seed % 3])
    report = tensorwood.verify(model, conversion, table, device="cpu")
    assert report.equivalent and report.independent, report.verdict
    assert not any("reading of their names" in line for line in report.not_tested)
    np.testing.assert_allclose(scores(conversion, table, engine="numpy"), scores(model), rtol=1e-5, atol=1e-5)


def test_combinations_with_borders_and_one_hot_values_match_from_either_format(fitted):
    combinations = {each.combination for each in cbm.parse(cbm_of(fitted)).counters}
    assert any(each.above for each in combinations) and any(each.equal for each in combinations)
    assert max(len(each.columns) for each in combinations) > 2
    for content in (cbm_of(fitted), json_of(fitted)):
        assert_same(read(content), fitted)


@pytest.mark.parametrize(
    ("trainable", "other"), [("Counter", "FeatureFreq"), ("BinarizedTargetMeanValue", "FloatTargetMeanValue")]
)
def test_the_counters_that_only_a_gpu_trains(trainable, other, tmp_path):
    text = json_of(trained(simple_ctr=[trainable], combinations_ctr=[trainable])).decode()
    (tmp_path / "model.json").write_text(text.replace(f'"{trainable}', f'"{other}'))
    fitted = catboost.CatBoostClassifier().load_model(str(tmp_path / "model.json"), "json")
    assert {each.table.kind.name for each in cbm.parse(cbm_of(fitted)).counters} == {other}
    assert_same(read_fitted(fitted), fitted)
    assert_same(tensorwood.load(tmp_path / "model.json"), fitted)


def test_catboost_is_no_reference_for_json_that_it_misreads():
    fitted = trained("RMSE", simple_ctr=["BinarizedTargetMeanValue:TargetBorderCount=3"])
    assert_same(model := read(json_of(fitted)), fitted)
    report = tensorwood.verify(model, tensorwood.convert(model), device="cpu")
    assert report.equivalent and not report.independent
    assert "misreads mean counters" in report.not_tested[0]


@pytest.mark.parametrize("parameters", [{"loss": "MultiRMSE"}, {"loss": "RMSE", "simple_ctr": COUNTERS[3]}])
def test_json_that_has_lost_tables_is_refused(parameters):
    with pytest.raises(ModelError, match=r"JSON keeps only one.*model\.cbm"):
        read(json_of(trained(**parameters)))


def test_categories_that_occur_only_inside_keys():
    """With the rarer entries dropped, a column's own table does not list all that a pair's table holds."""
    fitted = trained("RMSE", ctr_leaf_count_limit=3, max_ctr_complexity=2, model_size_reg=0, iterations=40)
    saved, model = cbm.parse(cbm_of(fitted)), read_fitted(fitted)
    assert max(len(each.table.keys) for each in saved.counters) == 3
    assert len({*map(category_hash, CATEGORIES["city"])} & {*model.columns[1].feature.hashes}) > 3
    assert_same(model, fitted)


@pytest.mark.parametrize("bits", [0, 2])
def test_a_pair_is_solved_with_neither_column_known(bits):
    rng, pair = np.random.default_rng(0), Combination((0, 1), ((2, 0.5),) * bits, ())
    entries = np.column_stack([rng.integers(-(2**31), 2**31, (3000, 2)), rng.integers(2**bits, size=3000)])
    entries[:2, :2] = [[-(2**31), 2**31 - 1], [2**31 - 1, 2**31 - 1]]
    keys = {pair: keys_of(pair, entries)}
    found = KeySolver(keys, keys).entries[pair]
    assert {*map(tuple, entries)} <= {*map(tuple, found)}
    assert np.isin(keys_of(pair, found), keys[pair]).all()


def test_keys_that_cannot_be_solved_are_refused(fitted):
    document = json.loads(json_of(fitted))
    for name, table in document["ctr_data"].items():
        if name.count("cat_feature_value") > 2:
            keys = slice(None, None, table["hash_stride"])
            table["hash_map"][keys] = [str(int(key) * 3**30 % 2**64) for key in table["hash_map"][keys]]
    with pytest.raises(ModelError, match="does not show which categories"):
        read(json.dumps(document).encode())


def test_a_sum_of_models_and_a_column_that_no_split_reads():
    parts = [trained("RMSE", *people(200, seed), ignored_features=["sex"]) for seed in (3, 4)]
    model = read_fitted(total := catboost.sum_models(parts))
    assert model.columns[4].feature.hashes == ()
    assert_same(model, total)
    assert tensorwood.verify(model, tensorwood.convert(model), ROWS, device="cpu").independent


def test_whatever_is_no_code_counts_as_unseen(fitted):
    model = read_fitted(fitted)
    rows = np.tile(np.float32([30, 0, 1, 2, 0, 1, 0.5]), (7, 1))
    rows[:, 1] = [len(model.columns[1].feature.hashes), -1, 0.5, 1e9, np.nan, np.inf, -np.inf]
    outputs = run_on_cpu(tensorwood.convert(model).graph, {"features": rows})["probabilities"]
    assert (outputs == outputs[0]).all()


def test_a_table_lends_its_names_to_the_converted_file(fitted):
    def cities(**options):
        return set(
            metadata.read(tensorwood.convert(read_fitted(fitted), **options).graph).features[1].categories
        )

    assert cities(data=ROWS) == set(CATEGORIES["city"])
    assert all(name.startswith("#") for name in cities())


def test_splits_are_shown_in_words(fitted):
    frame, signal = people(600)
    pool = catboost.Pool(frame, signal, cat_features=list(CATEGORIES))
    (ensemble,) = read(json_of(fitted, pool=pool)).ensembles
    splits = np.flatnonzero(~ensemble.forest.is_leaf)
    words = "\n".join({split_text(ensemble.forest, ensemble.features, node) for node in splits})
    assert "mean target by city and job" in words and "Zürich" in words and "#" not in words
    assert len({feature.name for feature in ensemble.features}) == len(ensemble.features)


def changed(conversion, table, change):
    graph = onnx.ModelProto.FromString(conversion.graph.SerializeToString())
    tensor = next(each for each in graph.graph.initializer if each.name == table)
    tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor).copy()), table))
    return replace(conversion, graph=graph)


def test_one_wrong_entry_of_a_large_table_fails_verification():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(300, size=1500) for name in ("shop", "item")})
    frame = frame.sample(6000, replace=True, random_state=0)
    model = read_fitted(trained("RMSE", frame, (frame["shop"] * frame["item"] % 7).to_numpy(), iterations=6))
    conversion = tensorwood.convert(model)

    def flipped(values):
        values[values.argmax()] = values.min()
        return values

    def shifted(codes):
        codes[700] += 0.5
        return codes

    assert tensorwood.verify(model, conversion, device="cpu").equivalent
    for table, change in (("host/values", flipped), ("host/codes", shifted)):
        assert not tensorwood.verify(model, changed(conversion, table, change), device="cpu").equivalent


@pytest.mark.parametrize(("field", "words"), [("hashes", "other hashes"), ("categories", "another category")])
def test_a_wrong_code_in_the_metadata_fails_verification(fitted, field, words):
    model = read_fitted(fitted)
    conversion = tensorwood.convert(model)
    record = metadata.read(conversion.graph)
    age, city, *others = record.features
    names = sorted(CATEGORIES["city"], key=category_hash)
    first, second, *rest = names if field == "categories" else city.hashes
    wrong = replace(city, **{field: (second, first, *rest)})
    metadata.write(conversion.graph, replace(record, features=(age, wrong, *others)))
    report = tensorwood.verify(model, conversion, device="cpu")
    assert not report.equivalent and words in " ".join(report.problems)


def unfitted(**parameters):
    return catboost.CatBoostClassifier(8, depth=4, cat_features=tuple(CATEGORIES), **QUIET | parameters)


def scaled():
    step = ColumnTransformer([("s", StandardScaler(), ["income", "age"])], remainder="passthrough")
    return step.set_params(verbose_feature_names_out=False).set_output(transform="pandas")


@pytest.mark.parametrize(
    "estimator",
    [
        unfitted(max_ctr_complexity=3, model_size_reg=0),
        make_pipeline(scaled(), unfitted(max_ctr_complexity=3, model_size_reg=0)),
        CalibratedClassifierCV(unfitted(max_ctr_complexity=3, model_size_reg=0), cv=2, ensemble=False),
    ],
    ids=["alone", "pipeline", "calibrated"],
)
@pytest.mark.parametrize("trusted", [False, True])
def test_pickles(estimator, trusted):
    frame, signal = people(300)
    model = read(
        pickle.dumps(estimator.fit(frame, (signal > 5).astype(int))),
        options=ModelOptions(trust_pickle=trusted),
    )
    assert any(lookup.above for lookup in model.lookups)
    np.testing.assert_allclose(scores(model), estimator.predict_proba(ROWS), rtol=1e-9)
    report = tensorwood.verify(model, tensorwood.convert(model), ROWS, device="cpu")
    assert report.equivalent, report.verdict


def test_categories_that_a_pipeline_changes_are_refused():
    frame, signal = people(300)
    coded = make_pipeline(OrdinalEncoder(dtype=int), unfitted().set_params(cat_features=[0, 1]))
    with pytest.raises(ModelError, match="must reach it as they are"):
        read(pickle.dumps(coded.fit(frame[["city", "job"]], signal > 5)))


@pytest.mark.parametrize("device", ["webgpu", "openvino"])
def test_the_look_ups_stay_on_the_device(device):
    model = read_fitted(fitted := trained("RMSE", iterations=5, depth=6, model_size_reg=0))
    assert model.ensembles[0].derived
    conversion, feeds = tensorwood.convert(model), match(table_of(ROWS), model).feeds
    with Session(conversion.graph, webgpu() if device == "webgpu" else choose(device)) as session:
        np.testing.assert_allclose(session.run(feeds)["prediction"], scores_of(fitted, ROWS), rtol=1e-5)
        assert not session.placement(feeds).elsewhere
    assert {node.op_type for node in conversion.graph.graph.node} <= KERNELS.keys()
