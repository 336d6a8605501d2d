"""Build this platform's installers into dist/, setting up whatever that needs. See docs/installers.md."""

import argparse
import hashlib
import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "scripts"))

import linux
import macos
import system
import windows
from environment import Environment
from product import PACKAGING, ROOT, package_name

DIST = ROOT / "dist"


def main() -> None:
    parser = argparse.ArgumentParser(description="Build this platform's installers into dist/.")
    parser.add_argument("--cuda", action="store_true", help="add the CUDA provider and NVIDIA's libraries")
    parser.add_argument("--bundle-only", action="store_true", help="stop after the bundle and its smoke test")
    arguments = parser.parse_args()
    cuda: bool = arguments.cuda
    if cuda and sys.platform == "darwin":
        parser.error("there is no CUDA provider for macOS")

    target = {"win32": windows, "darwin": macos}.get(sys.platform, linux)
    work = ROOT / "build" / package_name(cuda)
    environment = Environment(work / "environment")
    target.prepare()
    system.require(system.RUNNING, system.software_adapter())
    environment.install("--reinstall-package=tensorwood", *requirements(cuda))

    places = [f"--distpath={work / 'bundle'}", f"--workpath={work / 'pyinstaller'}"]
    environment.run("pyinstaller", "--noconfirm", "--log-level=WARN", *places, PACKAGING / "tensorwood.spec")
    bundle = work / "bundle" / target.BUNDLE
    if target is linux:
        linux.check_libraries(bundle)
    environment.run("python", PACKAGING / "smoke.py", bundle / target.PROGRAMS_FOLDER)
    if arguments.bundle_only:
        print(f"The bundle is in {bundle}")
        return

    DIST.mkdir(exist_ok=True)
    for package in target.package(bundle, DIST, cuda):
        write_checksum(package)
        print(f"Wrote {package} ({package.stat().st_size / 1e6:,.0f} MB)")


def requirements(cuda: bool) -> list[str]:
    """uv's arguments for the bundle's environment. The project is copied in, as a wheel would be."""
    if cuda:
        return [".[reference-cpu,cuda]", "--group=freeze"]
    return [
        ".[reference-cpu]",
        "--group=freeze",
        "--group=plain-runtime",
        "--excludes=packaging/cuda-only.txt",
    ]


def write_checksum(package: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    with package.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    Path(f"{package}.sha256").write_bytes(f"{digest}  {package.name}\n".encode())


if __name__ == "__main__":
    main()
