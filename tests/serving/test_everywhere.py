"""One raw table by every way of serving, and the serving page. The tests share a real Spark cluster."""

import datetime
import gc
import os
import pickle
import re
import shlex
import shutil
from decimal import Decimal

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest

from tensorwood import DataError, ModelError, Predictor
from tensorwood.cli import main
from tests.formats.test_lightgbm_lineup import tiers, trained
from tests.support.columns import TYPES
from tests.support.commands import RENTS
from tests.support.needs import lacking
from tests.support.served import KINDS, assert_as_library, fitted, raw_table
from tests.support.spark import ROOT, cluster
from tests.support.verifying import libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:.*abroad", "ignore:PySpark does not yet")
PARTITIONS = 9


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        lacking("Spark needs Java")
    with cluster(tmp_path_factory.mktemp("spark")) as session:
        yield session


def on_spark(spark, frame):
    """With its columns reversed, and each region in one partition."""
    table = pa.Table.from_pandas(frame[frame.columns[::-1]], preserve_index=False)
    return spark.createDataFrame(table).repartition(PARTITIONS, "region")


def collected(frame):
    return frame.toArrow().sort_by("id").to_pandas()


def sessions_by_worker(spark):
    def count(batches):
        sessions = sum(type(each).__name__ == "InferenceSession" for each in gc.get_objects())
        return [pa.record_batch({"worker": [os.getpid()], "sessions": [sessions]}) for _ in batches]

    return dict(spark.range(2, numPartitions=2).mapInArrow(count, "worker long, sessions long").collect())


def test_each_executor_keeps_one_session_for_partitions_of_any_kind(spark):
    frame = raw_table("lightgbm")
    given = on_spark(spark, frame).selectExpr(
        "*",
        "spark_partition_id() AS partition",
        "reflect('java.lang.System', 'getProperty', 'user.dir') AS executor",
    )
    before = sessions_by_worker(spark)
    scored = collected(Predictor(fitted("lightgbm")).transform(given))
    assert sessions_by_worker(spark) == {worker: count + 1 for worker, count in before.items()}
    assert_as_library("lightgbm", frame, scored["label"], scored.filter(like="probabilities"))
    pd.testing.assert_frame_equal(scored[frame.columns], frame, check_dtype=False)
    assert len(before) == scored["executor"].nunique() == 2
    assert 1 < scored["partition"].nunique() < PARTITIONS  # So one is empty.
    assert scored.groupby("region")["partition"].nunique().max() == 1
    assert scored[["plan", "ratio"]].isna().any().all()


@pytest.mark.parametrize("kind", KINDS)
def test_all_four_ways_give_the_librarys_predictions(spark, kind, tmp_path):
    frame, live, path = raw_table(kind), fitted(kind), tmp_path / "model"
    if kind == "pipeline":
        path.write_bytes(pickle.dumps(live))
    else:
        getattr(live, "booster_", live).save_model(path)
    raw_table(kind, 1500, 0).to_csv(training := tmp_path / "training.csv", index=False)
    frame.to_parquet(tmp_path / "rows", partition_cols=["region"])
    for command in [
        ["convert", path, "-o", tmp_path / "model.onnx", "--inputs", "columns", "--data", training],
        ["predict", path, "--data", tmp_path / "rows", "-o", tmp_path / "scored.parquet"],
    ]:
        assert main(list(map(str, command))) == 0
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", providers=["CPUExecutionProvider"])
    feeds = {i.name: frame[i.name].to_numpy(TYPES[i.type])[:, None] for i in session.get_inputs()}
    streamed, predictor = pd.read_parquet(tmp_path / "scored.parquet").sort_values("id"), Predictor(path)
    tables = [streamed, predictor.transform(frame), collected(predictor.transform(on_spark(spark, frame)))]
    for label, probabilities in [
        session.run(["label", "probabilities"], feeds),
        *((table["label"], table.filter(like="probabilities")) for table in tables),
    ]:
        # A LightGBM booster's file numbers its classes.
        assert_as_library(kind, frame, live.classes_[label] if kind == "lightgbm" else label, probabilities)


def test_columns_of_any_type_pass_through_and_numbers_may_be_decimals(spark):
    from pyspark.ml.linalg import Vectors

    frame = raw_table("lightgbm", 3, 0).assign(ratio=[0.25, 1.5, 2.0])
    others = {
        "a.b `c`": [1, None],
        "at": datetime.datetime(2020, 3, 29, 2, 30),
        "tags": {"a": 1},
        "vector": Vectors.dense([1, 2]),
        "label": b"\0",
    }
    rows = [row | others | {"ratio": Decimal(row["ratio"])} for row in frame.to_dict("records")]
    given = spark.createDataFrame(rows).coalesce(1)
    with pytest.raises(DataError, match="already has a column “label”"):
        Predictor(fitted("lightgbm")).transform(given.withColumnRenamed("label", "LABEL"))
    result, width = Predictor(fitted("lightgbm")).transform(given, prefix="p_"), len(given.columns)
    assert result.schema.fields[:width] == given.schema.fields
    scored = result.collect()
    assert [repr(row[:width]) for row in scored] == [repr(row[:]) for row in given.collect()]
    assert_as_library("lightgbm", frame, [row.p_label for row in scored], [row[-2:] for row in scored])


def test_a_schema_that_does_not_fit_is_refused_on_the_driver(spark, tmp_path):
    from pyspark.sql import functions

    given, predictor = on_spark(spark, raw_table("pipeline", 5)), Predictor(fitted("pipeline"))
    for frame, message in [
        (given.drop("plan"), "no column “plan”"),
        (given.toDF(*"abcdefgh"), "no column “age”"),
        (given.withColumn("age", given.age.cast("string")), "“age” has the type string.*takes numbers"),
        (given.withColumn("age", functions.current_date()), "“age” has the type date"),
        (given.withColumn("region", given.visits.cast("int")), "“region” has the type int.*“north”"),
        (given.withColumn("region", functions.array("region")), "“region” has the type array<string>"),
    ]:
        with pytest.raises(DataError, match=message):
            predictor.transform(frame)
    with pytest.raises(DataError, match=r"Predictor\.transform"):
        predictor(given)
    frame = tiers([1, 2, 3, 4], [1, 2, 3, 4])
    booster = trained(frame, tmp_path / "model.txt")
    with pytest.warns(UserWarning, match="one batch of rows need not show it"):
        in_doubt = Predictor(booster)
    np.testing.assert_allclose(in_doubt(frame)["prediction"][:, 0], booster.predict(frame), atol=1e-9)
    with pytest.raises(ModelError, match=r"“tier”, “kids”.*category_columns"):
        in_doubt.transform(spark.sql("SELECT 1 AS tier, 2 AS kids"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_every_snippet_of_the_serving_page(spark, tmp_path, monkeypatch):
    for file in (RENTS.model, RENTS.data):
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    # The cluster was started in another folder, which is where it looks for a relative path.
    page = (ROOT / "docs/serving.md").read_text("utf-8")
    page = page.replace('spark.read.csv("rents.csv"', f"spark.read.csv({str(RENTS.data)!r}")
    names = {"__name__": "__main__", "spark": spark}
    for language, snippet in re.findall(r"^```(\w*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(snippet, names)
            continue
        for program, *arguments in map(shlex.split, snippet.splitlines()):
            assert (program, main(arguments)) == ("tensorwood", 0)
    features = names["features"]
    expected = lightgbm.Booster(model_file=RENTS.model).predict(features)
    tables = [names[name] for name in ("scored", "on_polars", "on_processes")]
    tables += [names["on_spark"].toArrow(), pd.read_parquet("scored.parquet")]
    for found in (names["rents"], names["plain"], *(table["prediction"] for table in tables)):
        np.testing.assert_allclose(np.ravel(found), expected, 1e-9)
    np.testing.assert_allclose(names["retrained"][:, 0], names["fitted"].predict(features), 1e-9)
    assert names["report"].equivalent
