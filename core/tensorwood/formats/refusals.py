"""Files that hold no usable model: what each one is, and the line of code that writes a usable file."""

import re
from typing import Any, NoReturn

from tensorwood.base.errors import ConsentError, ModelError

XGBOOST_EXPORT = 'booster.save_model("model.json")'
LIGHTGBM_EXPORT = 'booster.save_model("model.txt")'
CATBOOST_EXPORT = 'model.save_model("model.json", format="json")'
SKLEARN_EXPORT = 'skops.io.dump(model, "model.skops")'
ANY_EXPORT = f"{XGBOOST_EXPORT} in XGBoost or {CATBOOST_EXPORT} in CatBoost"

_SUPPORTED = (
    "Tensorwood opens ONNX, XGBoost (JSON, UBJSON), LightGBM (text), CatBoost (JSON, cbm) "
    "and scikit-learn (skops, pickle) models."
)
_TABLE = (
    "This looks like a table of data, not a model. Open the model first, and then this file as its data "
    "(on the command line, after --data)."
)
_ARCHIVE = "This is an archive, not a model. Unpack it, and open the model file inside."
_XGBOOST_DUMP = (
    "This is an XGBoost dump, from dump_model() or get_dump(). It lacks the objective and the base score, "
    f"so no prediction can be made from it. Save the model with {XGBOOST_EXPORT}"
)

# A header of 136 bytes, then the objective and the booster, each after its length.
_LEGACY_XGBOOST = re.compile(
    rb"binf|bs64\t|CONFIG-offset:|(?s:.{136})[\x01-\x40]\0{7}[\w:]+[\x04-\x08]\0{7}(?:gbtree|dart|gblinear)"
)
_BINARY_KINDS = {
    rb"PAR1|\x93NUMPY|\xd0\xcf\x11\xe0|ARROW1": _TABLE,
    rb"\x1f\x8b|BZh|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|(?s:.{257})ustar": _ARCHIVE,
    rb"(?s:.{4})ORTM": "This is onnxruntime's own .ort format. Open the .onnx file that it was made from.",
}
_TEXT_KINDS = {
    rb"booster\[\d+\]:|0:(?:\[|leaf=)": _XGBOOST_DUMP,
    rb"version https://git-lfs": (
        "This is a Git LFS pointer, not the model itself. Run `git lfs pull` to fetch the real file."
    ),
    rb"(?i:<!doctype html|<html)": (
        "This is a web page, not a model. Download the file itself, by the page's Raw or Download link."
    ),
    rb"<(?s:.*)<PMML|<PMML": f"This is a PMML file. Save the model from the library that trained it. {_SUPPORTED}",
    # Two lines with the same separator, or a column of numbers.
    rb"(?:[^\0\n]*\n){0,9}?(?:[^\0\n]*([,;\t|])[^\0\n]*\n[^\0\n]*\1|(?:[-+.\deE]+\n){2})": _TABLE,
}


def damaged(library: str, fault: str, export: str) -> ModelError:
    return ModelError(
        f"The {library} file is cut off or damaged: {fault}. Copy it again, or save the model again with {export}"
    )


def refuse_legacy_xgboost(content: bytes) -> None:
    if _LEGACY_XGBOOST.match(content):
        raise ModelError(
            "This is XGBoost's legacy binary format, which XGBoost itself stopped reading in 3.1. With "
            'XGBoost 3.0 or older, run xgboost.Booster(model_file="old.model").save_model("model.json")'
        )


def refuse_pickle() -> NoReturn:
    raise ConsentError(
        "This is a pickle, and opening a pickle runs whatever code its author put in it. If you trust where "
        f"it came from, open it with --trust-pickle. Otherwise ask for a safe file: {SKLEARN_EXPORT}, "
        "or the booster's own save_model()."
    )


def refuse_zip(names: list[str]) -> NoReturn:
    is_workbook = "content.xml" in names or any(name.startswith("xl/") for name in names)
    raise ModelError(_TABLE if is_workbook else _ARCHIVE)


def refuse_json(document: Any) -> NoReturn:
    first = document[0] if isinstance(document, list) and document else None
    if isinstance(first, dict | str) and ("nodeid" in first or "leaf" in first):
        raise ModelError(_XGBOOST_DUMP)
    if isinstance(document, dict) and "tree_info" in document:
        raise ModelError(
            "This is a LightGBM dump, from dump_model(), which LightGBM itself cannot load. "
            f"Save the model with {LIGHTGBM_EXPORT}"
        )
    raise ModelError(f"This JSON file is not a model that Tensorwood knows. Save the model with {ANY_EXPORT}")


def refuse_unknown(content: bytes, text: bytes) -> NoReturn:
    """`text` is the start of the file, read as text."""
    for kinds, start in ((_BINARY_KINDS, content), (_TEXT_KINDS, text.lstrip())):
        for pattern, message in kinds.items():
            if re.match(pattern, start):
                raise ModelError(message)
    raise ModelError(f"This file is not a model that Tensorwood knows, or its start is damaged. {_SUPPORTED}")
