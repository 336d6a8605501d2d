"""The one place where messages and errors go, in plain words."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Signal

from tensorwood.base.errors import ChildError, TensorwoodError
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.theme import theme


class Tone(enum.Enum):
    """The value names the icon, so that colour never carries the meaning alone."""

    INFO = "info"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"

    @property
    def colour(self) -> str:
        colours = theme.colours
        by_tone = {Tone.GOOD: colours.good, Tone.WARNING: colours.warning, Tone.BAD: colours.bad}
        return by_tone.get(self, colours.muted)


@dataclass(frozen=True)
class Offer:
    """A button beside a message."""

    label: str
    take: Callable[[], object]


@dataclass(frozen=True)
class Notice:
    tone: Tone
    headline: str
    detail: str = ""
    offers: tuple[Offer, ...] = ()
    unexpected: bool = False
    """A fault of ours, for which diagnostics would help."""


class Notices(QObject):
    changed = Signal()
    mentioned = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.current: Notice | None = None

    def show(self, notice: Notice | None) -> None:
        self.current = notice
        self.changed.emit()

    def add(self, notice: Notice) -> None:
        """Show it under whatever is on show."""
        if (first := self.current) is not None:
            detail = "\n".join(filter(None, [first.detail, f"{notice.headline}. {notice.detail}"]))
            notice = replace(first, detail=detail, offers=(*first.offers, *notice.offers))
        self.show(notice)

    def clear(self) -> None:
        self.show(None)

    def withdraw(self) -> None:
        """Take back a message that was about the last model, so that its buttons cannot act on the next."""
        if self.current and self.current.offers:
            self.clear()

    def mention(self, words: str) -> None:
        """Good news that needs no answer."""
        self.mentioned.emit(words)

    def fail(self, error: BaseException, headline: str = "", *offers: Offer) -> None:
        expected = isinstance(error, TensorwoodError | MemoryError) and not isinstance(error, ChildError)
        headline = headline or ("That did not work" if expected else "Something went wrong")
        self.show(Notice(Tone.BAD, headline, explain(error), offers, not expected))


def explain(error: BaseException) -> str:
    if isinstance(error, ChildError):
        return (
            f"{error} It may have run out of memory. What you have open is still there, so you can try again."
        )
    if isinstance(error, TensorwoodError):
        return in_window(str(error))
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs, or use fewer rows or a smaller model."
    return (
        f"This is a fault in Tensorwood ({type(error).__name__}: {error}). "
        "What you have open is still there. Please include the diagnostics if you report it."
    )
