"""The few records that are turned into plain values: NumPy's, pandas' and Python's own.

Each is rebuilt from checked numbers and bytes, since NumPy's own `__setstate__` trusts its input.
"""

import datetime
import math
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.records import GlobalName, Record, objects
from tensorwood.model.arrays import Array

_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_INNER_MODULES = re.compile(r"(numpy|scipy\.special)\.(?:_?core|\w*_ufuncs|lib)(?:\.\w+)*")
_TIME_UNITS = {7: "s", 8: "ms", 9: "us", 10: "ns"}
_MOST_EMPTY_CELLS = 1 << 20


def reference(module: str, name: str) -> GlobalName:
    module, name = (_checked(part, str)[:200] for part in (module, name))
    inner = _INNER_MODULES.fullmatch(module)
    return GlobalName(inner[1] if inner else _MODULES.get(module, module), name)


def key(value: Any) -> Any:
    """Fit for a dict or a set. Hashing a tuple or a vast number can be made to take for ever."""
    if isinstance(value, int) and value.bit_length() > 64:
        return Record("builtins", "int")
    plain = value is None or isinstance(
        value, str | bytes | int | float | GlobalName | Record | datetime.date
    )
    is_scalar = isinstance(value, np.number | np.bool_ | np.datetime64) and value.dtype.kind != "m"
    return value if plain or is_scalar else Record("builtins", type(value).__name__, (value,))


def is_plain(record: Record) -> bool:
    """Whether `called` or `built` would look inside it."""
    return (record.library, record.name) in _CALLS or (record.library, record.name) in _STATES


def called(record: Record) -> Any:
    """The value of a call. One that is unknown or unsound stays a record, as prediction may not need it."""
    try:
        make = _CALLS.get((record.library, record.name))
        if record.name.startswith("__pyx_unpickle_") or (record.library, record.name) in _MAKERS:
            return instance(record.args[0], (), record.args[2] if len(record.args) > 2 else None)
        return make(*record.args) if make else record
    except MALFORMED:
        return record


def built(record: Record) -> Any:
    """As `called`, once the record has its state."""
    try:
        make = _STATES.get((record.library, record.name))
        return make(record) if make else record
    except MALFORMED:
        return record


def instance(kind: Any, args: tuple[Any, ...] = (), state: Any = None) -> Record:
    """`kind` is a record where the pickle makes the class or the function on the spot."""
    if not isinstance(kind, GlobalName | Record) or not isinstance(args, tuple):
        raise ValueError("it calls something that is no class")
    return Record(kind.module, kind.name, args, state)


def array(data: Any, dtype: Any, shape: Any, fortran: bool = False) -> Array:
    """A view of the bytes or, for objects, an array of the list's members."""
    if not isinstance(dtype, np.dtype):
        raise TypeError("an array has no type")
    cells(shape)
    # NumPy's own check of a field's offset overflows.
    for field, offset, *_ in (dtype.fields or {}).values():
        if field.kind not in "biuf" or not 0 <= offset <= dtype.itemsize - field.itemsize:
            raise ValueError("an array's fields do not fit")
    if dtype.hasobject:
        return objects(_checked(data, list)).reshape(shape)
    data = data.encode("latin-1") if isinstance(data, str) else _checked(data, bytes | memoryview)
    if dtype.kind == "U":
        # NumPy takes any 32 bits for a character, and fails only when one is looked at.
        str(data, "utf-32-be" if dtype.byteorder == ">" else "utf-32-le")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C")


def cells(shape: Any) -> int:
    if len(_checked(shape, tuple)) > 32 or not all(isinstance(n, int) and 0 <= n < 2**40 for n in shape):
        raise ValueError("an array has an impossible shape")
    if 0 in shape and math.prod(filter(None, shape)) > _MOST_EMPTY_CELLS:
        raise ValueError("an empty array has a vast shape")
    count: int = math.prod(shape)
    return count


def _checked(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError("a part is of the wrong type")
    return value


def _dtype(record: Record) -> np.dtype[Any]:
    code, (_, order, inner, names, fields, size, *rest) = record.args[0], record.state
    if (
        inner is not None
        or not re.fullmatch(r"[biufcmMOSUV]\d{1,9}", code)
        or order not in ("<", ">", "|", "=")
    ):
        raise ValueError(code)
    if names is not None:
        formats, offsets = zip(*(fields[_checked(name, str)][:2] for name in names[:256]), strict=True)
        if any(_checked(each, np.dtype).kind not in "biuf" for each in formats):
            raise ValueError(code)
        offsets = tuple(_checked(offset, int) for offset in offsets)
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if code[0] in "mM" and (unit := rest[2][1])[0] != b"generic":
        code += f"[{max(1, _checked(unit[1], int))}{unit[0].decode()}]"
    return np.dtype("O" if code[0] == "O" else order + code)


def _ndarray(state: Any) -> Array:
    _, shape, dtype, fortran, data = state
    return array(data, dtype, shape, _checked(fortran, int))


def _masked(record: Record) -> Array:
    _, shape, _, fortran, _, mask, _ = record.state
    return np.ma.MaskedArray(_ndarray(record.state[:5]), array(mask, np.dtype(bool), shape, fortran))


def _scalar(dtype: Any, data: Any) -> Any:
    if dtype.kind in "SU" and not dtype.itemsize:
        return "" if dtype.kind == "U" else b""
    value = array(data, dtype, ())[()]
    return value.item() if dtype.kind in "SU" else value


def _bytes(data: Any = b"", encoding: str = "latin1") -> bytes:
    """Before protocol 3, bytes are written as text."""
    found: bytes = _checked(data.encode("latin-1") if isinstance(data, str) else data, bytes)
    return found


def _slice(*ends: Any) -> slice:
    return slice(*(_checked(end, int | str | np.integer | None) for end in ends))


def _date(data: bytes) -> datetime.date:
    return datetime.date(int.from_bytes(data[:2]), data[2], data[3])


def _moment(data: bytes) -> datetime.datetime:
    """One with a time zone stays a record."""
    time = datetime.time(data[4], data[5], data[6], int.from_bytes(data[7:10]))
    return datetime.datetime.combine(_date(data), time)


def _interval(left: Any, right: Any, closed: str) -> str:
    """As pandas writes it in a table, which is how a column from `pandas.cut` is matched."""
    ends = ", ".join(str(_checked(end, int | float | np.number | datetime.date)) for end in (left, right))
    return {"right": f"({ends}]", "left": f"[{ends})", "both": f"[{ends}]", "neither": f"({ends})"}[closed]


def _period(_: Any, frequency: Record, ordinal: int) -> str:
    """As pandas writes a year, a quarter, a month or a day."""
    kind = _checked(frequency, Record).name
    if kind == "QuarterEnd":
        return f"{1970 + _checked(ordinal, int) // 4}Q{ordinal % 4 + 1}"
    unit = {"YearEnd": "Y", "MonthEnd": "M", "Day": "D"}[kind]
    return str(np.int64(_checked(ordinal, int)).view(f"M8[{unit}]"))


def _timestamp(count: int, _: Any, zone: Any, unit: int = 10) -> Any:
    """One with a time zone comes as the same moment in UTC."""
    moment = np.int64(_checked(count, int)).view(f"M8[{_TIME_UNITS[_checked(unit, int)]}]")
    return moment if zone is None else moment.astype("M8[us]").item().replace(tzinfo=datetime.UTC)


def _arrow_texts(parts: Any) -> Array:
    """Where pyarrow is installed, pandas keeps text, such as column names, in its arrays."""
    kind, count, _, start, (valid, ends, text), *_ = parts
    ends = np.frombuffer(ends.args[0], {"string": "<i4", "large_string": "<i8"}[_checked(kind.args[0], str)])
    if (np.diff(ends := ends[start : start + count + 1]) < 0).any() or ends[0] < 0 or len(ends) != count + 1:
        raise ValueError("its texts overlap")
    data = _checked(text.args[0], bytes)
    texts = objects([data[low:high].decode() for low, high in pairwise(ends.tolist())])
    if valid is not None:
        present = np.unpackbits(np.frombuffer(valid.args[0], np.uint8), bitorder="little")
        texts[present[start : start + count] == 0] = math.nan
    return texts


def _index(_: Any, parts: dict[str, Any]) -> Array:
    if "data" in parts:
        found: Array = _checked(parts["data"], np.ndarray)
        return found
    counted = range(parts["start"], parts["stop"], parts["step"])
    if len(counted) > _MOST_EMPTY_CELLS:
        raise ValueError("a long range is a table's rows")
    return np.arange(counted.start, counted.stop, counted.step, dtype=np.int64)


def _backed(record: Record) -> Any:
    """The type and the values of one of pandas' own arrays. Older versions keep them in a dict."""
    if isinstance(record.state, dict):
        return record.get("_dtype"), _checked(record.get("_ndarray", record.get("_codes")), np.ndarray)
    return record.state[0], _checked(record.state[1], np.ndarray)


def _categorical(record: Record) -> Array:
    dtype, codes = _backed(record)
    # The code -1 is a missing value.
    known = _checked(dtype.get("categories"), np.ndarray)
    values: Array = objects([*known, math.nan])[codes.astype(np.int64, casting="safe")]
    return values


def _moments(record: Record) -> Any:
    dtype, values = _backed(record)
    _checked(dtype, np.dtype)
    return values


def _series(record: Record) -> Any:
    return _checked(record.get("_mgr", record.get("_data")).state[1][0], np.ndarray)


def _mapping(*args: Any) -> dict[Any, Any]:
    pairs = args[0] if args and isinstance(args[0], list | dict) else ()
    return dict(pairs) if isinstance(pairs, dict) else {key(name): value for name, value in pairs}


def _set(members: Any = ()) -> set[Any]:
    return set(map(key, _checked(members, list | tuple)))


_MAKERS = {("sklearn", "newObj")}
"""Like Cython's `__pyx_unpickle_…`, they take the class first."""
_CALLS: dict[tuple[str, str], Callable[..., Any]] = {
    ("copyreg", "_reconstructor"): lambda kind, base, content: called(
        instance(kind, () if content is None else (content,))
    ),
    ("_codecs", "encode"): _bytes,
    ("builtins", "bytes"): _bytes,
    ("builtins", "bytearray"): _bytes,
    ("builtins", "set"): _set,
    ("builtins", "frozenset"): _set,
    ("builtins", "slice"): _slice,
    ("builtins", "range"): lambda *ends: _index(
        None, dict(zip(("start", "stop", "step"), ends, strict=True))
    ),
    ("builtins", "xrange"): lambda *ends: _CALLS["builtins", "range"](*ends),
    ("collections", "OrderedDict"): _mapping,
    ("collections", "defaultdict"): _mapping,
    ("sklearn", "Bunch"): _mapping,
    ("datetime", "date"): _date,
    ("datetime", "datetime"): _moment,
    ("numpy", "scalar"): _scalar,
    ("numpy", "_frombuffer"): lambda data, dtype, shape, order: array(data, dtype, shape, order == "F"),
    ("numpy", "_ufunc_reconstruct"): reference,
    ("dill", "_create_array"): lambda make, args, state, attributes=None: _ndarray(state),
    ("cloudpickle", "_make_skeleton_class"): lambda _, name, *rest: GlobalName(
        "__main__", _checked(name, str)
    ),
    ("pyarrow", "_restore_array"): _arrow_texts,
    ("pandas", "_new_Index"): _index,
    ("pandas", "_new_DatetimeIndex"): _index,
    ("pandas", "_unpickle_timestamp"): _timestamp,
    ("pandas", "Interval"): _interval,
    ("pandas", "Period"): _period,
    ("decimal", "Decimal"): lambda digits: _checked(digits, str),
    ("pandas", "_nat_unpickle"): lambda _: np.datetime64("NaT", "ns"),
}
_STATES: dict[tuple[str, str], Callable[[Record], Any]] = {
    ("numpy", "dtype"): _dtype,
    ("numpy", "_reconstruct"): lambda record: _ndarray(record.state),
    ("numpy", "_mareconstruct"): _masked,
    ("pandas", "StringArray"): lambda record: _backed(record)[1],
    ("pandas", "ArrowStringArray"): lambda record: _checked(record.get("_pa_array"), np.ndarray),
    ("pandas", "DatetimeArray"): _moments,
    ("pandas", "Categorical"): _categorical,
    ("pandas", "Series"): _series,
}
