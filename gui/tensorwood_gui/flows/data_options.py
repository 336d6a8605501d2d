"""The form that asks for what the files themselves leave open."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tensorwood.data.options import TableOptions
from tensorwood.formats.offset import booster_of
from tensorwood.formats.options import missing_number, offset_names
from tensorwood.model.features import feature_name
from tensorwood.model.lineup import open_lists, question
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import listed
from tensorwood.verification.compare.column import column_names
from tensorwood_gui.flows.asking import Asker, Field, Form
from tensorwood_gui.loading import LoadOptions

_DETECT = "detect"
_ENCODINGS = (
    _DETECT,
    "utf-8",
    "utf-16",
    "cp1252",
    "cp1250",
    "cp1251",
    "shift_jis",
    "gb18030",
    "big5",
    "euc-kr",
)
_SEPARATORS = {_DETECT: None, "comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "|": "|"}


def ask_data_options(
    ask: Asker, model: Model, table: Path | None, now: LoadOptions, chosen: Callable[[LoadOptions], None]
) -> None:
    def given(
        encoding: str = "",
        separator: str = "",
        keep_empty_rows: bool = False,
        aside: str = "",
        category_columns: tuple[str, ...] = (),
        offset: str = "",
        missing: str = "",
    ) -> None:
        options = TableOptions(
            None if encoding in ("", _DETECT) else encoding,
            _SEPARATORS.get(separator or _DETECT, separator),
            keep_empty_rows,
        )
        names = tuple(column_names(aside)) if aside else ()
        left_out = replace(now, offset=offset_names(offset or None), missing=missing_number(missing or None))
        chosen(replace(left_out, table=options, aside=names, category_columns=category_columns))

    fields = model_fields(model, now)
    if table is not None:
        fields |= _table_fields(model, now)
    read = table or model.path
    detail = f"{read.name if read else 'The model'} is read again with these. Other files are not affected."
    ask.form(Form("Data options", detail, fields, "Read again"), given)


def model_fields(model: Model, now: LoadOptions) -> dict[str, Field]:
    """Empty for a model whose file leaves nothing open."""
    fields = _category_fields(model, now)
    if booster_of(model):
        several = " Name one for each class or target, separated by commas."
        hint = "The column that was base_margin, init_score or baseline in training, such as log(exposure)."
        hint += several if model.ensembles[0].forest.n_outputs > 1 else ""
        fields["offset"] = Field("Offset column", ",".join(now.offset), hint)
    if model.format is Format.XGBOOST and (model.missing is None or now.missing is not None):
        hint = "The number that was given as missing= in training; 0 if the model was trained on sparse data."
        value = "" if now.missing is None else repr(now.missing).removesuffix(".0")
        fields["missing"] = Field("Missing value", value, hint)
    return fields


def _category_fields(model: Model, now: LoadOptions) -> dict[str, Field]:
    features = tuple(feature for given in model.inputs for feature in given.features)
    doubts = [question(features, *each) for each in open_lists(features).items()]
    if not (doubts or now.category_columns):
        return {}
    names = [feature_name(features, at) for at, feature in enumerate(features) if feature.doubt or not doubts]
    hint = "Tick those that had pandas' type category in training."
    if doubts:
        hint = f"{listed(doubts, joint='. ', most=2)}. {hint}"
    return {"category_columns": Field("Category columns", now.category_columns, hint, names)}


def _table_fields(model: Model, now: LoadOptions) -> dict[str, Field]:
    table = now.table
    separator = next((word for word, mark in _SEPARATORS.items() if mark == table.separator), table.separator)
    fields = {
        "encoding": Field(
            "Encoding",
            table.encoding or _DETECT,
            "Of a text file. cp1252 is Western, and cp1251 Cyrillic.",
            _ENCODINGS,
        ),
        "separator": Field(
            "Separator",
            separator or _DETECT,
            "Between a text file's cells. Any other character can be typed.",
            list(_SEPARATORS),
        ),
        "keep_empty_rows": Field(
            "Keep empty rows",
            table.keep_empty_rows,
            "Score them as missing values, instead of skipping them.",
        ),
    }
    if any(not feature.name for given in model.inputs for feature in given.features):
        hint = (
            "This model's features have no names, and are matched by position. Name the other "
            "columns, such as a target, separated by commas."
        )
        fields["aside"] = Field("Not features", ",".join(now.aside), hint)
    return fields
