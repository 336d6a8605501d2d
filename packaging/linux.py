"""The .deb and the tarball, from a finished bundle."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

import system
from environment import run
from product import ICON, NOTICES, PROGRAMS, RECIPES, VERSION, file_stem, package_name

BUNDLE = "tensorwood"
PROGRAMS_FOLDER = "."
LARGEST_DEB = 200_000_000
"""Bytes, for the standard bundle."""

_DESKTOP_FILES = {
    "applications/tensorwood.desktop": RECIPES / "tensorwood.desktop",
    "mime/packages/tensorwood.xml": RECIPES / "tensorwood-mime.xml",
    "icons/hicolor/scalable/apps/tensorwood.svg": ICON,
}


def prepare() -> None:
    if not shutil.which("dpkg"):
        sys.exit(
            "The Linux packages are built on Debian, Ubuntu or a relative: dpkg works out what they need."
        )
    # PyInstaller needs the interpreter as a shared library, which Debian packs apart from its own Python.
    python = f"python3.{sys.version_info.minor}"
    shared = {f"lib{python}": f"lib{python}.so.1.0"} if sys.base_prefix == "/usr" else {}
    system.require({"binutils": "objdump", "dpkg-dev": "dpkg-shlibdeps", "xz-utils": "xz"}, shared)


def check_libraries(bundle: Path) -> None:
    """Stop if the bundle links to a library that neither it nor this system has. Packing needs them all."""
    headers = subprocess.check_output(["objdump", "--private-headers", *_binaries(bundle)], text=True)
    outside = set(re.findall(r"NEEDED +(\S+)", headers)) - {path.name for path in bundle.rglob("*")}
    if missing := sorted(name for name in outside if not system.present(name)):
        sys.exit(f"The bundle needs {', '.join(missing)}. Add the package to RUNNING in scripts/system.py.")


def package(bundle: Path, dist: Path, cuda: bool) -> list[Path]:
    depends = system_dependencies(bundle)
    glibc = re.findall(r"libc6 \(>= ([\d.]+)", depends)[0]
    print(f"The bundle needs glibc {glibc} or later.", flush=True)
    deb = write_deb(bundle, dist, cuda, depends)
    if not cuda and deb.stat().st_size > LARGEST_DEB:
        sys.exit(f"{deb} is larger than {LARGEST_DEB / 1e6:.0f} MB. Find what has come into the bundle.")
    return [deb, write_tarball(bundle, dist, cuda)]


def system_dependencies(bundle: Path) -> str:
    """The packages that hold what the bundle links to and does not carry."""
    binaries = _binaries(bundle)
    folders = [f"-l{folder}" for folder in sorted({path.parent for path in binaries})]
    with tempfile.TemporaryDirectory() as folder:
        # The tool insists on standing in a source package.
        Path(folder, "debian").mkdir()
        Path(folder, "debian/control").touch()
        found = subprocess.run(
            ["dpkg-shlibdeps", "-O", "--ignore-missing-info", *folders, *binaries],
            cwd=folder,
            capture_output=True,
            text=True,
        )
    if found.returncode:
        sys.exit("\n".join(line for line in found.stderr.splitlines() if ": warning: " not in line))
    depends = found.stdout.strip().removeprefix("shlibs:Depends=").split(", ")
    # Some other libraries' bounds only name the builder's release, which would shut out older systems.
    return ", ".join(
        each if each.startswith(("libc6 ", "libstdc++6 ")) else each.split()[0] for each in depends
    )


def write_deb(bundle: Path, dist: Path, cuda: bool, depends: str) -> Path:
    name = package_name(cuda)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    deb = dist / f"{name}_{VERSION}_{architecture}.deb"
    with tempfile.TemporaryDirectory(dir=bundle.parent) as folder:
        root = Path(folder)
        shutil.copytree(bundle, root / "opt/tensorwood", symlinks=True, copy_function=os.link)
        for program in PROGRAMS:
            _made_ready(root / "usr/bin" / program).symlink_to(f"/opt/tensorwood/{program}")
        shared = _DESKTOP_FILES | {f"doc/{name}/copyright": bundle / "_internal" / NOTICES}
        for place, source in shared.items():
            shutil.copyfile(source, _made_ready(root / "usr/share" / place))
        control = Template((RECIPES / "control").read_text()).substitute(
            package=name,
            other_package=package_name(not cuda),
            version=VERSION,
            architecture=architecture,
            kilobytes=sum(path.lstat().st_size for path in root.rglob("*")) // 1024,
            depends=depends,
            providers="WebGPU and CUDA" if cuda else "WebGPU",
        )
        _made_ready(root / "DEBIAN/control").write_text(control)
        run("chmod", "-R", "u=rwX,go=rX", root)  # Whatever the builder's umask.
        run("dpkg-deb", "--root-owner-group", "-Zxz", f"-z{_xz_level(cuda)}", "--build", root, deb)
    return deb


def write_tarball(bundle: Path, dist: Path, cuda: bool) -> Path:
    tarball = dist / f"{file_stem(cuda, 'linux')}.tar.xz"
    compress = f"--use-compress-program=xz --threads=0 -{_xz_level(cuda)}"
    run(
        "tar",
        "--create",
        compress,
        "--owner=0",
        "--group=0",
        "--file",
        tarball,
        bundle.name,
        cwd=bundle.parent,
    )
    return tarball


def _xz_level(cuda: bool) -> int:
    """NVIDIA's gigabytes are largely compressed already, so more effort would only cost time."""
    return 0 if cuda else 1


def _binaries(bundle: Path) -> list[Path]:
    return [path for path in bundle.rglob("*") if _is_binary(path) and not _needs_nvidia_driver(path)]


def _is_binary(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def _needs_nvidia_driver(path: Path) -> bool:
    """The driver is the user's to install, and the rest of the program works without it."""
    return path.match("nvidia/*/lib/*") or path.match("*providers_cuda.so")


def _made_ready(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
