"""What the user can say about a table that its bytes do not settle."""

from dataclasses import dataclass

from tensorwood.base.errors import DataError
from tensorwood.model.phrases import quoted


@dataclass(frozen=True)
class TableOptions:
    encoding: str | None = None
    """Of a text file, by any name that Python knows. None to detect it."""
    separator: str | None = None
    """Of a text file: one character, or `tab`. None to detect it."""
    keep_empty_rows: bool = False
    """A row of empty cells is a case with every value missing, not a spacer."""

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise DataError(
                    f"There is no text encoding {quoted(self.encoding)}. Give --encoding a name such as "
                    "utf-8, utf-16, cp1252 (Western), cp1251 (Cyrillic) or shift_jis."
                ) from None
        if (separator := self.separator) is None:
            return
        if separator.lower() in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        elif len(separator) != 1 or separator.isalnum() or separator in '"\r\n\0':
            raise DataError(
                f"{quoted(separator)} cannot separate cells. Give --separator one character such as ; or |, "
                "or the word tab."
            )


DETECTED = TableOptions()
