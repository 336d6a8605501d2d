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

Files = list[tuple[str, str, str]]
"""As PyInstaller lists them: the place in the bundle, the source and the kind."""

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


def gather(files: Files) -> str:
    sections = [
        *((f"{each.name} {each.version}", licence_text(each)) for each in distributions(files)),
        (f"Python {platform.python_version()}", _python_licence().read_text(encoding="utf-8")),
        *_system_libraries(Path(source) for _, source, _ in files),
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


def distributions(files: Files) -> list[metadata.Distribution]:
    """Other people's. Modules, being compiled copies, are known by top-level name; other files by source."""
    sources = {Path(source) for _, source, _ in files}
    owners = metadata.packages_distributions()
    names = {name for place, _, _ in files for name in owners.get(Path(Path(place).parts[0]).stem, ())}
    names.add("pyinstaller")  # Each program starts in its boot loader.
    return [
        each
        for each in sorted(metadata.distributions(), key=lambda each: each.name.lower())
        if each.name != "tensorwood"
        and (each.name in names or any(file.locate() in sources for file in each.files or ()))
    ]


def _python_licence() -> Path:
    folder = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"))
    return min(folder.glob("LICENSE*.txt"))  # conda names it LICENSE_PYTHON.txt.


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
