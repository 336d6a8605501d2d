"""The build's own steps, on a bundle of two tiny files. CI also builds and tries the real bundle."""

import importlib
import re
import shutil
import subprocess
import tarfile
from importlib import metadata
from pathlib import Path

import pytest
from PySide6.QtGui import QImage

ROOT = Path(__file__).parents[2]
needs_dpkg = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")


@pytest.fixture
def step(monkeypatch):
    """Imports a module of packaging/, which is a folder of scripts and not a package."""
    for folder in ("scripts", "packaging"):
        monkeypatch.syspath_prepend(ROOT / folder)
    return importlib.import_module


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "tensorwood"
    (folder / "_internal").mkdir(parents=True, mode=0o700)
    (folder / "_internal/THIRD-PARTY-LICENCES.txt").write_text("the notices")
    for program in ("tensorwood", "tensorwood-gui"):
        shutil.copy("/bin/true", folder / program)
    return folder


def output(*command, cwd=None):
    return subprocess.check_output(command, cwd=cwd, text=True)


@needs_dpkg
def test_the_linux_packages_hold_the_programs_and_the_desktop_files(step, bundle, tmp_path):
    deb, tarball = step("linux").package(bundle, tmp_path, cuda=False)

    assert re.fullmatch(r"libc6 \(>= 2\.\d+\), libvulkan1, .*\n", output("dpkg-deb", "-f", deb, "Depends"))
    listing = output("dpkg-deb", "--contents", deb)
    for line in (
        r"drwxr-xr-x root/root .* \./opt/tensorwood/_internal/",
        r"-rwxr-xr-x root/root .* \./opt/tensorwood/tensorwood-gui",
        r"l.* \./usr/bin/tensorwood -> /opt/tensorwood/tensorwood",
        r"-.* \./usr/share/applications/tensorwood\.desktop",
        r"-.* \./usr/share/icons/hicolor/scalable/apps/tensorwood\.svg",
        r"-.* \./usr/share/doc/tensorwood/copyright",
    ):
        assert re.search(f"^{line}$", listing, re.MULTILINE), line
    with tarfile.open(tarball) as archive:
        assert archive.getmember("tensorwood/tensorwood").mode == 0o755


@needs_dpkg
def test_a_deb_past_the_size_limit_stops_the_build(step, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(step("linux"), "LARGEST_DEB", 1000)
    with pytest.raises(SystemExit, match="is larger than"):
        step("linux").package(bundle, tmp_path, cuda=False)


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_sha256sum_accepts_the_checksum(step, tmp_path):
    (tmp_path / "a package.deb").write_bytes(bytes(range(256)))
    step("build").write_checksum(tmp_path / "a package.deb")
    assert output("sha256sum", "--check", "a package.deb.sha256", cwd=tmp_path) == "a package.deb: OK\n"


@pytest.mark.parametrize(("name", "pixels"), [("icon.ico", 256), ("icon.icns", 1024)])
def test_the_icon_is_drawn_for_windows_and_macos(step, tmp_path, name, pixels):
    image = QImage(str(step("icon").write_icon(tmp_path / name)))
    assert (image.width(), image.height()) == (pixels, pixels)
    assert image.pixelColor(pixels // 2, pixels // 2).alpha() == 255


def test_the_notices_cover_what_is_bundled_and_nothing_else(step):
    import shiboken6

    text = step("notices").gather(
        [
            ("jinja2/nodes.pyc", "compiled/nodes.pyc", "DATA"),
            ("moved.so", shiboken6.Shiboken.__file__, "BINARY"),
        ]
    )
    titles = re.findall(r"^={100}\n(\S+) \S+\n={100}$", text, re.MULTILINE)
    assert {title.lower() for title in titles} - {"pyinstaller"} == {"jinja2", "shiboken6", "python"}
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text


def test_a_wheel_with_no_known_licence_stops_the_build(step, tmp_path):
    (tmp_path / "METADATA").write_text("Name: mystery\nVersion: 1\n")
    with pytest.raises(LookupError, match="mystery carries no licence text"):
        step("notices").licence_text(metadata.Distribution.at(tmp_path))


def test_set_up_asks_for_exactly_the_missing_system_packages(step, monkeypatch, capsys):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("PATH", "")
    step("system").require(
        {"a": "libc.so.6", "b": "libabsent.so.1", "c": str(ROOT)}, {"d": "absent", "e": "/absent"}
    )
    assert capsys.readouterr().err.endswith("installed: b d e\n")
