"""Files that hold no usable model: what each one is, and the line of code that writes a usable file."""

from typing import Any

from tensorwood.base.errors import ModelError
from tensorwood.formats.recognise import Kind

XGBOOST_EXPORT = 'booster.save_model("model.json")'
LIGHTGBM_EXPORT = 'booster.save_model("model.txt")'
CATBOOST_EXPORT = 'model.save_model("model.cbm")'
SKLEARN_EXPORT = 'skops.io.dump(model, "model.skops")'
PICKLE_EXPORT = 'joblib.dump(model, "model.joblib")'
ANY_EXPORT = f"{XGBOOST_EXPORT} in XGBoost or {CATBOOST_EXPORT} in CatBoost"

_SUPPORTED = (
    "Tensorwood opens ONNX, XGBoost (JSON, UBJSON, binary), LightGBM (text), CatBoost (JSON, cbm) "
    "and scikit-learn (pickle, joblib, skops) models."
)
SPARK = f"This is a Spark ML model, which only Spark reads. {_SUPPORTED}"
MOJO = f"This is an H2O MOJO, which only H2O reads. {_SUPPORTED}"
PYFUNC = (
    "This MLflow model predicts with Python code of its own (python_model.pkl), which Tensorwood does not "
    "run. To see its trees without that code, open the model file in its artifacts folder."
)
_MESSAGES = {
    Kind.XGBOOST_DUMP: (
        "This is an XGBoost dump, from dump_model() or get_dump(). It lacks the objective and the base "
        f"score, so no prediction can be made from it. Save the model with {XGBOOST_EXPORT}"
    ),
    Kind.ORT: "This is onnxruntime's own .ort format. Open the .onnx file that it was made from.",
    Kind.PMML: f"This is a PMML file. Save the model from the library that trained it. {_SUPPORTED}",
    Kind.TABLE: (
        "This looks like a table of data, not a model. Open the model first, and then this file as its "
        "data (on the command line, after --data)."
    ),
    Kind.OTHER_ARCHIVE: "This is a 7z, RAR or Zstandard archive. Unpack it, and open the model file inside.",
    Kind.R_OBJECT: (
        "This is an object saved by R (.rds or .RData), which only R reads. If it is an XGBoost or LightGBM "
        "model, save it from R as that library's own file, and open that."
    ),
    Kind.BROKEN_ZIP: (
        "This is a zip archive that is cut off or damaged. Copy it again or, for scikit-learn, save the "
        f"model again with {SKLEARN_EXPORT}"
    ),
    Kind.LFS_POINTER: "This is a Git LFS pointer, not the model. Run `git lfs pull` to fetch the real file.",
    Kind.OWN_PAGE: (
        "This is a report that Tensorwood wrote, to be read in a web browser. It holds no model. A "
        "verification report opens in Tensorwood too if it is saved as JSON."
    ),
    Kind.WEB_PAGE: "This is a web page, not a model. Fetch the file by the page's Raw or Download link.",
    Kind.UNKNOWN: f"This file is not a model that Tensorwood knows, or its start is damaged. {_SUPPORTED}",
}


def damaged(library: str, fault: str, export: str) -> ModelError:
    return ModelError(
        f"The {library} file is cut off or damaged: {fault}. "
        f"Copy it again, or save the model again with {export}"
    )


def check(kind: Kind) -> None:
    """Refuse every kind of file that no reader should be given."""
    if kind in _MESSAGES:
        raise ModelError(_MESSAGES[kind])


def unknown_json(document: Any) -> ModelError:
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict | str) and ("nodeid" in first or "leaf" in first):
        return ModelError(_MESSAGES[Kind.XGBOOST_DUMP])
    if isinstance(document, dict) and "tree_info" in document:
        return ModelError(
            "This is a LightGBM dump, from dump_model(), which LightGBM itself cannot load. "
            f"Save the model with {LIGHTGBM_EXPORT}"
        )
    return ModelError(f"This JSON is not a model that Tensorwood knows. Save the model with {ANY_EXPORT}")
