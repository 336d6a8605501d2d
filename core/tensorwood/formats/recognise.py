"""What kind of file this is, judged by its content alone."""

import enum
import json
import re
import zipfile
from itertools import pairwise
from typing import BinaryIO

from tensorwood.formats.compression import unpacked_start

_START_BYTES = 5 << 20
"""bzip2 and LZ4 unpack nothing until they have a whole block."""
_TEXT_BYTES = 8192


class Kind(enum.Enum):
    ONNX = enum.auto()
    UBJSON = enum.auto()
    JSON = enum.auto()
    LIGHTGBM = enum.auto()
    CBM = enum.auto()
    SKOPS = enum.auto()
    PICKLE = enum.auto()
    LEGACY_XGBOOST = enum.auto()
    XGBOOST_DUMP = enum.auto()
    ORT = enum.auto()
    PMML = enum.auto()
    TABLE = enum.auto()
    COMPRESSED = enum.auto()
    ZIP = enum.auto()
    TAR = enum.auto()
    OTHER_ARCHIVE = enum.auto()
    R_OBJECT = enum.auto()
    BROKEN_ZIP = enum.auto()
    LFS_POINTER = enum.auto()
    OWN_PAGE = enum.auto()
    WEB_PAGE = enum.auto()
    UNKNOWN = enum.auto()


ARCHIVES = {Kind.COMPRESSED, Kind.ZIP, Kind.TAR}
MODELS = {Kind.ONNX, Kind.UBJSON, Kind.LIGHTGBM, Kind.CBM, Kind.LEGACY_XGBOOST}
"""The kinds that hold nothing but a model."""

# Protocols 2 to 5 say so; 0 and 1 start by naming a module and a class, perhaps inside a dict or a list.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(?c[a-z_][\w.]*\n\w+\n(?:p\d\n|q[\0\1]|\()|\([dl]p0\n|[]}]q\0")
_R_OBJECT = rb"(?:RD[XAB][23]\n)?(?:X\n\0\0\0[\2\3]|A\n[23]\n\d{6}\n)"
_BINARY = {
    # These two start with a name or a float that can look like anything.
    Kind.TAR: rb".{257}ustar(?:\x0000|  \0)",
    # After its 136-byte header come the
    # objective and the booster, each behind its length.
    Kind.LEGACY_XGBOOST: rb"binf(?![a-z_])|CONFIG-offset:"
    rb"|.{136}[\x01-\x40]\0{7}[\w:]+[\x04-\x08]\0{7}(?:gbtree|dart|gblinear)",
    Kind.ORT: rb".\0\0\0ORTM",
    # Protobuf writers put the first field, the IR version, first. Without it the producer leads.
    Kind.ONNX: rb"\x08[\0-\x7f]|\x12[\x01-\x7f][\x20-\x7e]",
    Kind.UBJSON: rb"\{(?:[iUIlL][\0-\x1f]|#[iUIlL]|\$.#)",
    Kind.CBM: rb"CBM1",
    Kind.R_OBJECT: _R_OBJECT,
    Kind.OTHER_ARCHIVE: rb"7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a",
    Kind.TABLE: rb"PAR1\x15|ARROW1\0\0|\x93NUMPY|\xd0\xcf\x11\xe0",
}
_TEXT = {
    Kind.LIGHTGBM: rb"tree\s*\n(?:\w+=|\w*$)|version=v\d+\s*\n",
    Kind.JSON: rb'\{\s*(?:["}]|$)|\[\s*(?:[][{"\d-]|$)',
    Kind.XGBOOST_DUMP: rb"booster\[\d+\]:|0:(?:\[|leaf=)",
    Kind.LFS_POINTER: rb"version https://git-lfs",
    # The first release's report has only its title to be known by.
    Kind.OWN_PAGE: rb'(?i:<!doctype html).*(?:<meta name="generator" content="Tensorwood'
    rb"|: Tensorwood verification report</title>)",
    Kind.WEB_PAGE: rb"(?i:<!doctype html|<html)",
    Kind.PMML: rb"(?=<).*<PMML",
}
_WIDE_ROW = 20


def recognise(stream: BinaryIO) -> Kind:
    """Reads only the file's start and, for a zip, its list of files."""
    content = stream.read(_START_BYTES)
    if kind := _first_match(_BINARY, content):
        return kind
    if content.startswith(b"PK\x03\x04"):
        return _zip_kind(stream)
    inside = unpacked_start(content)
    if _PICKLE.match(inside or content):
        return Kind.PICKLE
    # zlib's two first bytes can be text, as in `x^2`, so only a pickle is taken to be packed with it.
    if content.startswith(b"\x1f\x8b") or (inside is not None and not content.startswith(b"x")):
        return Kind.COMPRESSED
    text = as_utf8(content[:_TEXT_BYTES]).lstrip()
    return _first_match(_TEXT, text) or (Kind.TABLE if _is_delimited(text) else Kind.UNKNOWN)


def as_utf8(content: bytes) -> bytes:
    """Text as its library wrote it, whatever an editor or a checkout has made of it since."""
    if content.isascii() and b"\r" not in content and b"\0" not in content:
        return content
    return content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n").encode()


def _first_match(patterns: dict[Kind, bytes], start: bytes) -> Kind | None:
    return next((kind for kind, pattern in patterns.items() if re.match(pattern, start, re.DOTALL)), None)


def _zip_kind(stream: BinaryIO) -> Kind:
    try:
        names = zipfile.ZipFile(stream).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return Kind.BROKEN_ZIP
    if "schema.json" in names:
        return Kind.SKOPS
    is_workbook = "content.xml" in names or any(name.startswith("xl/") for name in names)
    return Kind.TABLE if is_workbook else Kind.ZIP


def _is_delimited(text: bytes) -> bool:
    """Two lines in a row with as many of one separator, one very wide line, or bare numbers."""
    if re.search(rb"[\0-\x08\x0e-\x19]", text):
        return False
    lines = [line for line in text.splitlines() if line.strip()]
    for separator in (b",", b";", b"\t", b"|"):
        counts = [line.count(separator) for line in lines]
        if max(counts, default=0) >= _WIDE_ROW or any(0 < one == other for one, other in pairwise(counts)):
            return True
    return any(re.fullmatch(rb"[-+.\deE ]*\d\s*", line) for line in lines[1:3])
