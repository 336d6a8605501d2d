"""The form in which the user names the classes."""

from dataclasses import replace

from tensorwood.base.errors import TensorwoodError
from tensorwood.model.phrases import quoted
from tensorwood_gui.flows.asking import Asker, Field, Form
from tensorwood_gui.state.scoring import Scoring

_MOST_FIELDS = 12


def ask_names(ask: Asker, scoring: Scoring) -> None:
    if (score := scoring.score) is None:
        return
    first = min(max(score.column - _MOST_FIELDS // 2, 0), max(len(score.labels) - _MOST_FIELDS, 0))
    columns, plain = range(len(score.labels))[first : first + _MOST_FIELDS], replace(score, names={})

    def given(**typed: str) -> None:
        names = dict(score.names) | {score.labels[int(at)]: name for at, name in typed.items()}
        shown = [names.get(label) or plain.name(at) for at, label in enumerate(score.labels)]
        if twice := [name for name in typed.values() if name and shown.count(name) > 1]:
            raise TensorwoodError(f"Two are called {quoted(twice[0])}. Give each a name of its own.")
        scoring.set_names(names)

    detail = "The names show wherever a score does, and are remembered with the model. No file is changed."
    if len(columns) < len(score.labels):
        detail += " These are the ones around the class of interest."
    fields = {str(at): Field(plain.name(at), score.names.get(score.labels[at], "")) for at in columns}
    ask.form(Form(f"Name the {'classes' if score.of_classes else 'outputs'}", detail, fields), given)
