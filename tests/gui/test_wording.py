"""Messages in the window name its controls."""

import ast
import re
from pathlib import Path

import pytest
from PySide6.QtWidgets import QWidget

import tensorwood
import tensorwood_gui
from tensorwood.base.errors import ModelError
from tensorwood.formats.load import load
from tensorwood_gui.state.wording import CONTROLS, in_window
from tests.support.credit import credit_files


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Name its encoding with --encoding, or", "Name its encoding with “Encoding” in Data options, or"),
        ("Convert with --input-type float64.", "Convert with “float64 input” in Options."),
        ("in front with --preprocess FILE.", "in front with “Add preprocessing” in the File menu."),
        ("converted with --missing -999.5, so it", "converted with “Missing value” set to -999.5, so it"),
        ("converted with --offset a,b, so it", "converted with “Offset column” set to a,b, so it"),
        ("--missing does not fit", "“Missing value” in Data options does not fit"),
        ("Run `tensorwood verify M C --data D`.", None),
        ("no column “--offset”, in /tmp/--data or --data.csv or old--missing", None),
    ],
)
def test_a_flag_becomes_its_control(message, shown):
    assert in_window(message) == (shown or message)


def strings_in(package):
    for path in Path(package.__file__).parent.rglob("*.py"):
        if "cli" not in path.parts and path.name != "wording.py":
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            yield from (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))


def test_each_control_that_is_named_exists_and_no_message_keeps_its_flag():
    labels = {text.replace("&", "").removesuffix("…") for text in strings_in(tensorwood_gui)}
    assert {name for name, _ in CONTROLS.values()} - labels == set()
    flags = re.compile(rf"({'|'.join(CONTROLS)})(?![\w-])")
    messages = [text for text in strings_in(tensorwood) if flags.search(text) and "`" not in text]
    assert len(messages) > 30
    assert [text for text in messages if flags.search(in_window(text))] == []


def test_our_own_report_is_known_as_one(user, tmp_path):
    model = load(credit_files(tmp_path)[0])
    tensorwood.verify(model, tensorwood.convert(model), device="cpu").save(page := tmp_path / "report.html")
    with pytest.raises(ModelError, match="a report that Tensorwood wrote"):
        load(page)
    user.drop(page)
    assert "report.html is a report from Tensorwood" in user.words()
    assert user.find("Open in the browser", QWidget)
    page.write_text("<!DOCTYPE html>\n<title>Equivalent: Tensorwood verification report</title>")
    with pytest.raises(ModelError, match="a report that Tensorwood wrote"):
        load(page)
    page.write_text("<!DOCTYPE html>\n<title>Tensorwood on GitHub</title>")
    with pytest.raises(ModelError, match="Download"):
        load(page)
