"""The pickle machine, with every import and call replaced by a note of it, and joblib's additions."""

import io
import operator
import pickletools
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.pickles import values
from tensorwood.formats.pickles.records import Record

NEXT_PICKLE = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("STRING", "BINSTRING", "SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
}
_TEXTS = {"UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"}
_MARKED = {opcode.name for opcode in pickletools.opcodes if pickletools.markobject in opcode.stack_before}
_CONTAINERS = {
    *("MARK", "EMPTY_LIST", "EMPTY_DICT", "EMPTY_SET", "TUPLE1", "TUPLE2", "TUPLE3"),
    *("REDUCE", "NEWOBJ", "NEWOBJ_EX", "BUILD", "GLOBAL", "STACK_GLOBAL"),
}
_COPIES_PER_BYTE = 16
_FREE_COPIES = 1 << 23


def read_pickle(content: bytes) -> list[Any]:
    """The pickles in the file, one after another. Raises one of `MALFORMED` where it is unsound."""
    reader = _Reader(content)
    found = [reader.run()]
    while content.startswith(NEXT_PICKLE, reader.stream.tell()):
        found.append(reader.run())
    return found


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.stream = memoryview(content), io.BytesIO(content)
        self.steps = self.containers = 0
        self.copies_left = _COPIES_PER_BYTE * len(content) + _FREE_COPIES

    def run(self, nested: bool = False) -> Any:
        stack: list[Any] = []
        below: list[list[Any]] = []  # The stack under each mark.
        memo: dict[int, Any] = {}
        # A record is remembered before it has the state that turns it into a value.
        finished: dict[Record, Any] = {}
        marked: list[Any] = []
        arg: Any
        for opcode, arg, _ in pickletools.genops(self.stream):
            self.steps += 1
            limits.PICKLE_STEPS.check(self.steps)
            name = opcode.name
            if name in _CONTAINERS:
                self.containers += 1
                limits.PICKLE_CONTAINERS.check(self.containers)
            if name in _MARKED:
                marked, stack = stack, below.pop()
            match name:
                case "MEMOIZE":
                    memo[len(memo)] = stack[-1]
                case "BINPUT" | "LONG_BINPUT" | "PUT":
                    memo[arg & 0xFFFFFFFF] = stack[-1]
                case "BINGET" | "LONG_BINGET" | "GET":
                    found = memo[arg]
                    stack.append(finished.get(found, found) if isinstance(found, Record) else found)
                case _ if name in _LITERALS:
                    stack.append(arg)
                case _ if name in _CONSTANTS:
                    stack.append(_CONSTANTS[name])
                case _ if name in _TEXTS:
                    # Half of a surrogate pair could never be shown or saved.
                    stack.append(arg if arg.isascii() else arg.encode(errors="replace").decode())
                case "MARK":
                    below.append(stack)
                    stack = []
                case "TUPLE":
                    stack.append(tuple(marked))
                case "TUPLE1" | "TUPLE2" | "TUPLE3":
                    stack.append(tuple(_taken(stack, int(name[-1]))))
                case "EMPTY_LIST" | "LIST":
                    stack.append(marked if name == "LIST" else [])
                case "EMPTY_DICT" | "DICT":
                    stack.append(dict(_pairs(marked)) if name == "DICT" else {})
                case "EMPTY_SET" | "FROZENSET":
                    stack.append(set(map(values.key, marked)) if name == "FROZENSET" else set())
                case "APPEND" | "APPENDS":
                    members = _taken(stack, 1) if name == "APPEND" else marked
                    list.extend(stack[-1].items if isinstance(stack[-1], Record) else stack[-1], members)
                case "SETITEM" | "SETITEMS":
                    pairs = _pairs(_taken(stack, 2) if name == "SETITEM" else marked)
                    if isinstance(stack[-1], Record):
                        stack[-1].items.extend(pairs)
                    else:
                        dict.update(stack[-1], pairs)
                case "ADDITEMS":
                    set.update(stack[-1], map(values.key, marked))
                case "GLOBAL":
                    stack.append(values.reference(*arg.split(" ", 1)))
                case "STACK_GLOBAL":
                    stack.append(values.reference(*_taken(stack, 2)))
                case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                    kind, args = _taken(stack, 3 if name == "NEWOBJ_EX" else 2)[:2]
                    stack.append(self._made(values.called, values.instance(kind, args)))
                case "INST" | "OBJ":
                    kind = values.reference(*arg.split(" ", 1)) if name == "INST" else marked.pop(0)
                    stack.append(values.instance(kind, tuple(marked)))
                case "BUILD":
                    record, state = _taken(stack, 2)
                    if isinstance(record, Record):
                        record.state = state
                        if record.name == "NumpyArrayWrapper" and not nested:
                            finished[record] = self._joblib_array(record)
                        else:
                            finished[record] = self._made(values.built, record)
                        record = finished[record]
                    stack.append(record)
                case "BYTEARRAY8":
                    stack.append(bytes(arg))
                case "DUP":
                    stack.append(stack[-1])
                case "POP" if stack:
                    stack.pop()
                case "POP":
                    stack = below.pop()
                case "PROTO" | "FRAME" | "POP_MARK" | "READONLY_BUFFER" | "STOP":
                    pass
                case _:
                    raise ValueError(f"it points to something outside itself ({name})")
        return stack.pop()

    def _made(self, make: Callable[[Record], Any], record: Record) -> Any:
        """One remembered list or text can be copied any number of times, so what is read is counted."""
        made = make(record)
        if values.is_plain(record):
            self.copies_left -= _weight(record.args, 4) + _weight(record.state, 2) + _weight(made, 0)
            if self.copies_left < 0:
                raise ValueError("it unfolds into far more than its own size")
        return made

    def _joblib_array(self, wrapper: Record) -> Any:
        """joblib writes an array's bytes straight after its description, or for objects a whole pickle."""
        dtype, shape = wrapper.get("dtype"), wrapper.get("shape")
        if isinstance(dtype, Record):
            size, has_objects = operator.index(dtype.state[5]), dtype.state[7] & 1
        else:
            size, has_objects = dtype.itemsize, dtype.hasobject
        if has_objects:
            return self.run(nested=True)
        if wrapper.get("numpy_array_alignment_bytes") is not None:
            self.stream.read(self.stream.read(1)[0])
        start = self.stream.tell()
        if not start <= (end := start + values.cells(shape) * size) <= len(self.content):
            raise ValueError("an array is larger than the rest of the file")
        self.stream.seek(end)
        try:
            return values.array(self.content[start:end], dtype, shape, wrapper.get("order") == "F")
        except (TypeError, ValueError):
            return wrapper


def _weight(value: Any, levels: int) -> int:
    """Its length and those of its first few parts, which are all that a plain value is made from."""
    parts: Iterable[Any] = ()
    if levels and isinstance(value, Record):
        parts = value.args
    elif levels and isinstance(value, tuple | dict):
        parts = value.values() if isinstance(value, dict) else value
    if isinstance(value, np.ndarray):
        return value.size
    length = len(value) if isinstance(value, bytes | str | list | tuple | set | dict) else 0
    return length + sum(_weight(part, levels - 1) for part in islice(parts, 8))


def _taken(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _pairs(flat: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(map(values.key, flat[::2]), flat[1::2], strict=True))
