"""What is fuzzed: for each parser, small valid files and a mutation that knows the file's grammar.

A target passes when the file is refused with a `ModelError`, or opens as a model that can score rows.
"""

import contextlib
import io
import itertools
import pickle
import pickletools
import re
import struct
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import read
from tensorwood.model.evaluate import evaluate
from tests.fuzz import seeds
from tests.support.archives import zipped

INTEGERS = [0, 1, 2, 3, -1, -2, 7, 255, 2**24, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 0.5, -0.5, 1e-45, 3.4e38, -3.4e38, float("inf"), float("-inf"), float("nan")]
_WORDS = [b"NaN", b"Infinity", b"nan", b"inf", b"1e999", b"1e308", b"0.5", b"9" * 30, b"9" * 5000, b""]
_VALUES = [
    b"null",
    b"true",
    b"[]",
    b"{}",
    b"[[1]]",
    b"[{}]",
    b'""',
    b'"x"',
    b'"\\ud800"',
    b'["a"]',
    b"[null]",
]
_NAMES = [
    "",
    "x",
    "y",
    "LEAF",
    "BRANCH_EQ",
    "BRANCH_MEMBER",
    "SOFTMAX",
    "MAX",
    "base_values",
    "TreeEnsemble",
    "If",
]
_NUMBER = rb"-?\d[\d.eE+-]*"
_JSON_VALUE = rb'(?<=:)\s*(?:"[^"]*"|\[[^][]*\]|\{[^{}]*\}|[\w.+-]+)'


def open_or_refuse(content):
    """The model, or None if it was refused. Anything else that is raised, or warned of, is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            model = read(content)
        except ModelError as refusal:
            assert str(refusal).encode()
            return None
    for ensemble in model.ensembles:
        forest = ensemble.forest
        assert len(ensemble.features) == forest.n_features
        names = [
            name for feature in ensemble.features[:50] for name in (feature.name, *(feature.categories or ()))
        ]
        classes = forest.head.labels.table.tolist() if forest.head.labels else []
        assert " ".join(map(str, [*model.facts.values(), *model.warnings, *names, *classes, "."])).encode()
        with np.errstate(all="ignore"):
            scores = evaluate(forest, np.repeat([[0.0], [2.0], [np.nan]], forest.n_features, axis=1)).scores
        assert len(scores) == 3
    return model


def mutate_bytes(content, random):
    at = random.randrange(len(content) + 1)
    end = at + random.choice([1, 1, 2, 4, 8, 40])
    middle = random.choice([b"", content[at:end] * 2, random.randbytes(end - at), random.randbytes(1)])
    return content[:at] + middle + content[end:]


def _replace(content, pattern, choices, random):
    if not (found := list(re.finditer(pattern, content))):
        return content
    old, other = random.choice(found), random.choice(found)
    return content[: old.start()] + random.choice([*choices, *[other[0]] * 3]) + content[old.end() :]


def _mutate_number(content, random):
    return _replace(content, _NUMBER, [b"%d" % number for number in INTEGERS] + _WORDS, random)


def mutate_json(content, random):
    if (roll := random.random()) < 0.5:
        return _mutate_number(content, random)
    if roll < 0.85:
        return _replace(content, _JSON_VALUE, _VALUES, random)
    return _replace(content, rb'"\w+"(?=:)', [b'"gone"'], random)


def mutate_lines(content, random):
    if (roll := random.random()) < 0.7:
        return _mutate_number(content, random)
    if roll < 0.85:
        return _replace(content, rb"(?<==)[^\n]*", _WORDS, random)
    return _replace(content, rb"[^\n]+\n", [b"", b"average_output\n", b"is_linear=1\n"], random)


def mutate_ubjson(content, random):
    if (roll := random.random()) < 0.3:
        return _replace(content, rb"(?s)#L.{8}", [b"#L" + struct.pack(">q", n) for n in INTEGERS], random)
    if roll < 0.45:
        return _replace(content, rb"\$.", [b"$%c" % marker for marker in b"iUIlLdDZTSN[{"], random)
    if roll < 0.6:
        texts = [b"%d" % number for number in INTEGERS]
        return _replace(content, rb"SL\0{7}\x01.", [b"Si%c%s" % (len(text), text) for text in texts], random)
    words = [struct.pack(">I", n % 2**32) for n in INTEGERS] + [struct.pack(">f", x) for x in FLOATS]
    if not (arrays := list(re.finditer(rb"(?s)\$[ld]#L.{8}", content))):
        return content
    at = random.choice(arrays).end() + 4 * random.randrange(7)
    return content[:at] + random.choice(words) + content[at + 4 :]


def mutate_pickle(content, random):
    """Change one instruction, or a word in an array. Arrays that joblib wrote end the listing early."""
    starts = []
    with contextlib.suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        starts.extend(at for _, _, at in pickletools.genops(content))
    if (roll := random.random()) < 0.35 or len(starts) < 3:
        at = random.randrange(len(content) + 1)
        word = random.choice(
            [struct.pack("<q", random.choice(INTEGERS)), struct.pack("<d", random.choice(FLOATS))]
        )
        word = word[: random.choice([1, 4, 8, 8])]
        return content[:at] + word + content[at + len(word) :]
    spans = list(itertools.pairwise(starts))
    start, end = random.choice(spans)
    if roll < 0.45:
        return content[:start] + content[slice(*random.choice(spans))] + content[end:]
    value = random.choice([*INTEGERS, *FLOATS, None, True, "", "zero", b"", (), 10**400])
    pushed = random.choice([pickle.dumps(value, 2)[2:-1], b"]", b"}", b"h%c" % random.randrange(256)])
    # The value that was just made is swapped for another, so the rest of the pickle still fits.
    return content[:end] + pickle.POP + pushed + content[end:]


def mutate_zip(content, random):
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        members["schema.json"] = mutate_json(members["schema.json"], random)
    except Exception:
        return mutate_bytes(content, random)
    if random.random() < 0.3:
        name = random.choice(list(members))
        members[name] = mutate_bytes(members[name], random)
    return zipped(members)


def mutate_words(content, random):
    """Change one of the 32-bit fields that are in use."""
    start = random.choice([at for at in range(len(content) - 4) if content[at]])
    word = (random.choice(INTEGERS) % 2**32).to_bytes(4, "little")
    word = random.choice([word, np.array(random.choice(FLOATS), "<f4").tobytes()])
    return content[:start] + word + content[start + 4 :]


def mutate_onnx(content, random):
    """Change one field, most often of an attribute or of a tensor in one."""
    try:
        graph = onnx.load_from_string(content)
    except DecodeError:
        return content
    messages = list(_messages(graph))
    tables = [each for each in messages if isinstance(each, onnx.AttributeProto | onnx.TensorProto)]
    message = random.choice(tables if tables and random.random() < 0.7 else messages)
    present = [field for field, _ in message.ListFields()]
    field = random.choice(present if present and random.random() < 0.9 else list(message.DESCRIPTOR.fields))
    with contextlib.suppress(TypeError, ValueError):  # The new value may not fit the field.
        _mutate_field(message, field, random)
    return graph.SerializeToString()


def _messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                yield from _messages(inner)


def _mutate_field(message, field, random):
    old = getattr(message, field.name)
    choices = {field.TYPE_STRING: _NAMES, field.TYPE_FLOAT: FLOATS, field.TYPE_DOUBLE: FLOATS}
    new = random.choice(choices.get(field.type, INTEGERS))
    if field.type == field.TYPE_BYTES:
        word = random.choice(_NAMES).encode()
        new = random.choice([word, b"\xff", word if field.is_repeated else mutate_bytes(old, random)])
    if (roll := random.random()) < 0.15 or (field.message_type and not field.is_repeated):
        message.ClearField(field.name)
    elif not field.is_repeated:
        setattr(message, field.name, new)
    elif old and roll < 0.3:
        del old[random.randrange(len(old))]
    elif old and not field.message_type and roll < 0.9:
        old[random.randrange(len(old))] = random.choice([new, random.choice(old)])
    else:
        old.append(random.choice(old) if old else new)


@dataclass(frozen=True)
class Target:
    seeds: Callable
    mutate: Callable


TARGETS = {
    "pickle": Target(seeds.pickle_files, mutate_pickle),
    "skops": Target(seeds.skops_files, mutate_zip),
    "archive": Target(seeds.archive_files, mutate_bytes),
    "ubjson": Target(lambda: seeds.xgboost_files("ubj"), mutate_ubjson),
    "xgboost-binary": Target(seeds.legacy_xgboost_files, mutate_words),
    "xgboost-json": Target(lambda: seeds.xgboost_files("json"), mutate_json),
    "lightgbm-text": Target(seeds.lightgbm_files, mutate_lines),
    "catboost-json": Target(seeds.catboost_files, mutate_json),
    "cbm": Target(seeds.cbm_files, mutate_words),
    "onnx-attributes": Target(seeds.onnx_files, mutate_onnx),
    "onnx-pipelines": Target(seeds.onnx_pipelines, mutate_onnx),
}
