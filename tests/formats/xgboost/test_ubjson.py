import struct

import numpy as np
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import read
from tensorwood.formats.xgboost.ubjson import Malformed, decode
from tests.support.boosters import assert_matches, document_of, train_xgboost


def plain(value, key=""):
    """UBJSON with no counts and no typed arrays, but for split indices in 64 bits."""
    if key == "split_indices":
        return b"[$L#l" + struct.pack(f">i{len(value)}q", len(value), *value)
    if isinstance(value, dict):
        return b"{" + b"".join(plain(name)[1:] + plain(item, name) for name, item in value.items()) + b"}"
    if isinstance(value, list):
        return b"[" + b"".join(map(plain, value)) + b"]"
    if isinstance(value, str):
        return b"SI" + struct.pack(">h", len(value.encode())) + value.encode()
    return b"d" + struct.pack(">f", value) if isinstance(value, float) else b"l" + struct.pack(">i", value)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_plain_arrays_and_64_bit_indices_give_the_same_model(strategy):
    booster = train_xgboost("targets", multi_strategy=strategy)
    assert_matches(read(plain(document_of(booster))), booster, strategies=())


@pytest.mark.parametrize(
    ("content", "value"),
    [
        (b"[ZTFNCx]", [None, True, False, "x"]),
        (b"[i\xffU\xffI\xff\x00L\0\0\0\1\0\0\0\0D\x3f\xf8\0\0\0\0\0\0]", [-1, 255, -256, 2**32, 1.5]),
        (b"{#i\x01i\x01aSU\x02\xc3\xa9", {"a": "é"}),
        (b"{$i#i\x02i\x01a\x05i\x01b\x06", {"a": 5, "b": 6}),
        (b"[$S#i\x02i\x01ai\x00", ["a", ""]),
        (b"[$I#i\x02\x00\x01\xff\xfe", [1, -2]),
    ],
)
def test_values(content, value):
    np.testing.assert_equal(decode(content), value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[$d#L" + struct.pack(">q", 2**40), "declares 1,099,511,627,776 values"),
        (b"[$Z#L" + struct.pack(">q", 2**40), "declares"),
        (b"[#i\xff", "declares -1"),
        (b"Si\x05abc", "ends before"),
        (b"[$d]", "no length"),
        (b"[" * 100, "nests"),
        (b"[i\x01", "ends in the middle"),
        (b"[]x", "goes on"),
        (b"[?]", "does not start a value"),
    ],
)
def test_malformed_bytes(content, cause):
    with pytest.raises(Malformed, match=cause):
        decode(content)


def test_values_that_take_no_bytes_cannot_multiply_past_the_limit():
    nothings = b"[$Z#l" + struct.pack(">i", 30_000_000)
    with pytest.raises(ModelError, match="limit"):
        decode(b"[" + nothings + b" " * 30_000_000)
