"""The libraries that the add-on's zip carries for each platform."""

import subprocess
import sys
from pathlib import Path

from ...core.errors import LookalikeError
from ...core.files import ROOT, fingerprint, replacing, user_folder
from ...core.models.runtime import WINDOWS_VERSIONS

# Blender's name for each platform, and pip's. pip takes the newest macOS wheel up to the tag, and
# onnxruntime's needs macOS 13.3.
PLATFORMS = {
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_13_0_arm64"],
}
# Extensions share Blender's numpy. These versions accept every numpy that a Blender with that
# Python has shipped, from 1.24.3 on, and none needs at run time a package that is not listed.
# A wheel for the stable ABI will not do: Blender would pick it for both Pythons.
_EVERY_PYTHON = ["pillow==11.3.0", "filelock==3.19.1", "packaging==25.0"]
_EVERY_PYTHON += ["platformdirs==4.4.0", "tqdm==4.67.1", "colorama==0.4.6"]
_EVERY_PYTHON += ["pycollada==0.9.3", "python-dateutil==2.9.0.post0", "six==1.17.0"]
_BY_PYTHON = {
    "3.11": ["scipy==1.15.3", "faiss-cpu==1.8.0"],
    "3.13": ["scipy==1.16.2", "faiss-cpu==1.9.0.post1"],
}


def requirements(target: str) -> dict[str, list[str]]:
    """The pinned packages for each version of Python."""
    wanted = {}
    for python, own in _BY_PYTHON.items():
        versions = {"onnxruntime": "1.22.1", "sentencepiece": "0.2.1"}
        if target == "windows-x64":
            versions["onnxruntime"] = WINDOWS_VERSIONS["onnxruntime"]
            # It has no wheel for 3.13, but the Blenders with that Python have a newer C++ runtime.
            if python == "3.11":
                versions["sentencepiece"] = WINDOWS_VERSIONS["sentencepiece"]
        wanted[python] = [*map("==".join, versions.items()), *_EVERY_PYTHON, *own]
    return wanted


def fetch_wheels(target: str) -> list[Path]:
    """Downloaded with pip the first time."""
    wanted = requirements(target)
    folder = user_folder("cache") / "wheels" / fingerprint(PLATFORMS[target], wanted)
    if not folder.exists():
        if (ROOT / "blender_manifest.toml").exists():
            raise LookalikeError("an extension may not run pip; build zips with the Python package")
        with replacing(folder) as partial:
            for python, packages in wanted.items():
                _download(packages, python, target, partial)
    return sorted(folder.glob("*.whl"))


def _download(packages: list[str], python: str, target: str, folder: Path) -> None:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    command += ["--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
    command += [f"--platform={tag}" for tag in PLATFORMS[target]]
    done = subprocess.run([*command, *packages], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise LookalikeError(f"pip could not fetch the wheels: {done.stderr.strip()[-500:]}")
