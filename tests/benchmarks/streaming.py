"""`tensorwood predict`, end to end: `python -m tests.benchmarks.streaming [time] [memory] [wide]`.

Each figure is of a whole process with its children, imports included. `--keep FOLDER` reuses the files.
"""

import argparse
import gzip
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS, COLUMNS, WORDS, WIDE = 1_000_000, 30, 4, 10_000
KINDS = ("csv", "csv.gz", "jsonl", "parquet", "feather", "folder")
MODELS = ("xgboost.ubj", "lightgbm.txt", "catboost.cbm", "pipeline.joblib", "numbers.ubj", "numbers.cbm")
"""The last two leave the words out, which is where their libraries are quickest."""
PREDICT = [sys.executable, "-c", "import sys; from tensorwood.cli import main; sys.exit(main())", "predict"]


def myself(*arguments):
    return [sys.executable, "-m", "tests.benchmarks.streaming", "--child", *arguments]


def measured(command):
    """CPU seconds and peak MiB. This process imports little, since a child's peak starts from its own."""
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(command, stdout=said, stderr=said)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        said.seek(0)
        assert not process.returncode, said.read().decode()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def frame_of(rows, columns=COLUMNS, words=WORDS):
    """An id, numbers of six digits with one gap in a hundred, and columns of words. Also a target."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(rows)
    numbers = rng.normal(0, 30, (rows, columns - words)).round(4)
    codes = rng.integers(0, 12, (rows, words))
    signal = np.sin(numbers[:, :20] / 30).sum(axis=1) + (codes % 3).sum(axis=1) - words
    numbers[rng.random(numbers.shape) < 0.01] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("n")
    for at in range(words):
        frame[f"word{at}"] = np.array([f"kind {code}" for code in "abcdefghijkl"])[codes[:, at]]
    return pd.concat([pd.Series(np.arange(rows), name="id"), frame], axis=1), signal + rng.normal(
        size=rows
    ) > 0


def make_models(folder):
    import catboost
    import joblib
    import lightgbm
    import xgboost
    from sklearn import compose, ensemble, pipeline, preprocessing

    frame, target = frame_of(20_000)
    frame, target = frame.drop(columns="id"), target.astype(int)
    words = [name for name in frame if name.startswith("word")]
    coded = frame.astype(dict.fromkeys(words, "category"))
    xgboost.XGBClassifier(enable_categorical=True).fit(coded, target).save_model(folder / MODELS[0])
    lightgbm.LGBMClassifier(verbose=-1).fit(coded, target).booster_.save_model(folder / MODELS[1])
    cat = catboost.CatBoostClassifier(300, verbose=0, allow_writing_files=False, cat_features=words)
    cat.fit(frame, target).save_model(str(folder / MODELS[2]))
    numbers = frame.drop(columns=words)
    xgboost.XGBClassifier().fit(numbers, target).save_model(folder / MODELS[4])
    cat = catboost.CatBoostClassifier(verbose=0, allow_writing_files=False)
    cat.fit(numbers, target).save_model(str(folder / MODELS[5]))
    front = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(sparse_output=False), words), remainder=preprocessing.StandardScaler()
    )
    forest = ensemble.RandomForestClassifier(max_depth=10, random_state=0)
    joblib.dump(pipeline.make_pipeline(front, forest).fit(frame, target), folder / MODELS[3])


def make_tables(folder):
    import pyarrow
    import pyarrow.csv

    frame_of(100)[0].to_parquet(folder / "few.parquet")
    for rows in (ROWS // 10, ROWS):
        frame = frame_of(rows)[0]
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), path := folder / f"{rows}.csv", plain)
        (folder / f"{rows}.csv.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
        frame.to_json(folder / f"{rows}.jsonl", orient="records", lines=True)
        frame.to_parquet(folder / f"{rows}.parquet")
        frame.to_parquet(folder / f"{rows}.folder", partition_cols=["word3"])
        frame.to_feather(folder / f"{rows}.feather")


def make_wide(folder):
    import xgboost

    for columns in (COLUMNS, WIDE):
        frame, target = frame_of(100 * WIDE // columns, columns, 0)
        booster = xgboost.XGBRegressor(max_bin=8, colsample_bytree=30 / columns)
        booster.fit(frame[:100].drop(columns="id"), target[:100]).save_model(folder / f"wide{columns}.ubj")
        frame.to_csv(folder / f"wide{columns}.csv", index=False)
        frame.to_parquet(folder / f"wide{columns}.parquet")


def by_pandas(model, table, output):
    """What a user would write: read, score with the model's library, and write the same table."""
    import pandas as pd

    words = {f"word{at}": "category" if model.suffix != ".joblib" else "str" for at in range(WORDS)}
    if ".csv" in table.name:
        frame = pd.read_csv(table, dtype=words)
    elif table.suffix == ".jsonl":
        frame = pd.read_json(table, lines=True).astype(words)
    else:
        frame = (pd.read_feather if table.suffix == ".feather" else pd.read_parquet)(table).astype(words)
    others = {name: frame.pop(name) for name in ("id", *(words if model.stem == "numbers" else ()))}
    if model.suffix == ".ubj":
        import xgboost

        yes = xgboost.Booster(model_file=model).inplace_predict(frame)
    elif model.suffix == ".txt":
        import lightgbm

        yes = lightgbm.Booster(model_file=model).predict(frame)
    elif model.suffix == ".cbm":
        import catboost

        yes = catboost.CatBoostClassifier().load_model(str(model)).predict_proba(frame, thread_count=1)[:, 1]
    else:
        import joblib

        yes = joblib.load(model).predict_proba(frame)[:, 1]
    result = pd.DataFrame(
        others | {"label": (yes > 0.5) * 1, "probabilities_0": 1 - yes, "probabilities_1": yes}
    )
    (result.to_csv if output.suffix == ".csv" else result.to_parquet)(output, index=False)


def agree(ours, theirs):
    import pandas as pd

    read = pd.read_csv if ours.suffix == ".csv" else pd.read_parquet
    pd.testing.assert_frame_equal(
        read(ours), read(theirs), check_dtype=False, check_categorical=False, rtol=0, atol=1e-5
    )


def predict(folder, model, table):
    output = folder / f"ours{os.getpid()}.{'csv' if '.csv' in table or '.jsonl' in table else 'parquet'}"
    return output, *measured([*PREDICT, folder / model, "--data", folder / table, "-o", output])


def time_against_pandas(folder, only):
    cases = [(model, kind) for model in MODELS for kind in ("csv", "parquet")]
    for model, kind in cases + [(MODELS[0], kind) for kind in KINDS if kind not in ("csv", "parquet")]:
        if not re.search(only, f"{model}, {kind}"):
            continue
        output, ours, _ = predict(folder, model, table := f"{ROWS}.{kind}")
        other = output.with_stem(f"not {output.stem}")
        theirs, _ = measured(myself("by_pandas", folder / model, folder / table, other))
        measured(myself("agree", output, other))
        print(f"{model}, {kind}: {ours:.1f} s of CPU against {theirs:.1f} s: {ours / theirs:.2f}", flush=True)


def memory(folder):
    for kind in KINDS:
        few, many = (predict(folder, MODELS[0], f"{rows}.{kind}")[2] for rows in (ROWS // 10, ROWS))
        print(
            f"{kind}: {few:.0f} MiB, and {many:.0f} for ten times the rows: {many / few - 1:+.0%}", flush=True
        )


def wide(folder):
    for kind in ("csv", "parquet"):
        usual, broad = (
            min(predict(folder, f"wide{count}.ubj", f"wide{count}.{kind}")[1] for _ in range(3))
            for count in (COLUMNS, WIDE)
        )
        print(f"{kind}: {broad:.2f} s of CPU for {WIDE:,} columns against {usual:.2f} s: {broad / usual:.2f}")


def main():
    parts = {
        "time": lambda folder: time_against_pandas(folder, arguments.only),
        "memory": memory,
        "wide": wide,
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--only", default="", help="time only the cases that match this expression")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        globals()[arguments.child[0]](*map(Path, arguments.child[1:]))
        return
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as name:
        (folder := arguments.keep or Path(name)).mkdir(exist_ok=True)
        # As when installed, neither side compiles its modules anew.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "compiled")
        for step in () if any(folder.iterdir()) else ("make_models", "make_tables", "make_wide"):
            measured(myself(step, folder))
        for model in MODELS:
            measured(myself("by_pandas", folder / model, folder / "few.parquet", folder / "theirs.csv"))
        predict(folder, MODELS[2], f"{ROWS // 10}.parquet")
        for part in arguments.parts:
            parts[part](folder)


if __name__ == "__main__":
    main()
