"""JSON text to a document, with refusals in place of the parser's errors."""

import json
import re
from collections.abc import Callable
from typing import Any

from tensorwood.base import limits
from tensorwood.base.errors import ModelError

_ESCAPES = re.compile(rb"(?i)\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))")


def loads(content: bytes, object_hook: Callable[[Any], Any] | None = None) -> Any:
    """As `json.loads`, but half of a surrogate pair, which could never be shown or saved, becomes U+FFFD."""
    if b"\\ud" in content or b"\\uD" in content:
        content = _ESCAPES.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], content)
    return json.loads(content.decode(errors="replace"), object_hook=object_hook)


def parse_json(content: bytes, export: str, object_hook: Callable[[Any], Any] | None = None) -> Any:
    """`export` is the line of code that writes a usable file. Bare NaN and Infinity are accepted."""
    limits.JSON_VALUES.check(content.count(b","))
    limits.JSON_CONTAINERS.check(content.count(b"[") + content.count(b"{"))
    try:
        return loads(content, object_hook)
    except json.JSONDecodeError as error:
        # What follows the fault in a cut-off file is at most a part of one string, number or word.
        cut = error.msg.startswith("Unterminated") or (
            len(error.doc) - error.pos < 10 and "Extra" not in error.msg
        )
        fault = "is cut off" if cut else f"is not valid JSON at line {error.lineno}, column {error.colno}"
    except RecursionError:
        fault = "nests its JSON far deeper than any model"
    except ValueError:
        fault = "is not valid JSON"
    raise ModelError(f"The file {fault}. Copy it again, or save the model again with {export}")
