"""How a result shows itself in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

_CELL = 'style="text-align: left; vertical-align: top; white-space: pre-wrap"'
_MOST_NOTES = 8


def card(title: str, facts: Iterable[tuple[str, str]], notes: Sequence[str] = ()) -> str:
    """HTML from plain text. It sets no colour, so it suits a dark theme too."""
    rows = "".join(
        f"<tr><th {_CELL}>{escape(label)}</th><td {_CELL}>{escape(text)}</td></tr>"
        for label, text in facts
        if text
    )
    more = [f"and {len(notes) - _MOST_NOTES:,} more"] if len(notes) > _MOST_NOTES else []
    items = "".join(f"<li>{escape(note)}</li>" for note in (*notes[:_MOST_NOTES], *more))
    # Without these classes a notebook sets what stands between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(title)}</strong></p>'
        f"<table>{rows}</table>{f'<ul>{items}</ul>' if items else ''}</div>"
    )
