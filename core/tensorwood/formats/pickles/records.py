"""What a saved Python object is read into.

A value is None, a bool, int, float, str, bytes, date or slice; a list, tuple, set or dict of values; a NumPy
dtype, scalar or read-only array (as pandas' indexes and columns become); a `GlobalName`; or a `Record`.
Values hold no cycle, and are within the limits on depth and count even if every shared one is counted anew.
"""

import math
from dataclasses import dataclass, field
from types import UnionType
from typing import Any, TypeVar, overload

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.model.arrays import Array, Floats, Ints

T = TypeVar("T")
Shape = tuple[int | None, ...]
"""None stands for any length."""

_REQUIRED: Any = object()


@dataclass(frozen=True)
class GlobalName:
    """A function or a class, by name. All of NumPy's own modules are called `numpy`."""

    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(eq=False, repr=False)
class Record:
    """An object that was never built. Its accessors refuse a field that is absent or of the wrong kind."""

    module: str
    name: str
    args: tuple[Any, ...] = ()
    """What the class, or the function that makes the object, would have been called with."""
    state: Any = None
    """Nearly always a dict of attributes."""
    items: list[Any] = field(default_factory=list)
    """The members of a subclass of list, or the pairs of a subclass of dict."""

    def __repr__(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def fields(self) -> dict[Any, Any]:
        return self.state if isinstance(self.state, dict) else {}

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def is_a(self, library: str, *names: str) -> bool:
        """One of these very classes. A subclass may predict in its own way, so it never counts."""
        return self.library == library and self.name in names

    def get(self, name: str, default: Any = None) -> Any:
        """Unchecked."""
        return self.fields.get(name, default)

    def fault(self, name: str, fault: str) -> ModelError:
        """The refusal for a field, such as `fault("mean_", "has a gap")`."""
        return ModelError(
            f"The {self.name[:80]} in this file cannot be read: its {name} {fault}. It is not fitted, "
            "the file is damaged, or its library's version is one that Tensorwood does not know."
        )

    @overload
    def value(self, name: str, kind: type[T], default: T = ...) -> T: ...
    @overload
    def value(self, name: str, kind: UnionType = ..., default: Any = ...) -> Any: ...
    def value(self, name: str, kind: Any = object, default: Any = _REQUIRED) -> Any:
        """A field of this type. NumPy's numbers and text come as Python's."""
        if (found := self.get(name, default)) is _REQUIRED:
            raise self.fault(name, "is absent")
        if isinstance(found, np.integer | np.floating | np.bool_ | np.str_):
            found = found.item()
        if not isinstance(found, kind):
            raise self.fault(name, f"is {described(found)}")
        return found

    def flag(self, name: str, default: bool = _REQUIRED) -> bool:
        return bool(self.value(name, int, default))

    def integer(self, name: str, default: int = _REQUIRED) -> int:
        return self.value(name, int, default)

    def number(self, name: str, default: float = _REQUIRED) -> float:
        return float(self.value(name, int | float, default))

    def text(self, name: str, default: str = _REQUIRED) -> str:
        return self.value(name, str, default)

    def function(self, name: str) -> str:
        """Such as `numpy.log1p`."""
        return str(self.value(name, GlobalName))

    def record(self, name: str) -> "Record":
        return self.value(name, Record)

    def sequence(self, name: str, length: int | None = None) -> list[Any]:
        """The members of a list, a tuple or an array of one axis."""
        found = self.value(name, list | tuple | np.ndarray)
        members = list(self.array(name, (None,)) if isinstance(found, np.ndarray) else found)
        if length not in (None, len(members)):
            raise self.fault(name, f"has {len(members):,} members, not {length:,}")
        return members

    def records(self, name: str, length: int | None = None) -> list["Record"]:
        members = self.sequence(name, length)
        for member in members:
            if not isinstance(member, Record):
                raise self.fault(name, f"holds {described(member)}")
        return members

    def array(self, name: str, shape: Shape | None = None, kinds: str = "biufmMOSUV") -> Array:
        """In its stored type, one of NumPy's `kinds`. A number, a flat list or a sparse matrix will do."""
        found = self.value(name)
        if isinstance(found, Record) and found.library == "scipy":
            found = _dense(found)
        elif isinstance(found, int | float):
            found = np.array(self.get(name))
        elif isinstance(found, list | tuple):
            numeric = all(isinstance(member, int | float | np.number | np.bool_) for member in found)
            found = np.array(found) if numeric else objects(found)
        if not isinstance(found, np.ndarray) or (found.size and found.dtype.kind not in kinds):
            raise self.fault(name, f"is {described(found)}")
        if shape is not None and not (
            len(shape) == found.ndim and all(n in (None, m) for n, m in zip(shape, found.shape, strict=True))
        ):
            raise self.fault(name, f"has the shape {found.shape}, not {str(shape).replace('None', 'any')}")
        return found

    def floats(self, name: str, shape: Shape | None = None) -> Floats:
        return self.array(name, shape, "biuf").astype(np.float64)

    def integers(self, name: str, shape: Shape | None = None) -> Ints:
        return self.array(name, shape, "biu").astype(np.int64)


def described(value: Any) -> str:
    """What a value is, for a message: `a sklearn Pipeline`, `the function numpy.log`, `a list`."""
    if isinstance(value, Record) and value.is_a("tensorwood", "own_function") and value.args:
        return f"your own function {value.args[0]!s:.80}"  # Of a live model: see `formats/live.py`.
    if isinstance(value, Record):
        origin = "" if value.library in ("", "__main__") else f"{value.library[:40]} "
        return f"a {origin}{value.name[:80]}"
    if isinstance(value, GlobalName):
        return f"the function {str(value)[:120]}"
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype.name}"
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeio' else 'a'} {name}"


def objects(members: list[Any] | tuple[Any, ...]) -> Array:
    """[members], even where the members are lists themselves."""
    return np.fromiter(members, object, len(members))


def _dense(matrix: Record) -> Array | Record:
    if not matrix.name.startswith(("csr_", "csc_")):
        return matrix
    order = 1 if matrix.name.startswith("csr_") else -1
    lines, width = matrix.integers("_shape", (2,))[::order].tolist()
    limits.LEAF_VALUES.check(math.prod((lines, width or 1)))
    counts = np.diff(matrix.integers("indptr", (lines + 1,)))
    data = matrix.array("data", (None,), "biuf")
    indices = matrix.integers("indices", data.shape)
    fits = min(lines, width) >= 0 and ((counts >= 0) & (counts <= len(data))).all()
    if not fits or counts.sum() != len(data) or ((indices < 0) | (indices >= width)).any():
        raise matrix.fault("indices", "do not fit its shape")
    dense = np.zeros((lines, width), data.dtype)
    np.add.at(dense, (np.repeat(np.arange(lines), counts), indices), data)
    return dense if order == 1 else dense.T
