"""What a flow needs from the user. Answers come by callback, so no flow runs inside a nested event loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tensorwood_gui.state.notices import Offer


@dataclass(frozen=True)
class Field:
    """One line of a form. Its kind of value decides its control."""

    label: str
    value: bool | str | tuple[str, ...]
    """A tick, words, or those of `choices` that are ticked."""
    hint: str = ""
    choices: Sequence[str] = ()
    """For words these are only suggestions."""


@dataclass(frozen=True)
class Form:
    headline: str
    detail: str
    fields: Mapping[str, Field]
    button: str = "OK"


class Asker(Protocol):
    """Cancelling any of these calls nothing."""

    def question(self, headline: str, detail: str, *offers: Offer, safe_first: bool = False) -> None:
        """Offer choices beside Cancel. Enter takes the first if it is safe, and otherwise cancels."""

    def form(self, form: Form, given: Callable[..., object]) -> None:
        """`given` takes the answers as keywords. If it raises `TensorwoodError`, the form says why."""

    def files(self, title: str, kinds: str, chosen: Callable[[list[Path]], object]) -> None: ...

    def file(self, title: str, kinds: str, chosen: Callable[[Path], None]) -> None: ...

    def folder(self, title: str, chosen: Callable[[Path], None]) -> None: ...

    def save_as(self, title: str, kinds: str, name: str, chosen: Callable[[Path], None]) -> None: ...
