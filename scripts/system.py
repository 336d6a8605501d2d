"""What Tensorwood needs from a Linux system, and installing whatever is missing with apt."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

Needs = Mapping[str, str]
"""Debian packages, each with what shows that it is there: a library, a path or a program."""

RUNNING: Needs = {
    "fonts-dejavu-core": "/usr/share/fonts",
    "libdbus-1-3": "libdbus-1.so.3",
    "libegl1": "libEGL.so.1",
    "libfontconfig1": "libfontconfig.so.1",
    "libgl1": "libGL.so.1",
    "libglib2.0-0": "libgthread-2.0.so.0",
    "libgomp1": "libgomp.so.1",
    "libvulkan1": "libvulkan.so.1",
    "libwayland-cursor0": "libwayland-cursor.so.0",
    "libwayland-egl1": "libwayland-egl.so.1",
    "libx11-xcb1": "libX11-xcb.so.1",
    "libxcb-cursor0": "libxcb-cursor.so.0",
    "libxcb-icccm4": "libxcb-icccm.so.4",
    "libxcb-keysyms1": "libxcb-keysyms.so.1",
    "libxcb-randr0": "libxcb-randr.so.0",
    "libxcb-shape0": "libxcb-shape.so.0",
    "libxcb-sync1": "libxcb-sync.so.1",
    "libxcb-xfixes0": "libxcb-xfixes.so.0",
    "libxkbcommon-x11-0": "libxkbcommon-x11.so.0",
}

SPARK: Needs = {"default-jre-headless": "java"}
"""For its tests. Spark 4 takes Java 17 or later."""

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
_LAVAPIPE = "libvulkan_lvp.so"


def software_adapter() -> Needs:
    """A Vulkan driver that runs on the CPU, so that the WebGPU provider can be tested without a GPU."""
    if sys.platform != "linux":
        return {}
    # Debian 12's lavapipe is too old for the provider, and Ubuntu has no chromium-common.
    if platform.freedesktop_os_release()["ID"] == "debian":
        return {"chromium-common": str(SWIFTSHADER)}
    return {"mesa-vulkan-drivers": _LAVAPIPE}


def require(*groups: Needs) -> None:
    """Install what is missing. Asks for no privilege and no network when nothing is."""
    if sys.platform == "linux":
        install([package for needs in groups for package, sign in needs.items() if not present(sign)])


def install(packages: list[str]) -> None:
    if not packages:
        return
    names = " ".join(packages)
    become_root = [] if os.geteuid() == 0 else ["sudo"]
    if not all(map(shutil.which, ["apt-get", *become_root])):
        print(
            f"Cannot install system packages here. If the next step fails, have these Debian packages, "
            f"or your system's equivalents, installed: {names}",
            file=sys.stderr,
        )
        return
    print(f"Installing system packages: {names}", flush=True)
    apt = [*become_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    # One dead third-party source fails the update, though the install does not need it.
    subprocess.run([*apt, "update"], check=False)
    if subprocess.run([*apt, "install", "--no-install-recommends", *packages], check=False).returncode:
        sys.exit(f"apt-get could not install {names}. Install them, then run this again.")


def present(sign: str) -> bool:
    if sign.startswith("/"):
        return Path(sign).exists()
    if ".so" not in sign:
        return shutil.which(sign) is not None
    try:
        ctypes.CDLL(sign)
    except OSError:
        return False
    return True
