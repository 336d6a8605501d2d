"""The licences of everything that a bundle holds, as one text. Runs in the bundle's own environment."""

import platform
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from product import PACKAGING

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_CODE = {".py", ".pyc", ".pyi"}
_STANDARD_TEXTS = {"Apache-2.0": ["Apache-2.0"], "LGPL-3.0": ["LGPL-3.0", "GPL-3.0"]}
"""For wheels that name a licence but carry no text. The LGPL is written as an addition to the GPL."""

_PREFACE = """\
Tensorwood is distributed with the software below, each part under its own licence.

Qt, PySide6 and Shiboken are used unchanged under the GNU LGPL, version 3. They are separate shared libraries
in the folders PySide6 and shiboken6, and you may replace them with your own builds. Their source is at
https://download.qt.io/, and the licences of the parts that Qt itself includes, such as ICU, are at
https://doc.qt.io/qt-6/licenses-used-in-qt.html.
"""


def gather(files: Iterable[tuple[str, str, str]]) -> str:
    """The notices for PyInstaller's list of (place in the bundle, source, kind)."""
    entries = [(Path(place), Path(source)) for place, source, kind in files if kind != "SYMLINK"]
    sections = [
        *_distributions(
            {place.parts[0].partition(".")[0] for place, _ in entries}, {source for _, source in entries}
        ),
        (f"Python {platform.python_version()}", _python_licence().read_text(encoding="utf-8")),
        *_system_libraries(source for _, source in entries),
    ]
    rule = "=" * 100
    return _PREFACE + "".join(f"\n\n{rule}\n{title}\n{rule}\n\n{text}" for title, text in sections)


def licence_text(distribution: metadata.Distribution) -> str:
    """What a distribution carries, or else the standard text of the licence that it names."""
    paths = [
        Path(file.locate())
        for file in distribution.files or ()
        if _LICENCE_FILE.search(f"{file.parent.name}/{file.name}") and file.suffix not in _CODE
    ]
    if not paths:
        named = " ".join(
            distribution.metadata.get_all("License-Expression")
            or distribution.metadata.get_all("License")
            or ()
        )
        texts = next((texts for name, texts in _STANDARD_TEXTS.items() if name in named), None)
        if texts is None:
            raise LookupError(f"{distribution.name} carries no licence text. Add one to packaging/licences.")
        paths = [PACKAGING / "licences" / f"{name}.txt" for name in texts]
    return "\n\n".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)


def _distributions(top_names: set[str], sources: set[Path]) -> Iterator[tuple[str, str]]:
    """Modules, being compiled copies, are known by their top-level name; other files by their source."""
    names = {
        name
        for top, owners in metadata.packages_distributions().items()
        if top in top_names
        for name in owners
    }
    names.add("pyinstaller")  # Each program starts in its boot loader.
    for distribution in sorted(metadata.distributions(), key=lambda found: found.name.lower()):
        used = distribution.name in names or any(
            file.locate() in sources for file in distribution.files or ()
        )
        if used and distribution.name != "tensorwood":
            yield f"{distribution.name} {distribution.version}", licence_text(distribution)


def _python_licence() -> Path:
    return Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"), "LICENSE.txt")


def _system_libraries(sources: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """The few libraries that a Linux bundle takes from the machine that builds it."""
    patterns = [
        f"*/{path.name}"
        for path in sources
        if path.match("/lib/*-linux-*/*") or path.match("/usr/lib/*-linux-*/*")
    ]
    if patterns:
        owners = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True)
        for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
            yield package, Path("/usr/share/doc", package, "copyright").read_text(encoding="utf-8")
