"""`--inputs columns`: which models can take their raw columns exactly, and what their users must know."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tensorwood.base.errors import TensorwoodError
from tensorwood.graph.column_inputs import GAPS, ColumnInput
from tensorwood.model.columns import TEXT
from tensorwood.model.features import Feature, feature_name
from tensorwood.model.hashed import unnamed
from tensorwood.model.lineup import REMEDY, Features, has_words, open_lists, question, settled
from tensorwood.model.model import FEATURES, Model
from tensorwood.model.phrases import counted, listed, quoted

_INSTEAD = "convert without --inputs columns, and score with `tensorwood predict` or tensorwood.Predictor"


def column_features(model: Model) -> Features:
    """What each input will hold; nothing for an ONNX source, which keeps its own. Refuses what is inexact."""
    if model.drop_in:
        if wide := [given for given in model.inputs if len(given.features) != 1]:
            raise TensorwoodError(
                f"A converted ONNX model keeps the inputs of its source, and {quoted(wide[0].name)} holds "
                f"{counted(len(wide[0].features), 'column')}. Convert the library's own file, or {_INSTEAD}."
            )
        return ()
    features = _without_doubt(model.inputs[0].features)
    if fault := next(_faults(features), None):
        raise TensorwoodError(fault)
    return features


def _without_doubt(features: Features) -> Features:
    """A guess about words cannot go wrong in silence: text would meet an input of numbers."""
    chosen = {}
    for each, columns in open_lists(features).items():
        doubts = {at: doubt for at in columns if (doubt := features[at].doubt)}
        likely = [at for at, doubt in doubts.items() if each.position not in doubt.far_fetched]
        if not (has_words(each) and len(likely) == 1 and features[likely[0]].categories == each.categories):
            raise TensorwoodError(f"{question(features, each, columns)}, so no graph can code them. {REMEDY}")
        chosen[likely[0]] = each
    return settled(features, chosen)


def _faults(features: Features) -> Iterator[str]:
    if twice := _repeated([each.name for each in features if each.name]):
        yield f"The model has two columns named {quoted(twice[0])}. Train with other names, or {_INSTEAD}."
    if [each.name for each in features] == [FEATURES] and features[0].is_categorical:
        yield f"A lone input of categories cannot be named {quoted(FEATURES)}. Rename it, or {_INSTEAD}."
    if nameless := {
        feature_name(features, at): n for at, each in enumerate(features) if (n := unnamed(each))
    }:
        yield (
            f"CatBoost's file knows {counted(sum(nameless.values()), 'category', 'categories')} of "
            f"{listed(nameless, quoted)} only by hash, and an ONNX graph cannot hash text. Give a table that "
            f"holds every category, such as the training table (--data), or {_INSTEAD}."
        )
    for at, feature in enumerate(features):
        if cause := _unspellable(feature):
            yield f"The categories of {quoted(feature_name(features, at))} {cause}, or {_INSTEAD}."


def _unspellable(feature: Feature) -> str:
    """Why no table of text can stand for its categories, and a remedy."""
    if feature.dates:
        return "are dates, which can be written in more ways than a graph can list. Train on their text"
    if feature.cut:
        return "were cut short when XGBoost saved them. Train and save the model with XGBoost 3.4 or later"
    names = [str(each) for each in feature.categories or ()]
    if twice := _repeated(names):
        return f"hold {quoted(twice[0])} both as a number and as text. Train on one type"
    if any(name.encode(errors="replace").decode() != name for name in names):
        return "hold bytes that are no Unicode text. Train on text"
    return ""


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def column_warnings(columns: Sequence[ColumnInput]) -> Iterator[str]:
    if nameless := [each.name for each in columns if not each.feature.name]:
        yield f"The model names no columns, so the inputs are {listed(nameless, most=3)}, in its order."
    for each in columns:
        if each.feature.name and each.name != each.feature.name:
            yield (
                f"The graph already has a value named {quoted(each.feature.name)}, so that column's input is "
                f"{quoted(each.name)}."
            )
        if taken := mistaken_gaps(each):
            yield (
                f"{quoted(each.name)} has the category {quoted(taken[0])}, which is also how a missing value "
                f"may reach the graph. Give a missing value in that column as the text {each.gap!r}."
            )


def mistaken_gaps(column: ColumnInput) -> list[str]:
    """The usual spellings of a missing value that are categories of a column that can have gaps."""
    if column.dtype != TEXT or column.feature.required:
        return []
    return [text for text in GAPS if column.codes[text] >= 0]
